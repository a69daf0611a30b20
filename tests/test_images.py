import io

import numpy as np
import pytest
from PIL import Image

from tfcrpn.errors import InputError
from tfcrpn.images import read_image

INK = np.zeros((12, 20), np.uint8)
INK[3:6, 2:15] = 255


def encoded(image, format="PNG"):
    file = io.BytesIO()
    image.save(file, format)
    return file.getvalue()


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I;16", "F"])
def test_every_mode_reads_as_the_same_rgb(mode):
    image = (
        Image.fromarray(INK * np.uint16(257))
        if mode == "I;16"
        else Image.fromarray(INK).convert(mode)
    )
    np.testing.assert_array_equal(read_image(encoded(image, "TIFF")), np.dstack([INK] * 3))


@pytest.mark.parametrize("shade", [0, 255])
def test_ink_on_a_transparent_background_stays_visible(shade):
    pixels = read_image(np.dstack([np.full_like(INK, shade)] * 3 + [INK]))
    np.testing.assert_array_equal(pixels[..., 0], np.where(INK, shade, 255 - shade))


@pytest.mark.parametrize("array", [np.zeros((8, 8, 3)), np.zeros((3, 8, 8), np.uint8), INK[:0]])
def test_an_ambiguous_array_is_refused(array):
    with pytest.raises(InputError, match="expected a uint8 array"):
        read_image(array)


def test_a_huge_picture_is_refused_before_it_is_decoded():
    with pytest.raises(InputError, match="exceeds limit"):
        read_image(b"P5 20000 20000 255 ")
