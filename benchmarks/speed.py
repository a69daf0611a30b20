"""Times tfcrpn and PP-OCRv6 small in turn, each from file to boxes. See docs/figures.md."""

import argparse
import collections
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from tfcrpn.cli.options import add_model_options, load_local_detector
from tfcrpn.images import find_images, read_image

Way = Callable[[Any], object]

TURN = 10  # pictures; shorter turns would time one library beside another's spinning threads
SIZES = {"thumbnail": (160, 90), "12 megapixels": (4608, 2592)}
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
        "tfcrpn detect": (*detect, files[0]),
        f"tfcrpn detect, {len(files)} photos": (*detect, *files),
        "tfcrpn --help": ("-m", "tfcrpn", "--help"),
        "PP-OCRv6 small, openvino": ("-c", PEER_PROGRAM, files[0]),
    }
    for name, arguments in runs.items():
        print("{:30} {:5.1f} s, peak {:4.0f} MB".format(name, *run_python(*arguments)))


def lite_megabytes(folder: Path) -> float:
    """The size of a new virtual environment with the lite install, pip and all."""
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    lite = Path(__file__).parents[1] / "lite"
    subprocess.run([folder / "bin/pip", "install", "--quiet", lite], check=True)
    return sum(file.lstat().st_size for file in folder.rglob("*")) / 1e6


def resized_copies(photos: Sequence[Path], folder: Path) -> dict[str, list[Path]]:
    copies = collections.defaultdict(list)
    for name, size in SIZES.items():
        for number, photo in enumerate(photos):
            copies[name].append(folder / f"{name} {number}.jpg")
            Image.open(photo).resize(size).save(copies[name][-1], quality=90)
    return copies


def compare(name: str, ways: Mapping[str, Way], files: Sequence[Path]) -> None:
    print(f"{name}, {len(files)} files:")
    times = in_turns(ways, files)
    for way, each in times.items():
        median, slow = np.percentile(each, [50, 90])
        ratio = median / np.median(times["tfcrpn"])
        print(f"  {way:28} median {median:6.1f} ms, p90 {slow:6.1f} ms, {ratio:5.2f}x our time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("photos", type=Path, help="a folder of 720p JPEGs")
    add("--forms", type=Path, metavar="DIR", help="a folder of scanned forms")
    add("--page", type=Path, metavar="FILE", help="a page of 1,000 words")
    add("--count", type=int, default=100, help="of photos, and at most of forms")
    add("--lite", action="store_true", help="also measure a new lite install")
    add("--model", default="words")
    add_model_options(parser)
    args = parser.parse_args()
    photos = find_images(args.photos)[: args.count]
    cold_starts(args.model, photos)  # first, because a child's peak starts at its parent's

    detector = load_local_detector(args)
    print(f"engine: {detector.engine.name}")
    ways: dict[str, Way] = {"tfcrpn": detector, "of which reading the file": read_image, **peers()}
    with tempfile.TemporaryDirectory() as scratch:
        sets = {
            "720p photos": photos,
            "forms": find_images(args.forms)[: args.count] if args.forms else [],
            "1,000 words": [args.page] * TURN if args.page else [],
            **resized_copies(photos[:TURN], Path(scratch)),
        }
        for name, files in sets.items():
            if files:
                compare(name, ways, files)
        if args.lite:
            print(f"lite environment: {lite_megabytes(Path(scratch, 'lite')):.0f} MB")


if __name__ == "__main__":
    main()
