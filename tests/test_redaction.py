"""What the shipped model leaves readable."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from tfcrpn import Detector
from tfcrpn.data.formats import read_dataset


@pytest.fixture(scope="module")
def detector():
    return Detector.load(threshold=0.99)  # which redaction must not follow


def test_no_fine_print_is_left_on_a_5k_screenshot(detector):
    screenshot = Image.new("L", (5120, 2880), 255)
    pen, font = ImageDraw.Draw(screenshot), ImageFont.load_default(12)
    random = np.random.default_rng(0)
    for x in range(60, 5000, 200):
        for y in range(40, 2800, 69):
            word = "".join(random.choice(list("abcdeghkmnprstuy0123456789"), random.integers(4, 9)))
            pen.text((x, y), word, 60, font)
    assert np.isin(detector.redact(screenshot)[..., 0], [0, 255], invert=True).sum() == 0


def test_no_token_of_the_hard_cases_is_left(detector, shared):
    left = {}
    for sample in read_dataset(shared / "cases/pictures"):
        is_covered = ~detector.redact(sample.read()).any(axis=-1)
        for quad in sample.quads:
            token = Image.new("1", is_covered.shape[::-1])
            ImageDraw.Draw(token).polygon(quad.ravel().tolist(), 1)
            if is_covered[np.asarray(token)].mean() < 0.85:
                left[sample.image.stem] = left.get(sample.image.stem, 0) + 1
    assert left == {}
