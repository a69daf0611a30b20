import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import quads_of, random_boxes, shapely_iou

from tfcrpn.geometry import quads as reference
from tfcrpn.ops import geometry

seeds = st.integers(0, 2**32 - 1)


def star_quads(rng, count):
    """Simple quads, concave ones and both windings among them."""
    angles = (np.arange(4) + rng.uniform(0, 0.9, (count, 4))) * np.pi / 2 + rng.uniform(0, 7)
    spokes = np.stack([np.cos(angles), np.sin(angles)], -1) * rng.uniform(3, 40, (count, 4, 1))
    quads = (spokes + rng.uniform(0, 40, (count, 1, 2))).astype(np.float32)
    return np.where(rng.random((count, 1, 1)) < 0.5, quads, quads[:, ::-1])


@given(seeds, st.sampled_from([0, 20_000]))
def test_iou_agrees_with_shapely(seed, far):
    a, b = star_quads(np.random.default_rng(seed), 40).reshape(2, 20, 4, 2) + np.float32(far)
    np.testing.assert_allclose(geometry.iou(a[:, None], b[None]), shapely_iou(a, b), atol=1e-4)


@pytest.mark.parametrize("degrees", [0, 1e-4, 30, 45, 90, 180, 270])
def test_iou_of_boxes_that_share_edges(degrees):
    turn = np.radians(degrees)
    boxes = [(50 + d * np.cos(turn), 50 + d * np.sin(turn), 40, 10, degrees) for d in (0, 20, 40)]
    quads = quads_of(*boxes, (50, 50, 40, 10, degrees + 1e-5), (50, 50, 40, 0, degrees))
    np.testing.assert_allclose(geometry.iou(quads[:1], quads), [1, 1 / 3, 0, 1, 0], atol=1e-5)


@given(seeds)
def test_filtering_by_bounds_changes_no_area(seed):
    quads = reference.box_corners(random_boxes(np.random.default_rng(seed), 36, 300))
    a, b = np.split(quads.reshape(3, 12, 4, 2), [5], axis=1)
    everything = geometry.shared_areas(a[:, :, None], b[:, None])
    np.testing.assert_allclose(geometry.pairwise_shared_areas(a, b), everything, atol=1e-2)


@given(seeds)
def test_enclosing_boxes_recover_rectangles_within_45_degrees(seed):
    quads = reference.box_corners(random_boxes(np.random.default_rng(seed), 20))
    boxes = geometry.enclosing_boxes(quads)
    assert np.abs(boxes[:, 4]).max() <= np.pi / 4 + 1e-6
    np.testing.assert_allclose(
        geometry.aligned(geometry.box_points(boxes), quads), quads, atol=1e-3
    )
