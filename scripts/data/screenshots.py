"""Picks screenshots from the PNG files of manuals, and saves them as WebP."""

import argparse
import hashlib
import random
from pathlib import Path

import numpy as np
from PIL import Image

from tfcrpn.errors import InputError
from tfcrpn.images import read_image


def is_screenshot(pixels: np.ndarray) -> bool:
    """Windows are mostly flat colour with sharp edges, unlike the manuals' photos and blanks."""
    height, width, _ = pixels.shape
    steps = np.abs(np.diff(pixels[..., 1].astype(int), axis=1))
    sized = 220 <= width <= 1400 and 120 <= height <= 1100
    return bool(sized and (steps == 0).mean() > 0.6 and (steps > 50).mean() > 0.015)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--count", type=int, default=650)
    args = parser.parse_args()

    # Translations share most of their pictures.
    paths = sorted(path for folder in args.folders for path in folder.rglob("*.png"))
    distinct = list({hashlib.sha256(path.read_bytes()).hexdigest(): path for path in paths}.items())
    random.Random(0).shuffle(distinct)
    args.out.mkdir(parents=True)
    count = 0
    for digest, path in distinct:
        try:
            pixels = read_image(path)
        except InputError:  # gimp-help ships a broken file
            continue
        if is_screenshot(pixels):
            name = f"{path.stem.replace('.', '-')}-{digest[:6]}.webp"
            Image.fromarray(pixels).save(args.out / name, quality=80, method=2)
            count += 1
        if count == args.count:
            break


if __name__ == "__main__":
    main()
