import json

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from support import quads_of, random_boxes, words_of, write_signs

from tfcrpn.data.cells import cells_inside
from tfcrpn.data.labels import Example
from tfcrpn.data.lines import lines_of
from tfcrpn.data.outlines import Outline, make_sample
from tfcrpn.data.sources import open_sources
from tfcrpn.data.targets import dense_targets, make_targets, text_targets
from tfcrpn.errors import InputError
from tfcrpn.geometry.quads import box_corners
from tfcrpn.training.recipe import load_recipe


@given(st.integers(0, 2**32 - 1), st.integers(0, 6), st.floats(0, 2), st.booleans())
def test_cells_inside_are_those_that_shapely_finds(seed, count, inset, is_level):
    boxes = random_boxes(np.random.default_rng(seed), count)
    boxes[:, 4] *= not is_level
    quads = box_corners(boxes)
    found = np.zeros((count, 20, 24), bool)
    found[cells_inside(quads, np.full(count, inset), (80, 96), 4)] = True
    y, x = np.mgrid[2:80:4, 2:96:4]
    surely, maybe = (
        shapely.contains_xy(shapely.buffer(shapely.polygons(quads), -depth)[:, None, None], x, y)
        for depth in (inset + 0.01, inset - 0.01)
    )
    assert np.all(surely <= found) and np.all(found <= maybe)


@pytest.mark.parametrize("first", range(4))
def test_neighbouring_words_link_into_a_line_whichever_corner_they_start_at(first):
    boxes = (40, 20, 60, 20, 0), (110, 20, 60, 20, 0), (300, 20, 60, 20, 0), (40, 50, 60, 20, 0)
    outlines = map(Outline, np.roll(quads_of(*boxes), first, axis=1))
    lines = lines_of(make_sample(None, outlines, apply_exif=False), link=True)
    expected = quads_of((75, 20, 130, 20, 0), *boxes[2:])
    np.testing.assert_allclose(lines.quads, expected, atol=1e-3)
    assert lines.directed.all() and not lines.ignored.any()


@pytest.mark.parametrize(("recipe", "word_score"), [("words", -1), ("east-resnet50", 1)])
def test_lines_alone_teach_the_line_head_if_there_is_one(recipe, word_score):
    recipe, lines = load_recipe(recipe), words_of(quads_of((50, 30, 80, 20, 0)))
    targets = make_targets(
        Example(None, None, lines),
        (96, 128),
        recipe.architecture,
        recipe.objective,
        np.random.default_rng(0),
    )
    assert (targets["score"][7, 12], targets["score"][20, 12]) == (word_score, 0)
    assert targets.get("line_score", targets["score"])[7, 12] == 1


def test_a_lone_character_weighs_more_than_a_stretch_of_line_of_its_size():
    labels = words_of(quads_of((20, 20, 16, 16, 0), (120, 60, 200, 16, 0)))
    text = text_targets(labels, (96, 256))["text_weights"]
    assert (text[2, 2], text[7, 15], text[11, 0]) == (3, 1, 1)
    dense = dense_targets(labels, (96, 256))["weights"]
    assert dense[5, 5] > 4 * dense[15, 30]


def test_a_set_gives_the_units_that_it_has_labels_for(tmp_path):
    labels, rng = write_signs(tmp_path, 3), np.random.default_rng(0)
    as_words, as_lines = open_sources([str(labels), f"lines:{labels}"])
    assert len(as_words.draw(rng).words.quads) == len(as_words.draw(rng).lines.quads) == 2
    assert as_lines.draw(rng).words is None and len(as_lines.draw(rng).lines.quads) == 2

    line = json.dumps([{"points": quads_of((60, 60, 90, 20, 0))[0].tolist()}])
    (tmp_path / "Lines.txt").write_text("".join(f"{n}.png\t{line}\n" for n in range(3)))
    _, words, lines = open_sources([str(labels)])[0].draw(rng)
    assert (len(words.quads), len(lines.quads)) == (2, 1)
    (tmp_path / "Lines.txt").write_text(f"0.png\t{line}\n")
    with pytest.raises(InputError, match="same pictures"):
        open_sources([str(labels)])
