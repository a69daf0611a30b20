"""Times tfcrpn and PP-OCRv6 small in turn, each from JPEG file to boxes. See docs/figures.md."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from tfcrpn.cli.options import add_model_options, load_detector
from tfcrpn.images import find_images

WARM_UP = 3


def peers() -> dict[str, Callable[[Path], object]]:
    from rapidocr import EngineType, RapidOCR

    detection_only = {"Global.use_cls": False, "Global.use_rec": False, "Global.log_level": "error"}
    return {
        f"PP-OCRv6 small, {engine.value}": RapidOCR(
            params=detection_only | {"Det.engine_type": engine}
        )
        for engine in (EngineType.OPENVINO, EngineType.ONNXRUNTIME)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--model", default="words")
    add_model_options(parser)
    args = parser.parse_args()
    files = find_images(args.folder)[: args.count]

    detectors: dict[str, Callable[[Path], object]] = {"tfcrpn": load_detector(args)}
    ours = None
    for name, detect in (detectors | peers()).items():
        seconds = []
        for file in files[:WARM_UP] + files:
            began = time.perf_counter()
            detect(file)
            seconds.append(time.perf_counter() - began)
        median, slow = 1000 * np.percentile(seconds[WARM_UP:], [50, 90])
        ours = ours or median
        print(
            f"{name:30} median {median:6.1f} ms, p90 {slow:6.1f} ms, {median / ours:.2f}x our time"
        )


if __name__ == "__main__":
    main()
