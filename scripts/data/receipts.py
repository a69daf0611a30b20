"""Completes a set of receipts that has transcribed lines: direction, ignored text, and words."""

import argparse
from pathlib import Path

import cv2
import ink
import msgspec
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
    level,
    load_readings,
    sides,
    uncrop,
)
from peer import Peer

from tfcrpn.images import read_image


def is_level(line: Label) -> bool:
    width, height = sides(level(line.points))
    return width > height or len(line.transcription) < 4


def is_upright(peer: Peer, pixels: np.ndarray, lines: list[Label]) -> bool:
    """Whether the longest lines lie level, and read better as they are than upside down."""
    longest = sorted(lines, key=lambda line: len(line.transcription))[-3:]
    quads = [level(line.points) for line in longest]
    upright, inverted = (
        sum(peer.read_from(pixels, np.roll(quad, turn, axis=0)).confidence for quad in quads)
        for turn in (0, 2)
    )
    return upright > inverted and all(map(is_level, longest))


def unlabelled(readings: list[Reading], lines: list[Label]) -> list[Label]:
    """The stretches of the peer's boxes whose middle no label covers."""
    covered = shapely.union_all(
        shapely.make_valid([shapely.Polygon(each.points) for each in lines])
    )
    regions = []
    for reading in readings:
        quad = level(reading.quad)
        width, height = sides(quad)
        middle = shapely.LineString([(quad[0] + quad[3]) / 2, (quad[1] + quad[2]) / 2])
        for part in shapely.get_parts(middle - covered):
            if part.length > min(0.8 * height, 0.9 * width):
                start, end = sorted(middle.project(shapely.points(part.coords)))
                regions.append(label(uncrop((start, 0, end, height), quad)))
    return regions


def words_of(line: Label, grey: np.ndarray) -> list[Label]:
    quad = grown(np.array(line.points), 1, 2)  # some labels clip their ink
    mask = ink.ink_mask(crop(grey, quad))
    boxes = ink.split(mask, line.transcription) if line.directed else None
    if boxes is None:
        return [label(line.points)]
    return [
        label(uncrop(around_ink(box, ink.font_size(mask)), quad), text, directed=True)
        for box, text in zip(boxes, line.transcription.split(), strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("labels", type=Path, help="the set's Label.txt")
    parser.add_argument("readings", type=Path, help="from peer.py")
    parser.add_argument("--words", action="store_true", help="if the transcriptions have spaces")
    args = parser.parse_args()

    writer, peer = SetWriter(args.out), Peer()
    for row in args.labels.read_text(encoding="utf-8").splitlines():
        name, _, listed = row.partition("\t")
        path, given = args.labels.parent / name, msgspec.json.decode(listed, type=list[Label])
        pixels = read_image(path)
        upright = is_upright(peer, pixels, given)
        lines = [
            label(level(each.points), each.transcription, upright and is_level(each))
            for each in given
        ]
        lines += unlabelled(load_readings(args.readings, path), lines)
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        words = [word for line in lines for word in words_of(line, grey)] if args.words else None
        writer.add(path.stem, path, words, lines)


if __name__ == "__main__":
    main()
