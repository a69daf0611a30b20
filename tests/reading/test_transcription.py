import numpy as np
import pytest
from fakes import BarDetector, bars
from hypothesis import given
from hypothesis import strategies as st
from support import quads_of

from tfcrpn import Detections
from tfcrpn.errors import UsageError
from tfcrpn.reading.recogniser import PlacedText

PAPER = np.full((400, 400, 3), 255, np.uint8)


def one_line(*spans, vertical=False):
    """Words 20 px high, each between two distances along their line."""

    def boxes(*spans):
        rows = np.array([((a + b) / 2, 50, b - a, 20, 0) for a, b in spans])
        quads = quads_of(*(rows[:, [1, 0, 3, 2, 4]] if vertical else rows))
        return Detections(quads, np.ones(len(quads), np.float32), 400, 400)

    return boxes(*spans).with_lines(boxes((spans[0][0], spans[-1][1])), [0] * len(spans))


def read(found, text, **options):
    return found.read(PAPER, lambda crops: [text], **options)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a b extraordinary", ["a", "b", "extraordinary"]),
        (" Total\tis  4.50\n\f", ["Total", "is", "4.50"]),
        ("To be or no to it", ["To be", "or no", "to it"]),
        ("一二三四五六", ["一二", "三四", "五六"]),
        ("", ["", "", ""]),
    ],
)
@pytest.mark.parametrize("vertical", [False, True])
def test_each_word_gets_its_part_of_a_plain_string(text, words, vertical):
    found = read(one_line((10, 110), (120, 220), (230, 330), vertical=vertical), text)
    assert (found.texts, found.text) == (words, " ".join(text.split()))


def test_a_box_that_ends_inside_a_word_does_not_split_its_text():
    text = PlacedText("the retention test", np.linspace(0.04, 0.96, 18))
    found = read(one_line((10, 130), (135, 240), (255, 330)), text)
    assert found.texts == ["the", "retention", "test"]


def test_a_number_after_an_unspaced_script_keeps_its_own_box():
    text = PlacedText("发票号码12345 日期", np.linspace(0.06, 0.94, 12))
    found = read(one_line((10, 110), (120, 245), (265, 330)), text)
    assert found.texts == ["发票号码", "12345", "日期"]


def test_positions_overrule_the_count_of_words():
    text = PlacedText("a b c", np.array([0.05, 0.1, 0.2, 0.5, 0.9]))
    assert read(one_line((10, 110), (120, 220), (230, 330)), text).texts == ["a b", "", "c"]


@pytest.mark.parametrize(
    ("text", "direction", "words", "lefts"),
    [
        ("שלום לכל העולם", "auto", ["שלום", "לכל", "העולם"], [230, 120, 10]),
        ("אב גד הו זח מש כל", "auto", ["אב גד", "הו זח", "מש כל"], [230, 120, 10]),
        ("בעיר־הגדולה New York", "auto", ["בעיר־הגדולה", "New", "York"], [230, 10, 120]),
        ("1 2 3", "rtl", ["1", "2", "3"], [230, 120, 10]),
    ],
)
def test_right_to_left_text_starts_at_the_right(text, direction, words, lefts):
    found = read(one_line((10, 110), (120, 220), (230, 330)), text, direction=direction)
    assert (found.texts, found.quads[:, 0, 0].tolist(), found.text) == (words, lefts, text)


@given(st.text("ab 1א", max_size=30), st.sets(st.integers(0, 400), min_size=2, max_size=9))
def test_no_character_is_lost_or_doubled(text, edges):
    edges = sorted(edges)
    found = read(one_line(*zip(edges[::2], edges[1::2], strict=False)), text)
    assert sorted("".join(found.texts).replace(" ", "")) == sorted(text.replace(" ", ""))


def test_a_vertical_line_is_cropped_as_its_characters_stand():
    pixels, crops = PAPER.copy(), []
    pixels[10:30, 40:50] = 0  # the left half of its first character
    one_line((10, 330), vertical=True).read(pixels, lambda given: crops.extend(given) or [""])
    rows, columns = (crops[0][..., 0] < 128).nonzero()
    assert crops[0].shape[0] > 320 and rows.max() < 30 and columns.max() <= crops[0].shape[1] / 2


def test_a_detector_reads_with_any_function_and_does_not_call_it_for_nothing():
    detector = BarDetector(lambda crops: [str(crops[0].ndim)] * len(crops))
    assert (detector(bars()).text, detector(bars(0)).text) == ("3\n3\n3", "")


def test_a_detector_follows_the_direction_given():
    assert BarDetector(direction="rtl")(bars()).quads[:, 0, 0].tolist() == [58, 10, 10]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"text": lambda crops: ["one"]}, "expected 3 strings"),
        ({"text": lambda crops: "abc"}, "expected 3 strings"),
        ({"text": lambda crops: None}, "expected 3 strings"),
        ({"text": lambda crops: [("text", 0.9)] * 3}, "expected 3 strings"),
        ({"text": "ara"}, "a function from crops"),
        ({"direction": "up"}, "direction is"),
    ],
)
def test_wrong_use_is_named(options, message):
    with pytest.raises(UsageError, match=message):
        BarDetector(**options)(bars())
