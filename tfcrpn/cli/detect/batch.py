"""Detecting in many files and writing the results, with each step working ahead of the next."""

from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np

from tfcrpn._concurrency import map_ahead
from tfcrpn.cli.detect.inputs import Input
from tfcrpn.cli.detect.outputs import Output, Result
from tfcrpn.detections import Detections
from tfcrpn.detector import BaseDetector
from tfcrpn.errors import InputError
from tfcrpn.images import read_image

WRITERS = 2


def detect_all(
    detector: BaseDetector, inputs: Sequence[Input], output: Output
) -> Generator[InputError | None]:
    """Yields for each input, in order, why it failed, or None once its results are out."""

    def detect(item: Input) -> Result | InputError:
        try:
            if not output.needs_pixels(item):
                return Result(item, detector(item.picture))
            pixels = read_image(item.picture)
            found = detector(pixels)
            view = _stage_view(detector, pixels, found) if output.stages else None
            return Result(item, found, pixels, view)
        except InputError as error:
            return error

    def write(result: Result | InputError) -> Result | InputError:
        if isinstance(result, Result):
            try:
                output.write_files(result)
            except (InputError, OSError) as error:
                return InputError(f"{result.item.path}: its results were not written: {error}")
        return result

    found = map_ahead(detect, inputs, ThreadPoolExecutor(detector.threads), detector.threads + 1)
    written = map_ahead(write, found, ThreadPoolExecutor(WRITERS), WRITERS)
    with closing(found), closing(written):
        for result in written:
            if isinstance(result, Result):
                output.record(result)
            yield None if isinstance(result, Result) else result
    output.finish()


def _stage_view(detector: BaseDetector, pixels: np.ndarray, found: Detections) -> np.ndarray:
    # Imported here, so that the client of a server does not start Keras.
    from tfcrpn.detector import Detector
    from tfcrpn.rendering.stage_view import draw_stages

    assert isinstance(detector, Detector)
    return draw_stages(pixels, detector.stages(pixels), found.quads)
