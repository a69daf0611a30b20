import numpy as np
import pytest
import shapely
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from support import quads_of, random_boxes

from tfcrpn.geometry.quads import box_corners
from tfcrpn.inference.boxes import Boxes
from tfcrpn.inference.frames import points_in_boxes
from tfcrpn.inference.lines import words_in_lines

QUADS, SCORES = tf.TensorSpec([None, 4, 2]), tf.TensorSpec([None])
inside = tf.function(points_in_boxes, [tf.TensorSpec([None, 2]), QUADS], autograph=False)


@tf.function(input_signature=[QUADS, SCORES, QUADS, SCORES], autograph=False)
def traced(*fields):
    return words_in_lines(Boxes(*fields[:2]), Boxes(*fields[2:]), 0.6, 0.85)


def arranged(words, lines, line_score=0.95, degrees=0, word_score=0.9):
    """Takes and gives (left, right) spans of 20 px text: the words of each line, and the lines."""
    turn = np.exp(1j * np.radians(degrees))

    def boxes(spans, score):
        points = quads_of(*(((a + b) / 2, 0, b - a, 20, 0) for a, b in spans)) @ [1, 1j] * turn
        return np.float32(np.stack([points.real, points.imag], -1) + 999), [score] * len(spans)

    def spans(quads):
        x = ((np.asarray(quads) - 999) @ [1, 1j] / turn).real.round().astype(int)
        return np.array([x.min(axis=1), x.max(axis=1)]).T

    words, line, lines = traced(*boxes(words, word_score), *boxes(lines, line_score))
    rows = range(len(lines.scores))
    grouped = [sorted(spans(words.quads)[np.asarray(line) == row].tolist()) for row in rows]
    return grouped, spans(lines.quads).tolist()


@pytest.mark.parametrize("degrees", [0, 35, 90, 200])
@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ([(0, 90), (100, 300)], [[0, 90], [100, 300]]),
        ([], [[0, 300]]),
        ([(0, 90), (200, 300)], [[0, 90], [96, 194], [200, 300]]),
        ([(100, 190)], [[0, 94], [100, 190], [196, 300]]),
        ([(0, 110), (90, 300)], [[0, 100], [100, 300]]),
        ([(0, 300), (200, 260)], [[0, 300]]),
        ([(0, 300), (0, 300)], [[0, 300]]),
    ],
)
def test_a_line_is_covered_by_words_that_do_not_overlap(words, expected, degrees):
    assert arranged(words, [(0, 300)], degrees=degrees) == ([expected], [[0, 300]])


def test_a_low_scoring_line_makes_no_words_and_goes_if_it_has_none():
    assert arranged([(0, 90)], [(0, 300), (400, 500)], 0.7) == ([[[0, 90]]], [[0, 300]])


@pytest.mark.parametrize(("line_score", "kept"), [(0.95, [[[0, 30], [40, 90]]]), (0.7, [])])
def test_low_scoring_words_are_kept_only_in_a_high_scoring_line(line_score, kept):
    words = [(0, 30), (40, 90), (400, 500)]
    assert arranged(words, [(0, 90)], line_score, word_score=0.5)[0] == kept


def test_a_word_outside_every_line_is_a_line():
    assert arranged([(0, 90), (400, 500)], [(0, 90)]) == (
        [[[0, 90]], [[400, 500]]],
        [[0, 90], [400, 500]],
    )


def test_a_word_across_a_break_in_its_line_mends_it():
    assert arranged([(0, 300)], [(0, 200), (220, 300)]) == ([[[0, 300]]], [[0, 300]])


def test_the_words_round_a_seal_are_neither_cut_nor_taken_for_repeats():
    words = quads_of(
        (110, 290, 250, 85, -80),
        (210, 175, 100, 40, 0),
        (330, 235, 190, 60, 55),
        (355, 360, 100, 40, 105),
    )
    line = quads_of((230, 280, 360, 290, 0))
    kept, _, _ = traced(words, [0.9] * 4, line, [0.95])
    assert sorted(kept.quads.numpy().tolist()) == sorted(words.tolist())


def test_nothing_stays_nothing():
    assert arranged([], []) == ([], [])


@given(st.integers(0, 2**32 - 1), st.integers(0, 60), st.integers(0, 20))
def test_points_in_boxes_are_those_that_shapely_finds(seed, points, boxes):
    rng = np.random.default_rng(seed)
    points, quads = rng.uniform(-20, 120, (points, 2)), box_corners(random_boxes(rng, boxes))
    expected = shapely.contains(shapely.polygons(quads), shapely.points(points)[:, None])
    pairs = np.transpose(inside(np.float32(points), quads))
    assert sorted(pairs.tolist()) == np.argwhere(expected).tolist()
