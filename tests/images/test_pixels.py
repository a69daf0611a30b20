import numpy as np
import pytest
from fakes import encoded
from PIL import Image

from tfcrpn.errors import InputError
from tfcrpn.images import read_image

INK = np.zeros((12, 20), np.uint8)
INK[3:6, 2:15] = 255
RGB = np.dstack([INK] * 3)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I", "F"])
def test_every_mode_reads_as_the_same_rgb(mode):
    image = Image.fromarray(INK).convert(mode)
    for picture in (image, encoded(image, "TIFF"), encoded(image, "TIFF", compression="tiff_lzw")):
        np.testing.assert_array_equal(read_image(picture), RGB)


@pytest.mark.parametrize("white", [4095, 65535])
@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_deep_grey_is_scaled_and_not_clipped(white, format):
    ramp = np.linspace(0, white, 256).round().astype(np.uint16)[None]
    assert read_image(encoded(Image.fromarray(ramp), format))[0, :, 0].tolist() == [*range(256)]


@pytest.mark.parametrize("dtype", ["<u2", ">u2", "<f4"])
def test_deep_white_is_zero_is_not_inverted(dtype):
    file = encoded(Image.fromarray(((255.0 - INK) * 257).astype(dtype)), "TIFF", tiffinfo={262: 0})
    np.testing.assert_array_equal(read_image(file), RGB)


@pytest.mark.parametrize("shade", [0, 255])
@pytest.mark.parametrize("format", ["PNG", "GIF", "TIFF", "WEBP"])
@pytest.mark.parametrize("colours", [1, 3])
def test_ink_on_a_transparent_background_stays_visible(shade, format, colours):
    array = np.dstack([np.full_like(INK, shade)] * colours + [INK])
    image = Image.fromarray(array).convert("RGBA") if format == "GIF" else Image.fromarray(array)
    for picture in (array, encoded(image, format, lossless=True)):
        np.testing.assert_array_equal(read_image(picture), np.where(RGB, shade, 255 - shade))


@pytest.mark.parametrize(
    "array", [INK, INK[..., None], np.asfortranarray(RGB), RGB.repeat(2, axis=1)[:, ::2, ::-1]]
)
def test_grey_and_scattered_arrays(array):
    np.testing.assert_array_equal(read_image(array), RGB)
    assert read_image(array).flags.c_contiguous


@pytest.mark.parametrize(
    ("picture", "advice"),
    [
        (RGB / 255, "scale it to 0 to 255"),
        (RGB.transpose(2, 0, 1), r"array.transpose\(1, 2, 0\)"),
        (RGB[None], "pass one picture"),
        (INK[:0], "has no pixels"),
        (None, "expected a path, .* got NoneType"),
    ],
)
def test_what_is_ambiguous_is_refused_with_advice(picture, advice):
    with pytest.raises(InputError, match=advice):
        read_image(picture)
