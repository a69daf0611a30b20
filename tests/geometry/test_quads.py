import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from support import quads_of, random_boxes, shapely_iou

from tfcrpn.geometry.quads import box_corners, enclosing_boxes, in_corner_order, signed_areas

seeds = st.integers(0, 2**32 - 1)


@given(seeds, st.integers(0, 3), st.booleans())
def test_corner_order_ignores_how_a_label_was_written(seed, first, is_reversed):
    quads = box_corners(random_boxes(np.random.default_rng(seed), 10))
    written = np.roll(quads, first, axis=1)[:, :: -1 if is_reversed else 1]
    ordered = in_corner_order(written)
    np.testing.assert_array_equal(ordered, in_corner_order(quads))

    steep, shallow = np.moveaxis(ordered[:, 2:] - ordered[:, :2], 1, 0)
    assert np.all(signed_areas(ordered) > 0) and np.all(steep[:, 0] > 0)
    assert np.all(steep[:, 1] / steep[:, 0] > shallow[:, 1] / shallow[:, 0])


@pytest.mark.parametrize("degrees", [-30, 0, 30])
def test_corner_one_of_ordinary_text_is_its_top_left(degrees):
    quads = quads_of((50, 50, 60, 20, degrees))
    np.testing.assert_array_equal(in_corner_order(quads), quads)


@given(seeds)
def test_enclosing_boxes_invert_box_corners(seed):
    quads = box_corners(random_boxes(np.random.default_rng(seed), 10))
    boxes = enclosing_boxes(quads)
    assert np.abs(boxes[:, 4]).max() <= np.pi / 4 + 1e-6
    assert np.diag(shapely_iou(box_corners(boxes), quads)).min() > 0.999


@given(seeds, st.integers(1, 30))
def test_an_enclosing_box_is_the_smallest_round_any_polygon(seed, points):
    polygons = np.random.default_rng(seed).integers(0, 40, (8, points, 2)).astype(np.float32)
    boxes = enclosing_boxes(polygons)
    smallest = shapely.area(shapely.oriented_envelope(shapely.multipoints(polygons)))
    np.testing.assert_allclose(boxes[:, 2] * boxes[:, 3], smallest, atol=1e-2)
    rims = shapely.buffer(shapely.convex_hull(shapely.multipoints(box_corners(boxes))), 1e-3)
    assert shapely.covers(rims, shapely.multipoints(polygons)).all()


def test_no_polygons_have_no_enclosing_boxes():
    assert enclosing_boxes(np.zeros((0, 4, 2))).shape == (0, 5)
