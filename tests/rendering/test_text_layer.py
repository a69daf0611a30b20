import shutil
import subprocess

import numpy as np
import pypdfium2
import pytest

from tfcrpn import Detections
from tfcrpn.images import read_image
from tfcrpn.rendering import pdf_pages
from tfcrpn.rendering.text_layer import add_text_layers, text_layer

SIDE = 600
LINES = ["Invoice number 2024-17", "a total of I 99.50 EUR", "Thank you kindly"]


def pdfium_text(path):
    return pypdfium2.PdfDocument(path)[0].get_textpage().get_text_range()


def poppler_text(path):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not installed")
    return subprocess.run(["pdftotext", path, "-"], capture_output=True, check=True).stdout.decode()


EVERY_READER = pytest.mark.parametrize("extract", [pdfium_text, poppler_text])


def detections(boxes, degrees=0):
    quads = np.array([[(x, y), (r, y), (r, b), (x, b)] for x, y, r, b in boxes]).reshape(-1, 4, 2)
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    quads = (quads - SIDE / 2) @ np.array([[cos, sin], [-sin, cos]]) + SIDE / 2
    return Detections(np.float32(quads), np.ones(len(quads)), SIDE, SIDE)


def typeset(lines, degrees=0, backwards=False, padding=0):
    words, boxes, line, line_boxes = [], [], [], []
    for row, text in enumerate(lines):
        x, y = 150, 200 + 30 * row
        line_boxes.append((x, y, x + 9 * len(text), y + 18))
        for word in text.split()[:: -1 if backwards else 1]:
            boxes.append((x - padding, y + len(word) % 3, x + 9 * len(word) + padding, y + 18))
            words.append(word)
            line.append(row)
            x += 9 * len(word) + 6
    found = detections(boxes, degrees).with_lines(detections(line_boxes, degrees), line)
    return found.with_texts(words, lines)


@pytest.fixture
def searchable(tmp_path):
    def write(found):
        pdf_pages.save(np.full((8, 8, 3), 200, np.uint8), (SIDE, SIDE), tmp_path / "a.pdf")
        layer = text_layer(found, np.array([(SIDE, 0), (0, -SIDE), (0, SIDE)]))
        add_text_layers(tmp_path / "a.pdf", [layer], tmp_path / "b.pdf")
        return tmp_path / "b.pdf"

    return write


@EVERY_READER
@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize("degrees", [0, 0.3, -0.9, 1.5, -4, 90, 180, 268, 271])
def test_lines_are_found_on_a_skewed_or_turned_page(searchable, extract, degrees, padding):
    if (extract, degrees) in [(poppler_text, -4), (pdfium_text, 180)]:
        pytest.xfail("this reader puts the words in another order")
    text = " ".join(extract(searchable(typeset(LINES, degrees, padding=padding))).split())
    assert [line for line in LINES if line not in text] == []


@EVERY_READER
@pytest.mark.parametrize("degrees", [-4, 15, 30, 45, -60, 135, 180, 200])
def test_words_are_found_at_any_angle(searchable, extract, degrees):
    text = extract(searchable(typeset(LINES, degrees)))
    assert all(word in text for line in LINES for word in line.split())
    if extract is poppler_text and degrees % 90 == 45:
        pytest.xfail("Poppler runs together words of different lines")
    assert sorted(text.split()) == sorted(" ".join(LINES).split())


@EVERY_READER
@pytest.mark.parametrize("degrees", [0, 2])
def test_any_characters_stay_text(searchable, extract, degrees):
    lines = [r") Tj ET (a\ <FEFF> %% /x", "Größe Ωμέγα Москва", "发票 𠮷野家 😀", "हिन्दी ภาษา"]
    lines += ["".join(map(chr, range(start, start + 40))) for start in range(0x4E00, 0x4F00, 40)]
    text = extract(searchable(typeset(lines, degrees)))
    assert text.split() == " ".join(lines).split()


@EVERY_READER
def test_long_lines_of_a_slightly_skewed_scan_keep_their_order(searchable, extract):
    lines = [f"line {n} measures retention testing of all the samples" for n in range(4)]
    assert extract(searchable(typeset(lines, -1.3))).split() == " ".join(lines).split()


def test_a_short_steep_line_keeps_its_angle():
    (matrix,) = text_layer(typeset(["OK"], 30), np.diag([SIDE, SIDE, 0])[:, :2]).matrices
    assert np.degrees(np.arctan2(matrix[1], matrix[0])) == pytest.approx(30, abs=0.1)


@EVERY_READER
def test_right_to_left_words_read_back(searchable, extract):
    text = extract(searchable(typeset(["שלום עולם ב3.50", "مرحبا بالعالم"], backwards=True)))
    assert all(word in text for word in ["שלום", "עולם", "3.50", "مرحبا", "بالعالم"])


@EVERY_READER
def test_a_vertical_line_without_words_runs_down(searchable, extract):
    lines = detections([(300, 100, 320, 200), (0, 0, 0, 0), (10, 10, 50, 20)])
    path = searchable(detections([]).with_lines(lines, []).with_texts([], ["縦書きの文", "x", ""]))
    assert extract(path).split() == ["縦書きの文"]
    last = pypdfium2.PdfDocument(path)[0].get_textpage().get_charbox(4)
    np.testing.assert_allclose(last, (300, 400, 320, 420), atol=0.5)


def test_the_text_is_invisible(searchable):
    assert np.ptp(read_image(searchable(typeset(LINES)))) == 0
