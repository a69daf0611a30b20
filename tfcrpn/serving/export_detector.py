"""From pictures to an export's inputs, and from its outputs to `Detections`. No TensorFlow."""

import abc
import contextlib
import io
import os
import re
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from tfcrpn.detections import Detections
from tfcrpn.detector import BaseDetector
from tfcrpn.engines import Arrays
from tfcrpn.errors import InputError, UsageError
from tfcrpn.images import Picture, is_stream, open_file, read_image
from tfcrpn.images.decoding import open_image
from tfcrpn.images.pixels import check_size
from tfcrpn.reading.direction import Direction
from tfcrpn.reading.recogniser import Recogniser
from tfcrpn.serving import DETECT, REGIONS, THRESHOLD, Signatures

EXPORT_AGAIN = "this export can neither redact nor take a threshold: run `tfcrpn export` again"
_PNG_METADATA = re.compile(rb"eXIf|Raw profile type exif|XML:com\.adobe\.xmp")


class ExportDetector(BaseDetector):
    """Gives what a `Detector` with an export's model would, wherever the export runs."""

    most_raw_bytes = float("inf")  # larger pictures are sent as PNG

    def __init__(
        self,
        threshold: float | None = None,
        text: bool | Recogniser = False,
        direction: Direction = "auto",
    ) -> None:
        super().__init__(text, direction)
        if threshold is not None and not 0 <= threshold <= 1:
            raise UsageError(f"threshold must be between 0 and 1, not {threshold}")
        self.threshold = threshold

    @abc.abstractmethod
    def _predict(self, signature: str, inputs: Arrays) -> Arrays:
        """Raises `InputError` if the picture is refused, and `UsageError` without `signature`."""

    def _detect(self, picture: Picture) -> Detections:
        if self.threshold is None:
            outputs, size = self._call(DETECT, picture)
        else:
            threshold = np.array([self.threshold], np.float32)
            outputs, size = self._call(THRESHOLD, picture, threshold=threshold)

        def real(prefix: str) -> Detections:
            count = outputs[f"{prefix}count"][0]  # a batching server pads to others' pictures
            quads, scores = (outputs[prefix + name][0, :count] for name in ("quads", "scores"))
            return Detections(quads, scores, *size)

        words = real("")
        if "line" not in outputs:  # an export from before there were lines
            return words
        return words.with_lines(real("line_"), outputs["line"][0, : len(words)])

    def _regions(self, picture: Picture) -> np.ndarray:
        outputs, _ = self._call(REGIONS, picture)
        regions = outputs["regions"][0, : outputs["count"][0]]
        if self.threshold is None:
            return regions
        # It may be lower than the one that redaction has, and must then cover more.
        return np.concatenate([regions, self._detect(picture).quads])

    def _call(
        self, task: Signatures, picture: Picture, **options: np.ndarray
    ) -> tuple[Arrays, tuple[int, int]]:
        """The outputs, and the picture's upright width and height."""

        def send(signature: str, images: np.ndarray) -> Arrays:
            try:
                return self._predict(signature, {"images": images, **options})
            except InputError as error:
                name = os.fspath(picture) if isinstance(picture, str | os.PathLike) else "image"
                raise InputError(f"{name}: {error}") from None

        if servable := _servable(picture):
            file, size = servable
            try:
                return send(task.files, np.array([file], object)), size
            except InputError as error:
                if "pixels, and the limit is" in str(error):
                    raise
            # Pillow has the last word: it reads some damaged files, and names the others.

        pixels = read_image(picture)
        size = pixels.shape[1], pixels.shape[0]
        if pixels.nbytes <= self.most_raw_bytes:
            return send(task.pixels, pixels[None]), size
        Image.fromarray(pixels).save(png := io.BytesIO(), "PNG", compress_level=1)
        return send(task.files, np.array([png.getvalue()], object)), size


def _servable(picture: Picture) -> tuple[bytes, tuple[int, int]] | None:
    """The file with its upright width and height, if the graph decodes it just as Pillow does."""
    if not isinstance(picture, bytes | str | os.PathLike):
        return None
    if not isinstance(picture, bytes) and is_stream(Path(picture)):
        return None
    with contextlib.suppress(InputError), open_file(picture) as stream:  # `read_image` will say
        image = open_image(stream)
        check_size(*image.size)
        if image.format not in ("JPEG", "PNG", "WEBP") or image.mode == "CMYK":
            return None
        stream.seek(0)
        file = stream.read()
        if image.format == "PNG" and not _PNG_METADATA.search(file):
            return file, image.size  # Pillow would decode it all to look for an orientation
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        if orientation != 1 and image.format == "PNG":  # it may come from compressed text
            return None
        return file, image.size[::-1] if orientation in (5, 6, 7, 8) else image.size
    return None
