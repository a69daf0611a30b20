from pathlib import Path

import numpy as np
import pytest
from fakes import QUADS

from tfcrpn.data.samples import Sample
from tfcrpn.evaluation import Score
from tfcrpn.evaluation.text import score_text


def labelled(*texts, ignored=(), curved=()):
    flags = np.isin(range(3), ignored)
    return Sample(Path("a.png"), QUADS, flags, ~flags, curved_indices=curved, texts=texts)


def test_order_case_width_and_cutting_do_not_count():
    sample = labelled("Total 4.50", "STRASSE", "A")
    texts = ["\N{FULLWIDTH LATIN SMALL LETTER A} straße  4.50", "TOTAL"]
    assert score_text(sample, QUADS[:2], texts) == Score(4, 4, 4, 4)


def test_repeats_and_punctuation_count():
    assert score_text(labelled("a a", "b", "c:"), QUADS, ["a", "b b", "c"]) == Score(2, 4, 2, 4)


@pytest.mark.parametrize("sample", [labelled("a", "b", "c", ignored=[2]), labelled("a", "b", "")])
def test_text_on_a_label_that_does_not_count_is_dropped(sample):
    assert score_text(sample, QUADS, ["a", "x", "y"]) == Score(1, 2, 1, 2)


def test_a_curved_label_counts():
    sample = labelled("a", "b", "c", ignored=[2], curved=[2])
    assert score_text(sample, QUADS[:0], []) == Score(0, 3, 0, 0)
