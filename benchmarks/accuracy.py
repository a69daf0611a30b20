"""Scores a model beside PP-OCRv6 small on real pictures. See docs/figures.md."""

import argparse
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import shapely
from generality.matching import reading_angles
from generality.photos import resized
from generality.sections import print_sections, row
from speed import peers

from tfcrpn.cli.options import add_model_options, load_detector
from tfcrpn.data.formats import read_dataset
from tfcrpn.data.samples import Sample, split
from tfcrpn.data.synthetic import SyntheticText
from tfcrpn.data.synthetic.scripts import Script, brahmic, characters
from tfcrpn.detections import Detections
from tfcrpn.evaluation import evaluate
from tfcrpn.evaluation.overlaps import polygons
from tfcrpn.images import read_image

# Each set's labels, their unit, and whether the model was trained on all but its validation tenth.
SETS = {
    "funsd": ("funsd/Label.txt", "words", False),
    "hindi-signs": ("hindi-signs/Label.txt", "words", False),
    "sroie": ("sroie/Label.txt", "lines", True),
    "wildreceipt": ("wildreceipt/Label.txt", "lines", True),
    "icdar2015": ("icdar2015/train_images", "words", True),
    "total-text": ("total-text/Label.txt", "words", True),
    "td500": ("td500/train", "lines", True),
}
SECTIONS = ("sets", "peer", "direction", "text_free")
TOKEN_FOUND = 0.85  # of its area, under words
UNSEEN = (  # scripts that training leaves out
    Script("Georgian", 1, [(1, characters("10d0-10f0"))], longest=11),
    brahmic("Gujarati", 1, 0xA80),
)
UPRIGHT_KINDS = ("poster", "screenshot")  # of synthetic picture


def samples_of(data: Path, name: str) -> Sequence[Sample]:
    path, _, is_trained_on = SETS[name]
    samples = read_dataset(data / path)
    return list(split(samples)[1] if is_trained_on else samples)


def variations(case: Sample) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The picture and its quads: as given, smaller, larger, tilted, inverted and compressed."""
    pixels, quads = case.read(), case.quads
    yield pixels, quads
    for factor in (0.7, 1.6):
        yield resized(pixels, factor), quads * factor
    size = np.array(pixels.shape[1::-1])
    tilt = cv2.getRotationMatrix2D(size / 2, 8, 1) + np.eye(1, 3, 2) * 60
    tilted = cv2.warpAffine(pixels, tilt, size + 120, borderValue=pixels[0, 0].tolist())
    yield tilted, cv2.transform(quads, tilt)
    yield 255 - pixels, quads
    yield (
        read_image(cv2.imencode(".jpg", pixels, (cv2.IMWRITE_JPEG_QUALITY, 30))[1].tobytes()),
        quads,
    )


def tokens_found(tokens: np.ndarray, quads: np.ndarray) -> float:
    shapes, cover = polygons(tokens), shapely.union_all(polygons(quads))
    return np.mean(shapely.area(shapes & cover) >= TOKEN_FOUND * shapely.area(shapes))


class Bench:
    """Each public method prints one section."""

    def __init__(self, args: argparse.Namespace, detector: Callable[..., Detections]) -> None:
        self.args, self.detector = args, detector

    def sets(self) -> None:
        """Coverage F and recall, and F at IoU 0.5 in the unit of the set's labels."""
        row("", "lines F", "recall", "words F", "recall", "IoU F")
        for name, (_, unit, _) in SETS.items():
            samples = samples_of(self.args.data, name)
            found = [self.detector(sample.read()) for sample in samples]
            quads = {"lines": [x.lines.quads for x in found], "words": [x.quads for x in found]}
            lines, words = (evaluate(samples, each, "coverage") for each in quads.values())
            strict = evaluate(samples, quads[unit])
            row(name, lines.f, lines.recall, words.f, words.recall, strict.f)

    def peer(self) -> None:
        """The same for the peer, which gives lines."""
        row("", "lines F", "recall", "IoU F")
        for name in SETS:
            samples = samples_of(self.args.data, name)
            quads = [self._peer_quads(sample.read()) for sample in samples]
            lines = evaluate(samples, quads, "coverage")
            row(name, lines.f, lines.recall, evaluate(samples, quads).f)

    def cases(self) -> None:
        """The share of each picture's tokens that words cover."""
        row("", "as given", "x0.7", "x1.6", "tilted", "inverted", "JPEG 30")
        for case in read_dataset(self.args.cases):
            shares = (tokens_found(q, self.detector(x).quads) for x, q in variations(case))
            row(case.image.stem, *shares)

    def direction(self) -> None:
        """The share of wide words that read the way that an upright picture was turned."""
        row("", 0, 90, 180, 270)
        sets = {
            name: [sample.read() for sample in samples_of(self.args.data, name)]
            for name in ("hindi-signs", "funsd", "icdar2015")
        }
        for script in UNSEEN:
            text, rng = SyntheticText(scripts=[script]), np.random.default_rng(0)
            sets[script.name] = [text.compose(rng, kind)[0] for kind in 20 * UPRIGHT_KINDS]
        for name, pictures in sets.items():
            row(name, *(share_turned(self.detector, pictures, turns) for turns in range(4)))

    def text_free(self) -> None:
        """Boxes a photo, on validation photos in which a model saw no text."""
        names = Path(__file__).with_name("text-free.txt").read_text().split()
        photos = [read_image(self.args.data / "photos" / name) for name in names]
        row("", "photos", "tfcrpn", "peer")
        ways = self.detector, self._peer_quads
        row("photos", len(photos), *(np.mean([len(way(x)) for x in photos]) for way in ways))

    def _peer_quads(self, pixels: np.ndarray) -> np.ndarray:
        boxes = self._peer(np.ascontiguousarray(pixels[..., ::-1])).boxes
        return np.empty((0, 4, 2)) if boxes is None else boxes

    @functools.cached_property
    def _peer(self) -> Callable:
        return next(iter(peers().values()))


def share_turned(
    detector: Callable[..., Detections], pictures: Sequence[np.ndarray], turns: int
) -> float:
    """Words that stand across the picture's own lines are left out, as some are really sideways."""
    quads = np.concatenate([detector(np.rot90(pixels, -turns)).quads for pixels in pictures])
    width, height = np.ptp(quads, axis=1).T[:: -1 if turns % 2 else 1]
    return np.mean(np.rint(reading_angles(quads[width > height]) / 90) % 4 == turns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help=f"a folder that holds {', '.join(SETS)} and photos")
    add("--sections", nargs="+", default=SECTIONS, help="methods of Bench")
    add("--cases", type=Path, metavar="LABELS", help="for the section `cases`")
    add("--model", default="words")
    add_model_options(parser)
    args = parser.parse_args()

    print_sections(Bench(args, load_detector(args)), args.sections)


if __name__ == "__main__":
    main()
