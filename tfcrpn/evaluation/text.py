"""The `text` protocol: a picture's words are compared without their order, place or case."""

import itertools
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from tfcrpn.data.samples import Sample
from tfcrpn.evaluation.overlaps import find_overlaps, outside_ignored, polygons
from tfcrpn.evaluation.score import Score


def score_text(sample: Sample, quads: np.ndarray, texts: Sequence[str]) -> Score:
    """Scores the `texts` that were read in `quads` (N, 4, 2), which may be lines or words."""
    wanted, read = counted_words(sample, quads, texts)
    matches = (wanted & read).total()
    return Score(matches, wanted.total(), matches, read.total())


def counted_words(
    sample: Sample, quads: np.ndarray, texts: Sequence[str]
) -> tuple[Counter[str], Counter[str]]:
    """The words of the labels, and the words read, less those on labels that do not count."""
    labels = sample.texts or [""] * len(sample.quads)
    is_blank = np.array([not label.strip() for label in labels], bool)
    ignored = is_blank | (sample.ignored & ~sample.is_curved)
    overlaps = find_overlaps(polygons(sample.quads), polygons(quads))
    counted = outside_ignored(overlaps, ignored, len(quads), share=0.5)
    return _words(itertools.compress(labels, ~ignored)), _words(itertools.compress(texts, counted))


def _words(texts: Iterable[str]) -> Counter[str]:
    return Counter(unicodedata.normalize("NFKC", " ".join(texts)).casefold().split())
