import functools

import numpy as np
import pytest
import tensorflow as tf
from maps import perfect_corners
from support import quads_of, shapely_iou

from tfcrpn.config import CornerSearch
from tfcrpn.geometry.quads import in_corner_order
from tfcrpn.model.corner_head import CornerMaps, corner_proposals
from tfcrpn.ops.corners import cornerness, decode_corners, link_direction


def test_link_directions_are_sectors_of_15_degrees_clockwise():
    degrees = np.array([0, 14, 16, 45, 90, 180, 270, 359])
    vectors = np.stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], -1)
    assert np.asarray(link_direction(np.float32(vectors), 24)).tolist() == [
        0,
        0,
        1,
        3,
        6,
        12,
        18,
        23,
    ]


def test_cornerness_is_one_minus_the_background():
    logits = np.log(np.float32([0.2, 0.5, 0.3]))
    assert float(tf.sigmoid(cornerness(logits))) == pytest.approx(0.8)


@pytest.mark.parametrize("subcell", [True, False])
def test_perfect_corners_decode_to_the_labels_at_every_angle(form, subcell):
    search = CornerSearch(per_type=4)
    labels = [
        quads_of((101, 99, 150, 48, degrees), (233, 241, 72, 70, -degrees))
        for degrees in range(0, 360, 3)
    ]
    maps = CornerMaps(
        *map(np.concatenate, zip(*(perfect_corners(q, subcell) for q in labels), strict=True))
    )
    for truth, quads, scores in zip(
        labels, *corner_proposals(maps, search, fixed=True), strict=True
    ):
        quads = np.asarray(quads)[np.asarray(scores) > (0.5 if subcell else 0)]
        if subcell:
            assert len(quads) == 2
            np.testing.assert_allclose(
                quads[np.argsort(quads[:, 0, 0])], in_corner_order(truth), atol=0.01
            )
        else:  # corners are known only to the 8 px cell
            assert shapely_iou(truth, quads).max(axis=1).min() > 0.65


def test_three_corners_are_enough_and_two_are_not(form):
    maps = perfect_corners(quads_of((160, 160, 120, 40, 20)))
    for missing, is_found in ((1, True), (3, False)):
        maps.logits[..., missing, :] = 12 * np.eye(25)[0]
        assert np.any(decode_corners(*maps, CornerSearch())[1]) == is_found


def test_links_keep_neighbouring_words_apart(form):
    truth = quads_of((160, 100, 80, 40, 0), (160, 200, 80, 40, 0))

    def sure_boxes(tolerance):
        search = CornerSearch(link_tolerance=tolerance)
        return np.count_nonzero(
            corner_proposals(perfect_corners(truth), search, fixed=False)[1] > 0.5
        )

    assert (sure_boxes(1), sure_boxes(12)) == (2, 3)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("radius", [0, 2])
def test_forms_agree(both_forms, seed, radius):
    rng = np.random.default_rng(seed)
    logits = rng.normal(0, 2, (3, 14, 18, 4, 9)).astype(np.float32)
    offsets = rng.uniform(-0.5, 0.5, (3, 14, 18, 4, 2)).astype(np.float32)
    logits[..., 0] += 5
    logits[0, 3, 4], logits[0, 5, :, :, 2], logits[2, ..., 0] = np.nan, np.nan, 50
    offsets[0, 7], offsets[0, 8], offsets[0, 9] = np.nan, 1e30, np.inf
    search = CornerSearch(threshold=0.3, per_type=12, radius=radius, before_nms=50)
    (quads, scores), portable = both_forms(decode_corners, logits, offsets, search)
    assert np.all(np.any(scores, axis=1) == [True, True, False])
    np.testing.assert_allclose(scores, portable[1], rtol=1e-4)
    np.testing.assert_allclose(quads, portable[0], atol=1e-3)


def test_compiles_under_xla():
    maps = perfect_corners(quads_of((160, 100, 80, 40, 10), (160, 200, 80, 40, 0)))
    decode = functools.partial(decode_corners, search=CornerSearch(per_type=4, before_nms=20))
    compiled = tf.function(decode, jit_compile=True, autograph=False)(*maps)
    for found, expected in zip(compiled, decode(*maps), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-4)


@pytest.mark.parametrize("side", [0, 1])
def test_maps_with_no_room_for_a_box(form, side):
    quads, scores = decode_corners(
        np.ones((1, side, side, 4, 25)), np.zeros((1, side, side, 4, 2)), CornerSearch(before_nms=3)
    )
    assert quads.shape == (1, 3, 4, 2) and not np.any(scores)


@pytest.mark.parametrize(
    ("logits", "offsets"), [((1, 4, 4, 100), (1, 4, 4, 4, 2)), ((1, 4, 4, 4, 25), (1, 4, 5, 4, 2))]
)
def test_wrong_shapes_are_errors(library, logits, offsets):
    logits, offsets = np.zeros(logits, np.float32), np.zeros(offsets, np.float32)
    with pytest.raises(ValueError, match="must have shape"):
        decode_corners(logits, offsets, CornerSearch())
    with pytest.raises(tf.errors.InvalidArgumentError, match="must have shape"):
        library.tfcrpn_decode_corners(logits, offsets, 0.0, 32, 2, 1, 10)
