"""Pictures of every shape and size, through the shipped model at its default settings."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from support import SAMPLE, shapely_iou

from tfcrpn import Detector

WORDS = ["harbour", "Market", "bridge", "OPEN", "tickets", "morning", "Station", "quickly"]


@pytest.fixture(scope="module")
def detector():
    return Detector.load("words")


def written(size, font_size, places):
    """A white picture with a word at each place, and the quads of their ink."""
    image, font = Image.new("L", size, 255), ImageFont.truetype("DejaVuSans.ttf", font_size)
    pen, boxes = ImageDraw.Draw(image), []
    for number, place in enumerate(places):
        word = WORDS[number % len(WORDS)]
        pen.text(place, word, 0, font)
        boxes.append(pen.textbbox(place, word, font))
    boxes = np.array(boxes) + 0.1 * font_size * np.array([-1, -1, 1, 1])
    return image, boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]


def grid(xs, ys):
    return [(x, y) for y in ys for x in xs]


CASES = {
    "subtitle strip": ((2000, 20), 16, grid(range(10, 1900, 110), [0])),
    "long screenshot": ((600, 20_000), 20, grid([20, 330], range(10, 19_950, 41))),
    "A4 at 300 dpi, 6 point": ((2480, 3508), 25, grid(range(90, 2300, 420), range(90, 3400, 61))),
    "4K screenshot": ((3840, 2160), 13, grid(range(20, 3700, 410), range(20, 2100, 67))),
    "50 megapixels": ((8660, 5773), 150, grid(range(200, 7800, 1900), range(200, 5500, 900))),
    "a word that fills the frame": ((1600, 700), 380, [(30, 120)]),
    "one that leaves no margin": ((2400, 560), 600, [(20, -60)]),
}


@pytest.mark.parametrize("case", CASES)
def test_every_word_is_found_once_and_whole(detector, case):
    image, words = written(*CASES[case])
    found = detector(image)
    matches = shapely_iou(words, found.quads) > 0.5
    assert matches.sum(axis=1).tolist() == [1] * len(words) and len(found) == len(words)


@pytest.mark.parametrize("turns", range(4))
def test_a_turned_page_gives_upright_crops_in_reading_order(detector, turns):
    image, words = written((640, 480), 22, grid(range(20, 520, 120), range(20, 440, 45)))
    found = detector(np.rot90(np.asarray(image), turns))
    quads, (width, height) = found.quads, (found.width, found.height)
    for _ in range(turns):
        quads = np.stack([height - quads[..., 1], quads[..., 0]], axis=-1)
        width, height = height, width
    np.testing.assert_allclose(quads, words, atol=8)


@pytest.mark.slow
def test_the_two_precisions_find_the_same_words():
    single, half = (Detector.load(precision=each)(SAMPLE) for each in ("float32", "bfloat16"))
    assert len(single) == len(half) and shapely_iou(single.quads, half.quads).diagonal().min() > 0.8
