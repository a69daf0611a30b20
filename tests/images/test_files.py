import io
import os
import struct
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pillow_heif
import pytest
from fakes import QUADS, BarDetector, bars, document, encoded, stored_turned
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, TiffImagePlugin

from tfcrpn import InputError, pages
from tfcrpn.images import count_pixels, find_images, read_image

FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF"]
detect = BarDetector()


def heic(image, **options):
    pillow_heif.from_pillow(image).save(file := io.BytesIO(), **options)
    return file.getvalue()


@pytest.mark.parametrize("format", FORMATS)
def test_the_format_is_told_by_the_content_and_not_the_name(format, tmp_path):
    (path := tmp_path / "店 λ.PDF").write_bytes(encoded(bars(), format))
    np.testing.assert_array_equal(detect(path).quads, QUADS)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"keep_rgb": True}])
@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_a_jpeg_has_the_pixels_that_pillow_gives(mode, options):
    noise = np.random.default_rng(0).integers(0, 256, (137, 51, 3), np.uint8)
    file = encoded(Image.fromarray(noise).convert(mode), "JPEG", **options)
    np.testing.assert_array_equal(read_image(file), Image.open(io.BytesIO(file)).convert("RGB"))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_every_exif_orientation(format, orientation):
    file = stored_turned(bars(), orientation, format)
    image = Image.open(io.BytesIO(file))
    for found in (detect(file), detect(image), detect(image), *detect.map([image])):
        np.testing.assert_array_equal(found.quads, QUADS)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_damaged_exif_is_passed_over(format):
    assert len(detect(encoded(bars(), format, exif=b"Exif\0\0not a TIFF header"))) == 3


def test_heic_is_turned_once():
    exif = Image.open(io.BytesIO(stored_turned(bars(), 6, "PNG"))).info["exif"]
    for file in (heic(bars()), heic(bars().transpose(Image.Transpose.ROTATE_90), exif=exif)):
        np.testing.assert_array_equal(detect(file).quads, QUADS)


def test_a_missing_extra_is_named(monkeypatch):
    files = {"heic": heic(bars()), "pdf": encoded(bars(), "PDF")}
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    for extra, file in files.items():
        with pytest.raises(InputError, match=rf"tfcrpn\[{extra}\]"):
            read_image(file)


@pytest.mark.parametrize("format", ["TIFF", "PDF"])
def test_a_document_is_read_by_pages_and_never_in_part(format):
    file = document(format, resolution=200)
    found = list(detect.map(pages(file) * 4))
    assert [len(page) for page in found] == [1, 2, 3] * 4
    np.testing.assert_allclose(found[-1].quads, QUADS, atol=1)
    with pytest.raises(InputError, match=r"has 3 pages.*tfcrpn\.pages"):
        detect(file)


@pytest.mark.parametrize("start", [b"\xef\xbb\xbf\n", b"HTTP/1.1 200 OK\r\n\r\n", bytes(1024)])
def test_bytes_before_a_pdf_are_passed_over(start):
    found = detect.map(pages(start + document("PDF", resolution=200)))
    assert [len(page) for page in found] == [1, 2, 3]


def test_a_picture_that_mentions_pdf_is_still_a_picture():
    assert len(detect(encoded(bars(), "JPEG", comment="made from %PDF-1.7"))) == 3


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize(
    ("stored", "dpi"), [((120, 40), (204, 102)), ((60, 80), (204, 408)), ((120, 80), (204, 196))]
)
def test_a_fax_is_stretched_to_square_pixels(stored, dpi, orientation):
    fax = bars().resize(stored).convert("1", dither=Image.Dither.NONE)
    dpi = dpi if orientation == 1 else dpi[::-1]
    file = stored_turned(fax, orientation, "TIFF", dpi=dpi, compression="group4")
    image = Image.open(io.BytesIO(file))
    for picture in (file, image, image):
        np.testing.assert_array_equal(detect(picture).quads, QUADS)
    assert read_image(file, square=False).shape[1::-1] == stored  # as labelling tools show it


@pytest.mark.parametrize("dpi", [(0, 0), (300, 0), (300, 1)])
def test_a_senseless_resolution_is_ignored(dpi):
    assert read_image(encoded(bars(), "TIFF", dpi=dpi)).shape == (80, 120, 3)


def test_pixels_are_counted_without_decoding():
    pictures = [bars(), np.asarray(bars()), encoded(bars(), "BMP")[:200]]
    pictures += [pages(document(format, resolution=200))[1] for format in ("TIFF", "PDF")]
    pictures += [encoded(bars(), "PDF", resolution=200)]
    assert {count_pixels(picture) for picture in pictures} == {120 * 80}
    assert count_pixels(b"no picture") == count_pixels("missing.png") == 0


def test_a_pdf_keeps_its_colours_and_a_vast_page_is_rendered_smaller():
    pixels = read_image(encoded(Image.new("RGB", (8, 8), "red"), "PDF", resolution=0.1))
    assert pixels.shape == (6000, 6000, 3)
    np.testing.assert_allclose(pixels[3000, 3000], (255, 0, 0), atol=3)


@pytest.mark.parametrize("format", ["GIF", "MPO", "PNG", "WEBP"])
def test_an_animation_or_burst_is_its_first_picture(format):
    file = document(format)
    assert pages(file) == [file] and len(detect(file)) == 1


def test_a_thumbnail_in_a_tiff_is_not_a_page():
    with TiffImagePlugin.AppendingTiffWriter(file := io.BytesIO()) as writer:
        for image, kind in [(bars().reduce(4), 1), (bars(), 0)]:
            image.save(writer, "TIFF", tiffinfo={254: kind})
            writer.newFrame()
        content = file.getvalue()
    np.testing.assert_array_equal(detect(content).quads, QUADS)


def test_a_picture_beyond_the_limit_is_refused_before_it_is_decoded():
    file = bytearray(encoded(bars(), "JPEG"))
    struct.pack_into(">HH", file, file.index(b"\xff\xc0") + 5, 20000, 30000)
    with pytest.raises(InputError, match="is 30000 by 20000 pixels; the limit is 500 megapixels"):
        read_image(bytes(file))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "BMP"])
def test_pillows_own_limit_neither_applies_nor_changes(format, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert len(detect(stored_turned(bars(), 1, format))) == 3
    assert Image.MAX_IMAGE_PIXELS == 100


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("format", [*FORMATS, "PDF"])
@given(st.floats(0, 0.9))
def test_a_file_that_is_cut_short_is_refused(format, kept):
    file = encoded(bars(), format)
    with pytest.raises(InputError):
        read_image(file[: int(kept * len(file))])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
@given(st.floats(0, 0.9))
def test_a_tiff_that_is_cut_short_does_not_pass_for_a_shorter_one(compression, kept):
    file = document("TIFF", compression=compression)
    with pytest.raises(InputError):
        list(detect.map(pages(file[: int(kept * len(file))])))


def test_a_folder_is_walked_without_blocking_or_looping(tmp_path):
    for name in ["b/c/deep.JPG", "a.png", ".hidden.png", ".cache/a.png", "notes.txt"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    os.mkfifo(tmp_path / "pipe.jpg")
    for name, target in [("b/up", ".."), ("device.png", os.devnull), ("loop.png", "loop.png")]:
        (tmp_path / name).symlink_to(target)
    assert find_images(tmp_path) == [tmp_path / n for n in ("a.png", "b/c/deep.JPG", "loop.png")]


def test_a_pipe_can_be_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        pool.submit(pipe.write_bytes, encoded(bars()))
        assert len(detect(pipe)) == 3
