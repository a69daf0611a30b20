import numpy as np
import pytest

from tfcrpn.drawing import RED, crop_quad, draw_quads

IMAGE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
QUAD = np.array([[10, 20], [50, 20], [50, 30], [10, 30]], np.float32)


@pytest.mark.parametrize("first", range(4))
def test_crop_is_exact_and_starts_at_corner_0(first):
    crop = crop_quad(IMAGE, np.roll(QUAD, -first, axis=0))
    np.testing.assert_array_equal(crop, np.rot90(IMAGE[20:30, 10:50], first))


def test_margin_is_a_share_of_the_shorter_side():
    np.testing.assert_array_equal(crop_quad(IMAGE, QUAD, margin=0.2), IMAGE[18:32, 8:52])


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
