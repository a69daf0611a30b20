"""Makes mosaics of the places in training pictures where a model sees false boxes or misses words.

A random crop seldom holds such a place, and a crop of a mosaic holds several.
"""

import argparse
import itertools
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import shapely
from labels import Label, SetWriter, label
from PIL import Image
from tqdm import tqdm

from tfcrpn import Detector
from tfcrpn.config import PADDING_GREY
from tfcrpn.data.formats import read_dataset
from tfcrpn.data.labels import Example, Labels
from tfcrpn.data.lines import lines_of
from tfcrpn.data.outlines import UNREADABLE
from tfcrpn.data.samples import Sample, split
from tfcrpn.geometry.quads import enclosing_boxes
from tfcrpn.reading.recogniser import recognise
from tfcrpn.rendering.drawing import crop_quad

TILE, ACROSS = 160, 4  # pixels; tiles
LOW_THRESHOLD = 0.6  # since a model errs less on pictures that it was trained on than on new ones
SURE = 0.85  # the score under which a word counts as missed
LEAST_HEIGHT = 12  # pixels; a lower word that is missed is often illegible
MOST_FALSE, MOST_MISSED = 4, 2  # from one picture


def apart(quads: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Those of `quads` that touch none of `others`."""
    touching, _ = shapely.STRtree(shapely.polygons(others)).query(shapely.polygons(quads))
    return np.delete(quads, touching, axis=0)


def tiles_of(sample: Sample, detector: Detector) -> Iterator[Example]:
    pixels = sample.read()
    found = detector(pixels)
    false = apart(found.quads[np.argsort(-found.scores)], sample.quads)[:MOST_FALSE]
    # What can be read is text that the labels left out.
    texts = recognise([crop_quad(pixels, quad) for quad in false])
    false = false[[sum(map(str.isalnum, text)) < 2 for text in texts]]
    counted = sample.quads[~sample.ignored]
    legible = counted[enclosing_boxes(counted)[:, 2:4].min(axis=1) >= LEAST_HEIGHT]
    missed = apart(legible, found.quads[found.scores >= SURE])[:MOST_MISSED]

    words = Labels(sample.quads, sample.ignored, sample.directed)
    example = Example(pixels, words, lines_of(sample, link=True))
    return (tile_round(quad, example) for quad in (*false, *missed))


def tile_round(quad: np.ndarray, example: Example) -> Example:
    scale = min(1, 0.8 * TILE / np.ptp(quad, axis=0).max())
    pixels = cv2.resize(example.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    shift = np.rint(TILE / 2 - scale * quad.mean(axis=0))
    matrix = np.column_stack([np.eye(2), shift])
    words, lines = (
        each and framed(each._replace(quads=each.quads * scale + shift)) for each in example[1:]
    )
    return Example(
        cv2.warpAffine(pixels, matrix, (TILE, TILE), borderValue=(PADDING_GREY,) * 3), words, lines
    )


def framed(labels: Labels) -> Labels:
    """Drops what is outside a tile, and ignores what its edge cuts."""
    shapes = shapely.make_valid(shapely.polygons(labels.quads))
    parts = shapes & shapely.box(0, 0, TILE, TILE)
    is_cut, is_seen = shapely.area(parts) < 0.9 * shapely.area(shapes), shapely.area(parts) > 1
    quads, rows = labels.quads.copy(), is_cut & is_seen
    rings = shapely.get_coordinates(shapely.oriented_envelope(parts[rows]))
    quads[rows] = rings.reshape(-1, 5, 2)[:, :4]
    return Labels(*(x[is_seen] for x in (quads, labels.ignored | is_cut, labels.directed)))


def mosaic(tiles: Sequence[Example]) -> tuple[Image.Image, list[Label], list[Label]]:
    picture = Image.new("RGB", (ACROSS * TILE,) * 2)
    words: list[Label] = []
    lines: list[Label] = []
    for corner, tile in zip(TILE * np.array([*np.ndindex(ACROSS, ACROSS)]), tiles, strict=False):
        picture.paste(Image.fromarray(tile.image), corner.tolist())
        for written, labels in ((words, tile.words), (lines, tile.lines)):
            for quad, ignored, directed in zip(*labels or (), strict=True):
                text = UNREADABLE if ignored else "text"
                written.append(label(quad + corner, text, bool(directed)))
    return picture, words, lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("sets", nargs="+", type=Path, help="with all their words labelled")
    parser.add_argument("--model", default="words")
    args = parser.parse_args()

    detector = Detector.load(args.model, threshold=LOW_THRESHOLD)
    samples = [sample for path in args.sets for sample in split(read_dataset(path))[0]]
    tiles = [tile for sample in tqdm(samples) for tile in tiles_of(sample, detector)]
    random.Random(0).shuffle(tiles)
    writer = SetWriter(args.out)
    for number, batch in enumerate(itertools.batched(tiles, ACROSS**2, strict=False)):
        writer.add(f"{number:04}", *mosaic(batch))


if __name__ == "__main__":
    main()
