import numpy as np
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from tfcrpn.inference.sizing import scaled

traced = tf.function(
    scaled, [tf.TensorSpec([None, None, 3], tf.uint8), tf.TensorSpec([])], autograph=False
)


@given(st.integers(1, 255), st.integers(1, 255), st.floats(0.03, 4))
def test_each_pixel_shows_the_place_that_the_factor_leads_back_to(height, width, scale):
    y, x = np.indices((height, width), np.uint8)
    image, factor = (each.numpy() for each in traced(np.dstack([y, x, 255 - x]), scale))
    assert abs(factor * scale - 1) < 0.035
    assert image.shape == (*np.ceil(np.divide((height, width), factor) - 1e-4), 3)

    rows, columns = (np.indices(image.shape[:2]) + 0.5) * factor - 0.5
    is_inside = (rows < height - factor) & (columns < width - factor)
    errors = image - np.dstack([rows, columns, 255 - columns])
    assert np.abs(errors[is_inside]).max(initial=0) <= 1.5


def test_any_scale_gives_a_picture():
    pixels = np.full((2, 3, 3), 7, np.uint8)
    assert all(np.unique(traced(pixels, scale)[0]).tolist() == [7] for scale in (1e-12, 500.0))


def test_no_thin_line_is_skipped_down_to_a_third():
    for row in range(100, 106):
        pixels = np.zeros((300, 30, 3), np.uint8)
        pixels[row] = 255
        assert all(traced(pixels, scale)[0].numpy().max() > 0 for scale in (0.35, 0.45, 0.55))
