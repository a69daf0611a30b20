import io
import json
import pickle
import weakref

import numpy as np
import pytest
from fakes import QUADS, BarDetector, bars, encoded
from PIL import Image

from tfcrpn import InputError

detect = BarDetector()


def shown(found):
    return np.asarray(Image.open(io.BytesIO(found._repr_png_())))


def test_scores_follow_their_quads_into_reading_order():
    found = detect(bars())
    np.testing.assert_array_equal(found.quads, QUADS)
    np.testing.assert_allclose(found.scores, [0.6, 0.75, 0.9])
    assert json.loads(found.to_json(image="a")) == {"image": "a", **found.to_dict()}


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


def test_redaction_refuses_another_picture():
    with pytest.raises(InputError, match="expected the 120 by 80 picture"):
        detect(bars()).redact(bars().resize((240, 160)))
