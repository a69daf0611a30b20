import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tfcrpn.geometry.quads import box_corners
from tfcrpn.reading.order import reading_order, word_order

HEIGHT = 20
SEEDS = st.integers(0, 2**16)


def text(rng, left, top, width, lines, leading=1.2):
    """Boxes of justified lines, in reading order."""
    boxes = []
    for line in range(lines):
        widths = rng.uniform(1, 5, max(width // 70, 1))
        widths *= (width + 8) / widths.sum()
        for end, step in zip(widths.cumsum(), widths, strict=True):
            middle = top + line * leading * HEIGHT + rng.uniform(-2, 2)
            height = HEIGHT * rng.uniform(0.8, 1.2)
            boxes.append((left + end - step / 2 - 4, middle, step - 8, height, rng.normal(0, 0.01)))
    return boxes


def is_recovered(rng, boxes, degrees=0, flipped=0.0, **options):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    quads = box_corners(np.array(boxes)) @ np.array([[cos, sin], [-sin, cos]])
    wrong = rng.random(len(quads)) < flipped
    quads[wrong] = np.roll(quads[wrong], 2, axis=1)
    shuffle = rng.permutation(len(quads))
    return shuffle[reading_order(quads[shuffle], **options)].tolist() == list(range(len(quads)))


@given(SEEDS, st.floats(-180, 180))
def test_a_page_at_any_angle_with_some_top_lefts_mistaken(seed, degrees):
    rng = np.random.default_rng(seed)
    assert is_recovered(rng, text(rng, 0, 0, 1500, 12, leading=1), degrees, flipped=0.2)


@given(SEEDS, st.floats(-180, 180), st.integers(2, 3), st.floats(-60, 60))
def test_columns_between_a_title_and_a_footer(seed, degrees, count, lower):
    rng = np.random.default_rng(seed)
    boxes = text(rng, 0, -150, 530 * count - 30, 2)
    for column in range(count):
        boxes += text(rng, 530 * column, lower * (column % 2), 500, 10)
    assert is_recovered(rng, boxes + text(rng, 0, 400, 530 * count - 30, 1), degrees)


@given(SEEDS, st.floats(-10, 10))
def test_a_receipt_is_read_across(seed, degrees):
    rng, boxes = np.random.default_rng(seed), []
    for top in range(0, 300, 30):
        boxes += text(rng, 0, top, int(rng.integers(140, 400)), 1) + text(rng, 500, top, 60, 1)
    assert is_recovered(rng, boxes, degrees)


def test_wide_spaces_in_two_lines_are_not_a_gutter():
    rng = np.random.default_rng(0)
    gaps = [(0, 0, 100), (130, 0, 170), (330, 0, 300), (0, 24, 300), (330, 24, 200), (560, 24, 70)]
    boxes = [box for left, top, width in gaps for box in text(rng, left, top, width, 1)]
    boxes += text(rng, 660, 24, 70, 1)
    assert is_recovered(rng, boxes)


def test_lines_that_sag_by_more_than_their_spacing_stay_apart():
    rng = np.random.default_rng(0)
    boxes = np.array(text(rng, -600, 0, 1200, 10))
    boxes[:, 1] -= boxes[:, 0] ** 2 / 6000
    boxes[:, 4] -= boxes[:, 0] / 3000
    assert is_recovered(rng, boxes)


def test_twenty_thousand_words():
    rng = np.random.default_rng(0)
    boxes = [box for left in range(0, 7400, 740) for box in text(rng, left, 0, 700, 200)]
    assert len(boxes) == 20_000 and is_recovered(rng, boxes, degrees=2)


def vertical(rng, right, top, count, longest=400):
    """Boxes of columns that start at the same height, from the right."""
    lengths = [longest, *rng.uniform(HEIGHT, longest, count - 1)]
    return [(right - 32 * i, top + each / 2, HEIGHT, each, 0) for i, each in enumerate(lengths)]


@given(SEEDS, st.floats(-180, 180), st.sampled_from(["auto", "ltr", "rtl"]))
def test_vertical_lines_are_read_from_the_right(seed, degrees, direction):
    rng = np.random.default_rng(seed)
    assert is_recovered(rng, vertical(rng, 500, 0, 12), degrees, direction=direction)


@given(SEEDS, st.floats(-180, 180))
def test_two_tiers_of_vertical_lines_between_a_heading_and_a_footer(seed, degrees):
    rng = np.random.default_rng(seed)
    tiers = vertical(rng, 500, 0, 10) + vertical(rng, 500, 450, 10)
    boxes = [(300, -50, 200, HEIGHT, 0), *tiers, (300, 900, 100, HEIGHT, 0)]
    assert is_recovered(rng, boxes, degrees)


@given(SEEDS)
def test_vertical_lines_on_a_page_of_level_ones(seed):
    rng = np.random.default_rng(seed)
    verse = [(300 - 32 * i, 250 + 5 * (i % 2), HEIGHT, 200, 0) for i in range(3)]
    assert is_recovered(rng, text(rng, 0, 0, 700, 4) + verse + text(rng, 0, 400, 700, 4))


def test_narrow_digits_are_not_vertical_lines():
    widths = [[6, 12, 12, 6], [12, 6, 12, 12], [6, 12, 6, 12]]
    boxes = [(60 * x, 40 * y, w, HEIGHT, 0) for (y, x), w in np.ndenumerate(widths)]
    assert is_recovered(np.random.default_rng(0), boxes)


@given(SEEDS, st.floats(-180, 180))
def test_right_to_left_columns(seed, degrees):
    rng = np.random.default_rng(seed)
    boxes = np.array(text(rng, 0, 0, 500, 6) + text(rng, 530, 0, 500, 6)) * (-1, 1, 1, 1, -1)
    assert is_recovered(rng, boxes, degrees, direction="rtl")
    assert is_recovered(rng, boxes, degrees, texts=["שלום"] * len(boxes))
    assert not is_recovered(rng, boxes, degrees, texts=["שלום"] * len(boxes), direction="ltr")


@pytest.mark.parametrize(
    ("from_the_left", "direction", "expected"),
    [
        (None, "auto", [0, 1, 2, 3]),
        (None, "rtl", [3, 2, 1, 0]),
        ("1 2 3 4", "rtl", [3, 2, 1, 0]),
        ("היום 25 עולם שלום", "auto", [3, 2, 1, 0]),
        ("מאוד New York בעיר־הגדולה", "auto", [3, 1, 2, 0]),
        ("greetings עולם שלום everyone", "auto", [0, 2, 1, 3]),
    ],
)
def test_words_along_a_line(from_the_left, direction, expected):
    words = box_corners(np.array([(50 * x, 0, 40, HEIGHT, 0) for x in range(4)]))
    line = box_corners(np.array([(75, 0, 190, HEIGHT, 0)]))
    texts = from_the_left and from_the_left.split()
    assert word_order(words, np.zeros(4, int), line, texts, direction).tolist() == expected


@pytest.mark.filterwarnings("error")
@given(
    arrays(
        np.float32,
        st.tuples(st.integers(0, 30), st.just(4), st.just(2)),
        elements=st.integers(0, 40),
    )
)
def test_no_quad_is_lost_or_doubled(quads):
    assert sorted(reading_order(quads)) == list(range(len(quads)))
