"""The figures. Each public method of `Bench` prints one section."""

import argparse
import functools
import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from speed import peers

from generality.matching import best_matches, reading_angles, same_direction
from generality.photos import level_only, resized, text_free_crop, turned
from generality.tesseract import read_words
from tfcrpn.cli.options import load_detector
from tfcrpn.data.files import read_bytes, read_rows
from tfcrpn.data.formats import read_dataset
from tfcrpn.data.samples import Sample, split
from tfcrpn.detections import Detections
from tfcrpn.evaluation import evaluate
from tfcrpn.rendering.drawing import BLUE, RED, YELLOW, draw_quads

ANGLE_STEP = 30
FACTORS = (0.75, 2, 3)


def group(sample: Sample) -> str:
    return sample.name.partition("--")[0]


def among(samples: Sequence[Sample], *groups: str) -> list[Sample]:
    return [sample for sample in samples if group(sample) in groups]


def print_sections(bench: object, names: Sequence[str]) -> None:
    for name in names:
        section = getattr(bench, name)
        print(f"\n{name}: {section.__doc__}")
        section()


def row(name: str, *cells: object) -> None:
    print(
        f"{name:26}",
        *(f"{c:10.3f}" if isinstance(c, float | np.floating) else f"{c:>10}" for c in cells),
    )


