"""Times tfcrpn and PP-OCRv6 small in turn, each from JPEG file to boxes. See docs/figures.md."""

import argparse
import collections
import os
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tfcrpn.cli.options import add_model_options, load_local_detector, start_keras
from tfcrpn.images import find_images, read_image

if TYPE_CHECKING:
    from tfcrpn import Detector

Way = Callable[[Any], object]

TURN = 10  # pictures; shorter turns would time one library beside another's spinning threads
DETECTION_ONLY = {"Global.use_cls": False, "Global.use_rec": False, "Global.log_level": "error"}
PEER_PROGRAM = f"""
import sys
from rapidocr import EngineType, RapidOCR
RapidOCR(params={DETECTION_ONLY} | {{"Det.engine_type": EngineType.OPENVINO}})(sys.argv[1])
"""


def peers() -> dict[str, Way]:
    from rapidocr import EngineType, RapidOCR

    return {
        f"PP-OCRv6 small, {engine.value}": RapidOCR(
            params=DETECTION_ONLY | {"Det.engine_type": engine}
        )
        for engine in (EngineType.OPENVINO, EngineType.ONNXRUNTIME)
    }


def in_turns(ways: Mapping[str, Way], inputs: Sequence[object]) -> dict[str, list[float]]:
    """Each way's milliseconds on each input. They take turns, so that noise slows them alike."""
    times = collections.defaultdict(list)
    for start in range(0, len(inputs), TURN):
        for name, way in ways.items():
            way(inputs[start - 1])  # warms up
            for each in inputs[start : start + TURN]:
                began = time.perf_counter()
                way(each)
                times[name].append(1000 * (time.perf_counter() - began))
    return times


def run_python(*arguments: object) -> tuple[float, float]:
    """The seconds and peak megabytes of a new process."""
    command, began = [sys.executable, *map(str, arguments)], time.perf_counter()
    discard = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    _, status, usage = os.wait4(
        os.posix_spawn(command[0], command, os.environ, file_actions=discard), 0
    )
    assert status == 0, command
    return time.perf_counter() - began, usage.ru_maxrss * 1.024e-3


def cold_starts(model: str, files: Sequence[Path]) -> None:
    detect = "-m", "tfcrpn", "detect", "--model", model
    runs = {
        "tfcrpn detect, first ever": (*detect, files[0]),
        "tfcrpn detect": (*detect, files[0]),
        f"tfcrpn detect, {len(files)} photos": (*detect, *files),
        "tfcrpn --help": ("-m", "tfcrpn", "--help"),
        "PP-OCRv6 small, openvino": ("-c", PEER_PROGRAM, files[0]),
    }
    for name, arguments in runs.items():
        print("{:30} {:5.1f} s, peak {:4.0f} MB".format(name, *run_python(*arguments)))


def stages(detector: "Detector") -> dict[str, Way]:
    """Ways that each go one stage further than the last."""
    start_keras()
    from tfcrpn.ops.runtime import compile_for_any_size

    pipeline = detector.keras_engine.pipeline

    def up_to(*fields: str) -> Way:
        def look(pixels: Any) -> list[object]:
            seen = pipeline(pixels)
            return [getattr(seen, field) for field in fields]

        compiled = compile_for_any_size(look)
        return lambda file: compiled(read_image(file))

    return {
        "reading the JPEG": read_image,
        "network": up_to("corner_maps", "score_logits"),
        "proposals": up_to("proposals"),
        "RoI head": up_to("candidates"),
        "NMS": up_to("detections"),
        "direction, more looks, order": detector,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--model", default="words")
    add_model_options(parser)
    args = parser.parse_args()
    files = find_images(args.folder)[: args.count]

    with tempfile.TemporaryDirectory() as cache:
        os.environ["TFCRPN_CACHE_DIR"] = cache
        cold_starts(args.model, files)  # first, because a child's peak starts at its parent's
        detector = load_local_detector(args)

    times = in_turns({"tfcrpn": detector} | peers(), files)
    for name, each in times.items():
        median, slow = np.percentile(each, [50, 90])
        ratio = median / np.median(times["tfcrpn"])
        print(f"{name:30} median {median:6.1f} ms, p90 {slow:6.1f} ms, {ratio:.2f}x our time")

    before = 0.0
    for name, each in in_turns(stages(detector), files).items():
        print(f"{name:30} {np.median(each) - before:+6.1f} ms")
        before = np.median(each)


if __name__ == "__main__":
    main()
