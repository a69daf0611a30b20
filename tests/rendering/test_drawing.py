import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from tfcrpn.geometry.quads import box_corners
from tfcrpn.rendering.drawing import RED, crop_quad, draw_quads, fill_quads

IMAGE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
QUAD = np.array([[10, 20], [50, 20], [50, 30], [10, 30]], np.float32)


@pytest.mark.parametrize("first", range(4))
def test_crop_is_exact_and_starts_at_corner_0(first):
    crop = crop_quad(IMAGE, np.roll(QUAD, -first, axis=0))
    np.testing.assert_array_equal(crop, np.rot90(IMAGE[20:30, 10:50], first))


def test_margin_is_a_share_of_the_shorter_side():
    np.testing.assert_array_equal(crop_quad(IMAGE, QUAD, margin=0.2), IMAGE[18:32, 8:52])


def test_a_long_crop_is_exact():
    wide = np.tile(IMAGE, (1, 100, 1))
    quad = np.float32([[3, 5], [6001, 5], [6001, 42], [3, 42]])
    np.testing.assert_array_equal(crop_quad(wide, quad), wide[5:42, 3:6001])


def test_a_crop_undoes_perspective():
    x, y = np.meshgrid(np.arange(64) * 4 + 2, np.arange(48) * 4 + 2)
    quad = np.float32([[8, 6], [56, 12], [50, 36], [12, 42]])
    crop = crop_quad(np.uint8(np.dstack([x, y, y])), quad)
    np.testing.assert_allclose(crop[[0, 0, -1, -1], [0, -1, -1, 0], :2] / 4, quad, atol=1.2)


def test_quad_without_area_gives_one_pixel():
    assert crop_quad(IMAGE, np.zeros((4, 2))).shape == (1, 1, 3)


def test_draws_on_a_copy_and_marks_corner_0():
    black = np.zeros_like(IMAGE)
    drawn = draw_quads(black, QUAD[None], RED)
    assert not black.any()
    assert tuple(drawn[18, 8]) == RED
    assert drawn[20, 30].any()
    assert not drawn[25, 30].any()
    assert not drawn[32, 52].any()


def test_crop_at_the_edge_of_a_very_long_picture():
    long = np.tile(IMAGE, (1000, 1, 1))
    crop = crop_quad(long, QUAD + np.float32([14, len(long) - 30]), margin=0.2)
    np.testing.assert_array_equal(crop, np.pad(IMAGE[-12:, 22:], [(0, 2), (0, 2), (0, 0)], "edge"))


def test_outlines_do_not_hide_the_small_text_of_a_large_picture():
    drawn = draw_quads(np.zeros((6000, 2000, 3), np.uint8), QUAD[None])
    assert drawn[20, 30].any() and not drawn[23:27, 30].any()


@given(st.floats(0, 64), st.floats(0, 48), st.floats(1, 60), st.floats(1, 20), st.floats(-4, 4))
def test_fill_is_opaque_over_the_quad_and_a_margin_and_nowhere_else(x, y, width, height, angle):
    quads = box_corners(np.array([[x, y, width, height, angle]]))
    filled = fill_quads(IMAGE, quads)
    rows, columns = np.indices(IMAGE.shape[:2]) + 0.5
    distance = shapely.distance(shapely.polygons(quads[0]), shapely.points(columns, rows))
    assert not filled[distance < 7.5].any()
    np.testing.assert_array_equal(filled[distance > 13], IMAGE[distance > 13])
