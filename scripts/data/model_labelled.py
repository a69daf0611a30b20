"""Labels photos or screenshots from the readings that peer.py wrote."""

import argparse
import re
from pathlib import Path

import cv2
import ink
import numpy as np
import shapely
from labels import (
    Label,
    Reading,
    SetWriter,
    around_ink,
    crop,
    grown,
    label,
    load_readings,
    sides,
    uncrop,
)
from typeset import MAX_GAP, Run, joined

from tfcrpn.images import find_images, read_image

# How far the peer's boxes reach past ours to the left, top, right and bottom, in their heights.
# Measured against 581 exact lines of rendered web pages.
SLACK = 0.11, 0.11, 0.09, 0.04

LETTER = re.compile(r"[^\W_]|[%○◯]")  # a zero may be read as a circle
LONE_DIGITS = set("023456789")  # brackets and bars are read as 1


def may_be_text(reading: Reading, picture_area: int) -> bool:
    """Where there is no text, the peer often boxes a whole object and reads a letter in it."""
    short, long = sorted(sides(np.array(reading.quad)))
    if short * long > 0.1 * picture_area:
        return reading.letters >= 3 and reading.confidence >= 0.6
    return (reading.letters > 0 and reading.confidence >= 0.5) or long > 2 * short


def is_icon(reading: Reading) -> bool:
    short, long = sorted(sides(np.array(reading.quad)))
    text = reading.text.strip()
    may_be_letter = reading.confidence >= 0.3 and LETTER.match(text)
    return long < 2 * short and len(text) < 2 and not may_be_letter


def tightened(reading: Reading) -> np.ndarray:
    quad = np.array(reading.quad)
    width, height = sides(quad)
    left, top, right, bottom = np.multiply(SLACK, 0 if reading.tight else min(width, height))
    return uncrop((left, top, width - right, height - bottom), quad)


def is_whole_line(reading: Reading, others: list[Reading]) -> bool:
    """tfcrpn proposes words, and a word is a line only if no other text is beside it."""
    quad = np.array(reading.quad)
    height = sides(quad)[1]
    reach = shapely.Polygon(grown(quad, MAX_GAP * height, -0.3 * height))
    return not reading.tight or not any(
        reach.intersects(shapely.Polygon(other.quad)) for other in others if other is not reading
    )


def label_photo(pixels: np.ndarray, readings: list[Reading]) -> tuple[list[Label], list[Label]]:
    """Words cannot be split by their ink here, so they are all ignored."""
    text = [each for each in readings if each.is_sure or may_be_text(each, pixels[..., 0].size)]
    lines = [
        label(tightened(each), each.text)
        if each.is_sure and is_whole_line(each, text)
        else label(each.quad)
        for each in text
    ]
    return [label(each.quad) for each in text], lines


def _label_line(grey: np.ndarray, reading: Reading) -> tuple[list[Label], list[Label]]:
    """The words and lines of a sure, level box, fitted to the ink."""
    left, top, right, bottom = shapely.Polygon(reading.quad).bounds
    quad = np.rint([[left, top], [right, top], [right, bottom], [left, bottom]])
    mask = ink.ink_mask(crop(grey, quad), framed=True)
    size, ignored = ink.font_size(mask), [label(reading.quad)]

    def fitted(run: Run) -> Label:
        return label(uncrop(around_ink(run.ink, size), quad), run.text, directed=True)

    # Ink from top to bottom is a frame or an icon, and little ink is a wrong guess at the ground.
    if not 0.4 * len(mask) < size * ink.INK_HEIGHT < len(mask):
        return ignored, ignored
    boxes = ink.split(mask, reading.text)
    if boxes is None:
        whole = ink.gaps(mask)[1].max(initial=0) < 0.6 * size
        return ignored, [fitted(Run(reading.text, ink.extent(mask), 0, size))] if whole else ignored
    words = [Run(text, box, 0, size) for text, box in zip(reading.text.split(), boxes, strict=True)]
    lines = [words[:1]]
    for word in words[1:]:
        if word.ink[0] - lines[-1][-1].ink[2] > MAX_GAP * size:
            lines.append([])
        lines[-1].append(word)
    return list(map(fitted, words)), [fitted(joined(line, " ")) for line in lines]


def label_screenshot(
    pixels: np.ndarray, readings: list[Reading]
) -> tuple[list[Label], list[Label]]:
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    text = [each for each in readings if not is_icon(each)]
    words, lines = [], []
    for reading in text:
        (_, start), (_, end), *_ = reading.quad
        is_level = abs(end - start) < 0.25 * sides(np.array(reading.quad))[1]
        is_digit = reading.text in LONE_DIGITS and reading.confidence >= 0.9
        if (reading.is_sure or is_digit) and is_level and is_whole_line(reading, text):
            its_words, its_lines = _label_line(grey, reading)
        else:
            its_words = its_lines = [label(reading.quad)]
        words += its_words
        lines += its_lines
    return words, lines


def main() -> None:
    kinds = {"photos": label_photo, "screenshots": label_screenshot}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=kinds)
    parser.add_argument("out", type=Path)
    parser.add_argument("pictures", type=Path)
    parser.add_argument("readings", type=Path)
    parser.add_argument("--skip", nargs="+", default=[], metavar="STEM")
    args = parser.parse_args()

    writer = SetWriter(args.out)
    for path in find_images(args.pictures):
        if path.stem in args.skip:
            continue
        readings = load_readings(args.readings, path)
        writer.add(path.stem, path, *kinds[args.kind](read_image(path), readings))


if __name__ == "__main__":
    main()
