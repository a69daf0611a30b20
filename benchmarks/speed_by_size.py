"""Times each interface on small and large pictures, and on many sizes. See docs/figures.md."""

import argparse
import resource
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from serving_speed import serving
from speed import Way, in_turns, peers, resized_copies, run_python

from tfcrpn import Client, Detector

REPEATS = 10
SERVER_CAP = 8000  # megabytes


def command_milliseconds(model: str, file: Path, folder: Path) -> float:
    """For each picture of a folder, beyond the start-up."""
    copies = [shutil.copy(file, folder / f"{n}{file.suffix}") for n in range(3 * REPEATS + 1)]
    detect = "-m", "tfcrpn", "detect", "--model", model
    one, all_ = (run_python(*detect, *some)[0] for some in (copies[:1], copies))
    return 1000 * (all_ - one) / (len(copies) - 1)


def stream(detector: Detector, photo: Path, count: int) -> None:
    pixels, rng = np.asarray(Image.open(photo)), np.random.default_rng(0)
    height, width, _ = pixels.shape
    sizes = rng.integers((64, 64), (height, width), (count, 2))
    print(f"{count} sizes, by fifths:")
    for fifth in np.array_split(sizes, 5):
        times = in_turns({"": detector}, [pixels[:h, :w] for h, w in fifth])[""]
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1.024e-3
        print(f"  median {np.median(times):5.1f} ms, peak {peak:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path, help="a 720p JPEG")
    parser.add_argument("page", type=Path, help="a page of 1,000 words")
    parser.add_argument("--sizes", type=int, default=1000)
    parser.add_argument("--port", type=int, default=18500, help="the first of two")
    parser.add_argument("--model", default="words")
    args = parser.parse_args()
    detector = Detector.load(args.model)
    stream(detector, args.photo, args.sizes)

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        files = {"720p": args.photo, "1,000 words": args.page}
        files |= {name: copy for name, (copy,) in resized_copies([args.photo], folder).items()}
        run_python("-m", "tfcrpn", "export", "--model", args.model, "--out", folder / "export")
        with serving(folder / "export", args.port, SERVER_CAP) as server:
            ways: dict[str, Way] = {
                "Detector": detector,
                "gRPC": Client(server.address),
                "REST": lambda file: server.detect(file.read_bytes()),
                "PP-OCRv6 small": next(iter(peers().values())),
            }
            for name, file in files.items():
                samples = in_turns(ways, [file] * REPEATS)
                times = {way: float(np.median(each)) for way, each in samples.items()}
                began = time.perf_counter()
                list(detector.map([file] * REPEATS))
                times["map"] = 1000 * (time.perf_counter() - began) / REPEATS
                times["tfcrpn detect"] = command_milliseconds(args.model, file, folder)
                print(f"{name}:", ", ".join(f"{way} {ms:.0f} ms" for way, ms in times.items()))


if __name__ == "__main__":
    main()
