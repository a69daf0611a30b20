"""Times each interface on small and large pictures, and on many sizes. See docs/figures.md."""

import argparse
import resource
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from benchmark_serving import serving
from PIL import Image
from speed import Way, in_turns, peers, run_python

from tfcrpn import Client, Detector

REPEATS = 10


def write_inputs(photo: Path, page: Path, folder: Path) -> dict[str, Path]:
    inputs = {"720p": photo, "1,000 words": page}
    for name, size in {"thumbnail": (160, 90), "12 MP": (4608, 2592)}.items():
        inputs[name] = folder / f"{name}.jpg"
        Image.open(photo).resize(size).save(inputs[name], quality=90)
    return inputs


def command_milliseconds(file: Path, folder: Path) -> float:
    """For each picture of a folder, beyond the start-up."""
    copies = [shutil.copy(file, folder / f"{n}{file.suffix}") for n in range(3 * REPEATS + 1)]
    one, all_ = (run_python("-m", "tfcrpn", "detect", *some)[0] for some in (copies[:1], copies))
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
    parser.add_argument("--port", type=int, default=18500, help="the first of four")
    args = parser.parse_args()
    run_python("-m", "tfcrpn", "detect", args.photo)  # fills the cache
    detector = Detector.load()
    stream(detector, args.photo, args.sizes)

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        run_python("-m", "tfcrpn", "export", "--out", folder / "native", "--native-ops")
        run_python("-m", "tfcrpn", "export", "--out", folder / "stock")
        with (
            serving(folder / "native", args.port) as native,
            serving(folder / "stock", args.port + 2) as stock,
        ):
            ways: dict[str, Way] = {
                "Detector": detector,
                "gRPC": Client(native.address),
                "REST": lambda file: native.predict(file.read_bytes()),
                "gRPC, stock ops": Client(stock.address),
                "PP-OCRv6 small": next(iter(peers().values())),
            }
            for name, file in write_inputs(args.photo, args.page, folder).items():
                samples = in_turns(ways, [file] * REPEATS)
                times = {way: float(np.median(each)) for way, each in samples.items()}
                began = time.perf_counter()
                list(detector.map([file] * REPEATS))
                times["map"] = 1000 * (time.perf_counter() - began) / REPEATS
                times["tfcrpn detect"] = command_milliseconds(file, folder)
                print(f"{name}:", ", ".join(f"{way} {ms:.0f} ms" for way, ms in times.items()))


if __name__ == "__main__":
    main()
