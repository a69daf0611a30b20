from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfcrpn.data.outlines import Outline, make_sample, upright
from tfcrpn.evaluation import PROTOCOLS, Score, evaluate, proposal_recall, sweep


def quads(*spans):
    """Boxes on one line of text, from their left and right edges."""
    return np.reshape([upright(left, 0, right, 10) for left, right in spans], (-1, 4, 2))


def truth(*spans, ignored=()):
    outlines = [Outline(quad, True) for quad in quads(*ignored)] + [*map(Outline, quads(*spans))]
    return [make_sample(Path("a.jpg"), outlines, apply_exif=False)]


@pytest.mark.parametrize(
    ("protocol", "labels", "ignored", "detections", "expected"),
    [
        pytest.param("icdar15", [(0, 100)], [], [(0, 51)], (1, 1, 1, 1), id="above half"),
        pytest.param("icdar15", [(0, 100)], [], [(0, 50)], (0, 1, 0, 1), id="half is too little"),
        pytest.param("icdar15", [(0, 100)], [], [(0, 100)] * 2, (1, 1, 1, 2), id="duplicate"),
        pytest.param("icdar15", [], [(0, 51)], [(0, 100)], (0, 0, 0, 0), id="dropped"),
        pytest.param("icdar15", [], [(0, 40), (60, 100)], [(0, 100)], (0, 0, 0, 1), id="one label"),
        pytest.param("coco-text", [(0, 100)], [], [(0, 50)], (1, 1, 1, 1), id="half is enough"),
        pytest.param("coco-text", [(0, 90)], [(0, 100)], [(0, 100)], (1, 1, 1, 1), id="counts"),
        pytest.param("coco-text", [], [(0, 100)], [(0, 100)], (0, 0, 0, 0), id="illegible"),
        pytest.param("icdar13", [(0, 99)], [], [(0, 79)], (1, 1, 1, 1), id="inclusive pixels"),
        pytest.param("icdar13", [(0, 99)], [], [(0, 49), (50, 99)], (0.8, 1, 1.6, 2), id="split"),
        pytest.param("icdar13", [(0, 29), (70, 99)], [], [(0, 99)], (2, 2, 1, 1), id="merge"),
        pytest.param("coverage", [(0, 100)], [], [(0, 35), (65, 100)], (1, 1, 2, 2), id="words"),
        pytest.param("coverage", [(0, 100)], [], [(0, 60)] * 2, (0, 1, 2, 2), id="union"),
        pytest.param("coverage", [(0, 20), (80, 100)], [], [(0, 100)], (2, 2, 1, 1), id="line"),
        pytest.param("coverage", [], [(0, 20)], [(0, 100), (5, 99)], (0, 0, 0, 1), id="fifth"),
    ],
)
def test_rules(protocol, labels, ignored, detections, expected):
    score = evaluate(truth(*labels, ignored=ignored), [quads(*detections)], protocol)
    assert astuple(score) == pytest.approx(expected)


def test_icdar15_takes_the_first_detection_and_coco_text_the_best():
    samples, found = truth((0, 100), (40, 140)), [quads((20, 120), (0, 100))]
    assert evaluate(samples, found, "icdar15").found == 1
    assert evaluate(samples, found, "coco-text").found == 2


def test_deteval_sees_a_merge_where_icdar13_sees_a_pair():
    samples, found = truth((0, 69), (80, 99)), [quads((0, 99))]
    assert evaluate(samples, found, "icdar13").found == 1
    assert evaluate(samples, found, "deteval").found == 2


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_nothing_and_nonsense(protocol):
    assert evaluate(truth(), [quads()], protocol).f == 0
    assert evaluate(truth((0, 100)), [quads()], protocol) == Score(0, 1, 0, 0)
    nonsense = np.stack([np.full((4, 2), np.nan), np.full((4, 2), 5)])
    assert evaluate(truth((0, 100)), [nonsense], protocol) == Score(0, 1, 0, 2)


spans = st.lists(
    st.builds(lambda x, w: (x, x + w), st.integers(0, 60), st.integers(5, 40)), max_size=5
)


@given(st.sampled_from(list(PROTOCOLS)), spans, spans, spans, st.randoms())
def test_sweep_equals_evaluating_at_each_threshold(protocol, labels, ignored, detections, random):
    samples, found = truth(*labels, ignored=ignored), quads(*detections)
    confidences = np.array([random.randint(0, 4) / 4 for _ in found])
    for threshold, score in sweep(samples, [found], [confidences], protocol, (0, 0.5, 0.6, 1)):
        assert score == evaluate(samples, [found[confidences >= threshold]], protocol)
        assert 0 <= score.f <= 1


def test_proposal_recall_lets_one_proposal_serve_two_labels():
    samples = truth((0, 100), (10, 110), (200, 300), ignored=[(400, 500)])
    assert proposal_recall(samples, [quads((5, 105))]) == pytest.approx(2 / 3)
