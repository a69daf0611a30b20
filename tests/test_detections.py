import io
import json
import pickle
import weakref

import numpy as np
import pytest
from fakes import BARS, QUADS, BarDetector, bars, encoded, faint_bars
from PIL import Image

from tfcrpn import Detections, InputError

detect = BarDetector()


def shown(found):
    return np.asarray(Image.open(io.BytesIO(found._repr_png_())))


def test_scores_follow_their_quads_into_reading_order():
    found = detect(bars())
    np.testing.assert_array_equal(found.quads, QUADS)
    np.testing.assert_allclose(found.scores, [0.6, 0.75, 0.9])
    assert json.loads(found.to_json(image="a")) == {"image": "a", **found.to_dict()}


def rows(*boxes):
    quads = np.float32([[(x, y), (r, y), (r, b), (x, b)] for x, y, r, b in boxes]).reshape(-1, 4, 2)
    return Detections(quads, np.ones(len(quads), np.float32), 120, 80)


def shuffled_page():
    lines = rows((10, 50, 70, 62), (10, 66, 70, 78), (10, 10, 100, 22))
    words = rows(BARS[1], BARS[2], BARS[0]).with_lines(lines, [2, 0, 2])
    return words.with_texts(["b", "c", "a"], ["c", "no words", "a b"])


def test_words_lines_and_texts_stay_together_in_reading_order():
    found = shuffled_page().in_reading_order()
    np.testing.assert_array_equal(found.quads, QUADS)
    assert found.texts == ["a", "b", "c"] and found.text == "a b\nc\nno words"
    assert found.line.tolist() == [0, 0, 1] and found.line.dtype == np.int32
    plain = found.to_dict()
    assert plain["detections"][2] == {"quad": QUADS[2].tolist(), "score": 1, "line": 1, "text": "c"}
    assert plain["lines"][1] == {"quad": QUADS[2].tolist(), "score": 1, "text": "c"}


def test_the_words_of_a_vertical_line_run_down_it():
    words = rows((10, 40, 22, 52), (11, 10, 23, 22)).with_lines(rows((10, 10, 23, 52)), [0, 0])
    assert words.in_reading_order().quads[:, 0, 1].tolist() == [10, 40]


def test_a_selection_keeps_its_own_lines():
    found = shuffled_page().in_reading_order()
    assert (found[2].text, found[2].line.tolist(), found[2].texts) == ("c", [0], ["c"])
    assert found[::-1].text == found.text and found[::-1].line.tolist() == [1, 0, 0]
    assert found[found.scores > 1].to_dict()["lines"] == []


def test_without_lines_each_word_is_its_own():
    found = rows(*BARS)[1:]
    assert found.lines is found and found.line.tolist() == [0, 1]
    assert len(rows().with_lines(rows(), []).in_reading_order().lines) == 0
    with pytest.raises(ValueError, match="text=True"):
        _ = found.text
    with pytest.raises(ValueError, match="expected 2 rows of 1 lines"):
        found.with_lines(found[0], [0, -1])


def test_map_returns_the_error_of_a_lazily_opened_image_in_its_turn():
    def pictures():
        return [bars(1), Image.open(io.BytesIO(encoded(bars(), "BMP")[:-900])), bars(2)]

    before, error, after = detect.map(pictures(), errors="return")
    assert (len(before), len(after)) == (1, 2) and "truncated" in str(error)
    results = detect.map(pictures())
    assert len(next(results)) == 1
    with pytest.raises(InputError, match="truncated"):
        next(results)


def test_a_notebook_shows_the_boxes_on_the_picture(tmp_path):
    bars().save(path := tmp_path / "a.png")
    for picture in (path, path.read_bytes(), bars(), np.asarray(bars())):
        found = detect(picture)[:2]
        np.testing.assert_array_equal(shown(found), found.draw(picture))


def test_results_do_not_keep_pictures_in_memory_and_still_show():
    frame = np.array(bars())
    found, alive = detect(frame), weakref.ref(frame)
    del frame
    assert len(list(detect.map([bars()] * 8))) == 8 and alive() is None
    blank = Image.new("RGB", bars().size, "white")
    np.testing.assert_array_equal(shown(pickle.loads(pickle.dumps(found))), found.draw(blank))


def test_redaction_asks_the_detector_and_covers_more_than_was_found():
    picture = faint_bars()
    picture.paste((0, 0, 0), BARS[0])
    found = detect(picture)
    assert len(found) == 1 and 160 in found.fill(picture)
    for whole in (found, found[::-1], found.lines, found.with_texts(["a"], ["a"]).lines):
        assert np.unique(whole.redact(picture)).tolist() == [0, 255]


def test_a_selection_or_a_stored_result_refuses_to_redact_but_can_fill():
    found = detect(bars())
    for part in (found[found.scores > 0.7], pickle.loads(pickle.dumps(found)), rows(*BARS)):
        with pytest.raises(ValueError, match=r"detector\.redact"):
            part.redact(bars())
    assert len(detect(np.where(found[2].fill(bars()) == 40, 0, 255).astype(np.uint8))) == 2


def test_a_large_picture_is_not_kept_for_showing(monkeypatch):
    monkeypatch.setattr("tfcrpn.rendering.notebook.KEPT_PIXELS", 100)
    frame = np.array(bars())
    found, alive = detect(frame), weakref.ref(frame)
    np.testing.assert_array_equal(shown(found), found.draw(frame))
    del frame
    assert alive() is None


def test_redaction_refuses_another_picture():
    with pytest.raises(InputError, match="expected the 120 by 80 picture"):
        detect(bars()).redact(bars().resize((240, 160)))
