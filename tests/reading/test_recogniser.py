import pickle
import sys

import numpy as np
import pytest
from fakes import BarDetector, bars
from PIL import Image, ImageDraw, ImageFont
from support import finish, quads_of, start_python

from tfcrpn import Detections
from tfcrpn.data.formats import read_dataset
from tfcrpn.reading.recogniser import HEIGHT, WIDEST, load_recogniser, recognise

FONT = ImageFont.load_default(28)


def written(text):
    image = Image.new("RGB", (round(FONT.getlength(text)) + 10, 40), "white")
    ImageDraw.Draw(image).text((5, 3), text, "black", FONT)
    return np.asarray(image)


def test_crops_of_any_width_are_read_in_order():
    texts = ["Invoice 2041", "7", "The quick brown fox jumps over the dog", "No", "on", "4.50"]
    assert recognise([written(text) for text in texts]) == texts


def test_blank_and_tiny_crops_have_no_text():
    crops = [np.full((*size, 3), 200, np.uint8) for size in [(1, 1), (30, 200), (200, 1)]]
    assert recognise(crops) == ["", "", ""] and recognise([]) == []


def test_a_very_long_line_is_read_whole():
    text = " ".join(f"item {number}" for number in range(100, 160))
    crop = written(text)
    assert crop.shape[1] * HEIGHT / crop.shape[0] > 2 * WIDEST
    assert recognise([crop]) == [text]


@pytest.mark.parametrize("turns", range(4))
def test_each_word_gets_the_text_that_lies_in_it(turns):
    words = ["Will", "i", "MMMMMM", "illicit list", "4.50"]
    pixels = written(text := " ".join(words))
    ends = [5 + FONT.getlength(text[: text.rindex(word) + len(word)]) for word in words]
    ends[1] = 5 + FONT.getlength("Will i")
    sizes = [FONT.getlength(word) for word in words]
    boxes = [(end - size / 2, 20, size, 30, 0) for end, size in zip(ends, sizes, strict=True)]
    quads = quads_of(*boxes, (pixels.shape[1] / 2, 20, pixels.shape[1] - 10, 30, 0))
    for _ in range(turns):
        quads = np.stack([quads[..., 1], pixels.shape[1] - quads[..., 0]], axis=-1)
        pixels = np.rot90(pixels)
    found = Detections(quads, np.ones(len(quads), np.float32), *pixels.shape[1::-1])
    found = found[:-1].with_lines(found[-1], [0] * len(words)).read(pixels)
    assert (found.text, found.texts) == (text, words)


def test_an_arched_line_is_read_from_its_words():
    words, page = ["Fresh", "bread", "daily"], Image.new("RGB", (340, 160), "white")
    places = [(70, 100, -35), (170, 60, 0), (270, 100, 35)]
    for word, (x, y, degrees) in zip(words, places, strict=True):
        turned = Image.fromarray(written(word)).rotate(-degrees, 3, True, fillcolor="white")
        page.paste(turned, (x - turned.width // 2, y - turned.height // 2))
    quads = quads_of(*((x, y, 76, 30, turn) for x, y, turn in places), (170, 90, 280, 90, 0))
    found = Detections(quads, np.ones(4, np.float32), *page.size)
    found = found[:3].with_lines(found[3], [0, 0, 0]).read(page)
    assert (found.text, found.texts) == ("Fresh bread daily", words)


def test_vertical_japanese_is_read_in_order(shared):
    cases = read_dataset(shared / "cases/pictures")
    case = next(case for case in cases if case.image.stem == "vertical-japanese")
    pixels, scores = case.read(), np.ones(len(case.quads), np.float32)
    found = Detections(case.quads[::-1], scores, *pixels.shape[1::-1]).read(pixels)
    assert found.texts == list(case.texts)


def test_a_detector_that_reads_can_be_pickled():
    detector = BarDetector(text=True)
    assert pickle.loads(pickle.dumps(detector))(bars()).text == detector(bars()).text


@pytest.mark.parametrize("missing", ["rapidocr", "onnxruntime"])
def test_without_the_extra_the_message_says_what_to_install(monkeypatch, missing):
    load_recogniser.cache_clear()
    monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(ModuleNotFoundError, match=r"pip install '\.\[text\]'"):
        BarDetector(text=True)


def test_reading_imports_neither_a_framework_nor_a_downloader():
    program = (
        "import sys, numpy, tfcrpn.reading.recogniser as r;"
        "r.recognise([numpy.zeros((9, 9, 3), 'uint8')]); print(*sys.modules)"
    )
    imported = set(finish(start_python("-c", program))[0].split())
    assert "onnxruntime" in imported
    assert not imported & {"tensorflow", "keras", "cv2", "rapidocr", "requests"}