class Bench:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.labels = args.pages / f"{args.unit}.txt"
        self.pages = list(read_dataset(self.labels))
        self.photos = {
            path.parent.name: list(split(read_dataset(path))[1][: args.limit]) for path in args.data
        }
        self.detector = load_detector(args)
        self.find = functools.cache(lambda sample: self.detector(sample.read()))

    def recall(self) -> None:
        """Recall at IoU 0.5 and by coverage, for each group of pages and each angle."""
        buckets = defaultdict(list)
        for page in self.pages:
            buckets[group(page)].append((page, self.find(page).quads))
        del buckets["text-free"]
        for page in among(self.pages, "turned-words"):
            steps = np.rint(reading_angles(page.quads) / ANGLE_STEP) * ANGLE_STEP % 360
            for degrees in np.unique(steps):
                only = replace(page, ignored=page.ignored | (steps != degrees))
                buckets[f"turned-words at {degrees:03.0f}"].append((only, self.find(page).quads))
        for page in among(self.pages, "turned-page", "vertical"):
            buckets[page.image.stem].append((page, self.find(page).quads))
        row("", "labels", "recall", "coverage", "precision")
        for name, pairs in sorted(buckets.items()):
            samples, quads = zip(*pairs, strict=True)
            strict, loose = evaluate(samples, quads), evaluate(samples, quads, "coverage")
            row(name, strict.labels, strict.recall, loose.recall, strict.precision)

    def direction(self) -> None:
        """Of the words found, the share whose reading direction is right, by quarter turn."""
        row("", 0, 90, 180, 270)
        for name in ("turned-page", "turned-words"):
            judged = [self._directions(p, p.quads, self.find(p)) for p in among(self.pages, name)]
            quarters, right = np.concatenate(judged, axis=1)
            row(name, *(right[quarters == quarter].mean() for quarter in range(4)))
        for name, photos in self.photos.items():
            shares = []
            for quarter in range(4):
                views = ((p, *turned(p.read(), p.quads, quarter)) for p in map(level_only, photos))
                judged = [self._directions(p, quads, self.detector(x)) for p, x, quads in views]
                quarters, right = np.concatenate(judged, axis=1)
                shares.append(right[quarters == quarter].mean())
            row(name, *shares)

    def text_free(self) -> None:
        """False boxes in pictures that have no text."""
        pages = among(self.pages, "text-free")
        counts = {"rendered": [len(self.find(page)) for page in pages]}
        for name, photos in self.photos.items():
            crops = (crop for crop in map(text_free_crop, photos) if crop is not None)
            counts[name] = [len(self.detector(crop)) for crop in crops]
        row("", "pictures", "boxes", "a picture")
        for name, boxes in counts.items():
            row(name, len(boxes), sum(boxes), np.mean(boxes))
        print(*(f"{page.name}: {len(self.find(page))}" for page in pages if self.find(page)))

    def resolution(self) -> None:
        """F at IoU 0.5 of a resized photo's boxes, against the boxes at its own size."""
        row("", *(f"x{factor}" for factor in FACTORS))
        for name, photos in self.photos.items():
            own = [
                replace(p, quads=self.find(p).quads, ignored=np.zeros(len(self.find(p)), bool))
                for p in photos
            ]
            scores = (
                evaluate(own, (self.detector(resized(p.read(), k)).quads / k for p in photos))
                for k in FACTORS
            )
            row(name, *(score.f for score in scores))

    def peer(self) -> None:
        """Coverage F beside that of PP-OCRv6 small."""
        sets = defaultdict(list)
        for page in self.pages:
            sets[group(page)].append(page)
        del sets["text-free"]
        row("", "tfcrpn", "peer")
        for name, samples in (sets | {"all pages": self.pages} | self.photos).items():
            ours, theirs = [self.find(s).quads for s in samples], map(self._peer_quads, samples)
            row(name, *(evaluate(samples, quads, "coverage").f for quads in (ours, theirs)))

    def proposals(self) -> None:
        """F at IoU 0.5, and milliseconds a picture, for each source of proposals."""
        everyday = among(self.pages, "article", "app", "table", "code", "banner", "signs")
        sets = {name: among(self.pages, name) for name in ("long-lines", "crowded")}
        row("", "F", "ms")
        for mode in ("corner", "dense", "fused"):
            detector = load_detector(argparse.Namespace(**vars(self.args) | {"proposals": mode}))
            detector(everyday[0].read())
            for name, samples in ({"everyday": everyday} | sets | self.photos).items():
                pictures, began = [sample.read() for sample in samples], time.perf_counter()
                quads = [detector(pixels).quads for pixels in pictures]
                milliseconds = round(1000 * (time.perf_counter() - began) / len(samples))
                row(f"{mode}, {name}", evaluate(samples, quads).f, milliseconds)

    def reading(self) -> None:
        """The share of words that Tesseract reads from our crops, and from the labels' crops."""
        rows = dict(read_rows(self.labels, lambda line: line.split("\t")))
        row("", "labels", "ours", "true boxes")
        for name in ("article", "signs"):
            ours, true, count = [], [], 0
            for page in among(self.pages, name):
                pixels, found = page.read(), self.find(page)
                counted = np.flatnonzero(~page.ignored)
                labels = json.loads(rows[f"images/{page.name}"])
                words = np.array([labels[index]["transcription"] for index in counted])
                quads = page.quads[counted]
                matches = best_matches(quads, found.quads)
                truth = Detections(quads, np.ones(len(quads)), found.width, found.height)
                crops = (
                    d.crops(pixels, self.args.margin) for d in (found[matches[matches >= 0]], truth)
                )
                read_ours, read_true = map(read_words, crops)
                ours.append(np.sum(words[matches >= 0] == read_ours))
                true.append(np.sum(words == read_true))
                count += len(words)
            row(name, count, sum(ours) / count, sum(true) / count)

    def draw_failures(self) -> None:
        """Missed labels are red, unmatched boxes blue, and boxes that read the wrong way yellow."""
        self.args.draw.mkdir(parents=True, exist_ok=True)
        for sample in self.pages + [photo for photos in self.photos.values() for photo in photos]:
            quads, labels = self.find(sample).quads, sample.quads[~sample.ignored]
            matches = best_matches(labels, quads)
            matched = quads[matches[matches >= 0]]
            judged = sample.directed[~sample.ignored][matches >= 0]
            failures = {
                RED: labels[matches < 0],
                BLUE: quads[best_matches(quads, sample.quads) < 0],
                YELLOW: matched[judged & ~same_direction(labels[matches >= 0], matched)],
            }
            if any(map(len, failures.values())):
                pixels = sample.read()
                for colour, failed in failures.items():
                    pixels = draw_quads(pixels, failed, colour)
                Image.fromarray(pixels).save(self.args.draw / f"{sample.image.stem}.jpg")

    @staticmethod
    def _directions(sample: Sample, quads: np.ndarray, found: Detections) -> np.ndarray:
        """(2, N): the nearest quarter turn of each label found, and whether its quad agrees."""
        labels = quads[~sample.ignored]
        matches = best_matches(labels, found.quads)
        labels, matched = labels[matches >= 0], found.quads[matches[matches >= 0]]
        return np.stack([np.rint(reading_angles(labels) / 90) % 4, same_direction(labels, matched)])

    def _peer_quads(self, sample: Sample) -> np.ndarray:
        encoded = read_bytes(sample.image)
        cached = self.args.pages / "peer" / f"{hashlib.sha256(encoded).hexdigest()}.npy"
        if not cached.exists():
            boxes = self._peer(sample.image).boxes
            cached.parent.mkdir(exist_ok=True)
            np.save(cached, np.empty((0, 4, 2)) if boxes is None else boxes)
        return np.load(cached)

    @functools.cached_property
    def _peer(self) -> Callable[[Path], Any]:
        return next(iter(peers().values()))
