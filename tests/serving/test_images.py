"""The graph's reader against Pillow's."""

import functools
import struct
import zlib

import cv2
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from serving_support import saved

from tfcrpn.images import read_image
from tfcrpn.serving import MAX_PIXELS, decoders, images

NOISE = np.random.default_rng(0).integers(0, 256, (37, 54, 4), np.uint8)
RGBA = Image.fromarray(NOISE)
RGB = RGBA.convert("RGB")
LIGHT = Image.fromarray(np.dstack([NOISE[..., :3] // 4 + 190, NOISE[..., 3]]))
DEEP = NOISE.astype(np.uint16) * 200 + NOISE[::-1]


def exif(orientation, endian="<"):
    tags = Image.Exif()
    tags.endian = endian
    tags[0x010F], tags[0x0112], tags[0x0131] = "Maker", orientation, "Program"
    return tags.tobytes()


def png_chunk(tag, body):
    return struct.pack(">I", len(body)) + tag + body + struct.pack(">I", zlib.crc32(tag + body))


def patched(file, at, layout, *values):
    file = bytearray(file)
    struct.pack_into(layout, file, at, *values)
    return bytes(file)


JPEG, PNG = saved(RGB, "JPEG"), saved(RGB, "PNG")
LOSSY, LOSSLESS = saved(RGB, "WEBP"), saved(RGB, "WEBP", lossless=True)
EXTENDED = saved(RGBA, "WEBP")
ANIMATION = {"save_all": True, "append_images": [LIGHT]}
XMP = b'<x:xmpmeta><rdf:Description tiff:Orientation="8" note="\xe9"/></x:xmpmeta>'
FILES = {
    "jpeg": JPEG,
    "jpeg, progressive": saved(RGB, "JPEG", progressive=True),
    "jpeg, full chroma": saved(RGB, "JPEG", subsampling=0),
    "jpeg, grey": saved(RGB.convert("L"), "JPEG"),
    "jpeg, with a second picture": saved(RGB, "MPO", save_all=True, append_images=[RGB]),
    "jpeg, with a tail": JPEG + PNG,
    "jpeg, padded before its exif": b"\xff\xd8\xff\xff" + saved(RGB, "JPEG", exif=exif(6))[2:],
    "jpeg, turned in xmp": saved(RGB, "JPEG", xmp=XMP),
    "jpeg, exif overrules xmp": saved(RGB, "JPEG", xmp=XMP, exif=exif(1)),
    "jpeg, unknown orientation": saved(RGB, "JPEG", exif=exif(9)),
    **{f"png, {mode}": saved(RGBA.convert(mode), "PNG") for mode in ("1", "L", "LA", "P", "RGBA")},
    "png": PNG,
    "png, light ink": saved(LIGHT, "PNG"),
    "png, opaque alpha": saved(RGB.convert("RGBA"), "PNG"),
    "png, 4-bit palette": saved(RGB.quantize(16), "PNG", bits=4),
    "png, clear index": saved(RGB.quantize(8), "PNG", transparency=3),
    "png, clear grey": saved(RGB.convert("L"), "PNG", transparency=128),
    "png, clear colour": saved(RGB, "PNG", transparency=RGB.getpixel((0, 0))),
    "png, 16-bit grey": saved(Image.fromarray(DEEP[..., 0]), "PNG"),
    "png, 16-bit colour": cv2.imencode(".png", DEEP[..., :3])[1].tobytes(),
    "png, 16-bit alpha": cv2.imencode(".png", DEEP)[1].tobytes(),
    "png, exif last": PNG[:-12] + png_chunk(b"eXIf", exif(6)[6:]) + PNG[-12:],
    "png, animated": saved(RGBA, "PNG", **ANIMATION),
    "webp": LOSSY,
    "webp, lossless": LOSSLESS,
    "webp, alpha": EXTENDED,
    "webp, lossless alpha": saved(LIGHT, "WEBP", lossless=True),
    "webp, animated": saved(RGBA, "WEBP", **ANIMATION),
}


@pytest.fixture(scope="module")
def read():
    limited = functools.partial(images.read_image, max_pixels=MAX_PIXELS)
    return tf.function(limited, [tf.TensorSpec([], tf.string)], autograph=False)


def refusal(read, file):
    with pytest.raises(tf.errors.InvalidArgumentError) as error:
        read(file)
    return error.value.message


@pytest.mark.parametrize("kind", FILES)
def test_gives_pillows_pixels(read, kind):
    np.testing.assert_array_equal(read(FILES[kind]), read_image(FILES[kind]))


def test_large_pictures_are_widened_only_a_run_at_a_time(monkeypatch):
    monkeypatch.setattr(decoders, "RUN", 300)
    cast, sizes = tf.cast, []
    monkeypatch.setattr(tf, "cast", lambda x, dtype: sizes.append(np.size(x)) or cast(x, dtype))
    for kind in ("png, RGBA", "png, light ink", "png, 16-bit grey"):
        pixels = images.read_image(tf.constant(FILES[kind]), MAX_PIXELS)
        np.testing.assert_array_equal(pixels, read_image(FILES[kind]))
    assert max(sizes) == 4 * 300 < NOISE[..., 0].size


def test_cmyk_differs_only_in_rounding(read):
    file = saved(Image.fromarray(NOISE, "CMYK"), "JPEG")
    np.testing.assert_allclose(read(file).numpy().astype(int), read_image(file), atol=1)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("endian", "<>")
def test_turns_the_picture_as_exif_says(read, format, endian):
    for orientation in range(1, 9):
        file = saved(RGB, format, exif=exif(orientation, endian))
        np.testing.assert_array_equal(read(file), read_image(file))


@pytest.mark.parametrize(
    ("file", "size"),
    [
        (patched(JPEG, JPEG.index(b"\xff\xc0") + 5, ">HH", 30000, 40000), "40000 by 30000"),
        (patched(PNG, 16, ">II", 2**32 - 1, 2**32 - 2), "4294967295 by 4294967294"),
        (patched(EXTENDED, 24, "<HxHx", 39999, 29999), "40000 by 30000"),
        (patched(PNG, 16, ">II", 20000, 15000), "20000 by 15000"),
        (patched(LOSSY, 26, "<HH", 16383, 16382), "16383 by 16382"),
    ],
    ids=["jpeg", "png", "webp", "png of 300 megapixels", "lossy webp"],
)
def test_a_huge_picture_is_refused_by_its_header(read, file, size):
    assert f"the picture is {size} pixels, and the limit is" in refusal(read, file)


@pytest.mark.parametrize("kind", ["jpeg", "jpeg, progressive", "png", "webp"])
@pytest.mark.parametrize("share", [0.01, 0.5, 0.9])
def test_a_cut_off_file_is_refused(read, kind, share):
    assert refusal(read, FILES[kind][: int(share * len(FILES[kind]))])


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (b"", "not a JPEG, PNG"),
        (saved(RGB, "TIFF"), "not a JPEG, PNG"),
        (saved(RGB, "BMP"), "not a JPEG, PNG"),
        (patched(saved(RGB, "GIF"), 6, "<HH", 14000, 14000), "not a JPEG, PNG"),
        (
            PNG[:33]
            + png_chunk(b"zTXt", b"a\0\0" + zlib.compress(bytes(7_900_000))) * 40
            + PNG[33:],
            "too much text",
        ),
    ],
    ids=["empty", "tiff", "bmp", "gif", "png text that unpacks to 300 MB"],
)
def test_other_kinds_are_refused_with_the_cause(read, file, cause):
    assert cause in refusal(read, file)


@given(st.binary(max_size=60), st.sampled_from([b"", b"II*\0\x08\0\0\0", b"MM\0*\0\0\0\x08"]))
def test_damaged_exif_does_not_cost_the_picture(read, junk, header):
    assert read(saved(RGB, "JPEG", exif=b"Exif\0\0" + header + junk)).shape[:2] in [
        (37, 54),
        (54, 37),
    ]
