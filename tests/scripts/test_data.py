import importlib
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from support import ROOT, quads_of, words_of

from tfcrpn.data.labels import Example
from tfcrpn.data.outlines import Outline, make_sample


@pytest.fixture(scope="module")
def load():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "scripts/data")
        yield importlib.import_module
    for name in ("ink", "labels", "mistakes", "typeset"):
        sys.modules.pop(name, None)


def typed(run, text, left=10):
    """Glyphs of a 10 px font, each 4 px wide on a pitch of 5."""
    return [
        run(letter, (left + 5 * at, 13, left + 5 * at + 4, 20), 20, 10, text[at - 1] == " ")
        for at, letter in enumerate(text)
        if letter != " "
    ]


@pytest.mark.parametrize(
    ("text", "words", "lines"),
    [
        ("Total -1.50", ["Total", "-1.50"], ["Total -1.50"]),
        ("Tea   2", ["Tea", "2"], ["Tea", "2"]),
        ("Index . . . . . 12", ["Index", "12"], ["Index", "12"]),
        ("• one + two", ["###", "one", "###", "two"], ["###", "one + two"]),
        ("x" * 30 + " cut" + "t" * 9, ["x" * 30, "###"], ["###"]),
        ("", [], []),
    ],
)
def test_glyphs_are_grouped_into_words_and_lines(load, text, words, lines):
    typeset = load("typeset")
    found = typeset.to_labels(typed(typeset.Run, text), np.full((30, 200), 255, np.uint8), [])
    assert [[each.transcription for each in labels] for labels in found] == [words, lines]


def test_a_vertical_rule_ends_a_line(load):
    typeset, grey = load("typeset"), np.full((30, 200), 255, np.uint8)
    grey[:, 22] = 0
    _, lines = typeset.to_labels(typed(typeset.Run, "ab cd"), grey, [])
    assert [line.transcription for line in lines] == ["ab", "cd"]
    assert lines[0].points == [[9.3, 12.3], [19.7, 12.3], [19.7, 20.7], [9.3, 20.7]]


@pytest.mark.parametrize("inverted", [False, True])
def test_a_line_is_split_only_where_its_gaps_agree_with_its_text(load, inverted):
    ink, patch = load("ink"), np.full((20, 100), 230, np.uint8)
    for at in (0, 1, 3, 4, 5, 6, 7, 8):
        patch[4:16, 5 + 10 * at : 12 + 10 * at] = 20
    mask = ink.ink_mask(255 - patch if inverted else patch)
    assert ink.split(mask, "RM 123.45") == [(5, 4, 22, 16), (35, 4, 92, 16)]
    for wrong in ("RM123.45", "RM 123 45", "123.45 RM"):
        assert ink.split(mask, wrong) is None


def test_tiles_show_false_boxes_and_missed_words_only(load, tmp_path, monkeypatch):
    mistakes, pixels = load("mistakes"), np.zeros((100, 1200, 3), np.uint8)
    shades = found, faint, missed, tiny, false, unlabelled = range(40, 220, 30)
    quads = {}
    for place, shade in enumerate(shades):
        pixels[:, 200 * place :] = shade
        (quads[shade],) = quads_of((200 * place + 100, 50, 60, 8 if shade == tiny else 30, 0))
    Image.fromarray(pixels).save(tmp_path / "a.png")
    outlines = [Outline(quads[shade]) for shade in (found, faint, missed, tiny)]
    boxes = SimpleNamespace(
        quads=np.array([quads[shade] for shade in (found, faint, false, unlabelled)]),
        scores=np.array([0.95, 0.7, 0.7, 0.7]),
    )
    monkeypatch.setattr(
        mistakes, "recognise", lambda crops: ["EXIT" * int(x.max() == unlabelled) for x in crops]
    )
    sample = make_sample(tmp_path / "a.png", outlines, apply_exif=False)
    tiles = mistakes.tiles_of(sample, lambda _: boxes)
    assert [tile.image[80, 80, 0] for tile in tiles] == [false, faint, missed]


@pytest.mark.parametrize("width", [60, 400])
def test_a_mosaic_keeps_a_tiles_word_on_its_ink_and_ignores_a_cut_one(load, width):
    mistakes, pixels = load("mistakes"), np.zeros((900, 900, 3), np.uint8)
    pixels[380:420, 450 - width // 2 : 450 + width // 2] = 255
    labels = words_of(quads_of((450, 400, width, 40, 0), (450, 450, 880, 20, 0), (30, 30, 9, 9, 0)))
    tile = mistakes.tile_round(labels.quads[0], Example(pixels, labels, labels))
    picture, words, lines = mistakes.mosaic([tile, tile])
    assert words == lines and [word.transcription for word in words] == ["text", "###"] * 2

    y, x = np.nonzero(np.asarray(picture)[160:, :, 0] > 200)
    ink = [[x.min(), y.min() + 160], [x.max() + 1, y.max() + 161]]
    np.testing.assert_allclose(
        [np.min(words[2].points, 0), np.max(words[2].points, 0)], ink, atol=1.5
    )
