"""Choosing and merging scales, with a stand-in for the network that takes dark bars for text."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import shapely
import tensorflow as tf
from support import quads_of, shapely_iou

from tfcrpn.config import Decoding
from tfcrpn.inference.boxes import Boxes, Findings, TextAreas
from tfcrpn.inference.scales import find_text, reconciled

CORNERS = [[0, 1], [2, 1], [2, 3], [0, 3]]
passes = []  # the size of each picture that the stand-in was shown


def bars_in(image):
    """It boxes bars 7 to 150 px high, and notices them at any height."""
    passes.append(image.shape[:2])
    stats = cv2.connectedComponentsWithStats(np.uint8(image[..., 0] < 128))[2][1:]
    quads = np.float32(np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]))[:, CORNERS]
    heights = np.float32(stats[:, 3])
    return quads[(heights >= 7) & (heights <= 150)], quads, heights


def find(image, threshold):
    boxed, quads, heights = tf.numpy_function(bars_in, [image], [tf.float32] * 3)
    boxed, quads = (tf.reshape(each, (-1, 4, 2)) for each in (boxed, quads))
    boxes = Boxes(boxed, tf.fill(tf.shape(boxed)[:1], 0.9))
    return Findings(boxes, boxes, TextAreas(quads, tf.reshape(heights, (-1,))))


@tf.function(
    input_signature=[tf.TensorSpec([None, None, 3], tf.uint8), tf.TensorSpec([], tf.bool)],
    autograph=False,
)
def traced(pixels, redact):
    decoding, network = Decoding("dense", fine_print=7), SimpleNamespace(orientation=None)
    pipeline = SimpleNamespace(decoding=decoding, network=network, find=find)
    return find_text(pipeline, pixels, 0.5, 1.0, redact)


def search(size, bars, redact=False):
    image = np.full((*size[::-1], 3), 255, np.uint8)
    for left, top, right, bottom in bars:
        image[top:bottom, left:right] = 0
    passes.clear()
    return traced(image, redact), np.array(bars).reshape(-1, 4)[:, CORNERS]


FINE_PRINT = [(4000, y, 4400, y + 12) for y in range(2000, 2300, 30)]


@pytest.mark.parametrize(
    ("size", "bars", "count"),
    [
        ((1280, 720), [(50, 50, 400, 80), (50, 100, 900, 110)], 1),
        ((1280, 720), [(50, 50, 400, 80), (50, 200, 1200, 500)], 2),
        ((5120, 2880), [(50, 50, 400, 110), *FINE_PRINT], 2),
    ],
)
def test_each_bar_is_found_once_in_as_few_passes_as_it_takes(size, bars, count):
    found, truth = search(size, bars)
    assert len(passes) == count and len(found.quads) == len(found.line_quads) == len(bars)
    assert shapely_iou(truth, found.quads).max(axis=1).min() > 0.9


def test_the_closer_pass_sees_only_the_fine_print():
    search((5120, 2880), [(50, 50, 400, 110), *FINE_PRINT])
    assert np.prod(passes[1]) < 600 * 500


def test_redaction_covers_print_that_the_first_pass_cannot_notice():
    bars = [(3001, 2001, 3040, 2002)]
    assert not len(search((5120, 2880), bars)[0].regions)
    found, truth = search((5120, 2880), bars, redact=True)
    assert shapely.union_all(shapely.polygons(found.regions)).covers(shapely.polygons(truth[0]))


def scored(quads):
    return Boxes(quads, np.full(len(quads), 0.9, np.float32))


@pytest.mark.parametrize(
    ("fine", "is_coarse_kept"),
    [
        ([], True),
        ([(60, 100, 80, 100, 0)], True),  # one letter of it
        ([(100, 100, 190, 100, 0), (300, 100, 190, 100, 0)], False),  # it was two words
        ([(200, y, 400, 15, 0) for y in (60, 85, 110, 135)], False),  # it was a paragraph
    ],
)
def test_a_coarse_box_stays_unless_finer_ones_account_for_it(fine, is_coarse_kept):
    coarse, fine = quads_of((200, 100, 400, 100, 0)), quads_of(*fine)
    kept = reconciled(scored(coarse), scored(fine), too_large=150)
    np.testing.assert_array_equal(kept.quads, coarse if is_coarse_kept else fine)


def test_a_coarse_box_replaces_the_fragments_of_text_that_is_too_large():
    word = quads_of((400, 200, 800, 200, 0))
    halves = quads_of((200, 200, 380, 200, 0), (600, 200, 380, 200, 0))
    kept = reconciled(scored(word), scored(halves), too_large=150)
    np.testing.assert_array_equal(kept.quads, word)
