import tempfile

import numpy as np
import pytest
from support import quads_of, words_of, write_signs

from tfcrpn.data.batches import Batches
from tfcrpn.data.labels import Example
from tfcrpn.data.samples import is_validation
from tfcrpn.data.sources import open_sources
from tfcrpn.data.targets import MOST_TRUTHS, make_targets
from tfcrpn.errors import InputError
from tfcrpn.training.recipe import load_recipe

WORDS = load_recipe("words")


def batches_of(names, shares, recipe=WORDS):
    return Batches(
        open_sources(names), shares, recipe.augmentation, recipe.architecture, recipe.objective, 0
    )


def test_examples_depend_only_on_their_number(tmp_path):
    batches = batches_of([str(write_signs(tmp_path, 6)), "synth:words"], (0.5, 0.5))
    images, targets = batches.make(range(8))
    parts = list(batches.stream([range(3), range(3, 8)], workers=2))
    np.testing.assert_array_equal(np.concatenate([part[0] for part in parts]), images)
    for name, whole in targets.items():
        np.testing.assert_array_equal(np.concatenate([part[1][name] for part in parts]), whole)
    assert len(np.unique(images, axis=0)) == 8


def test_batches_leave_no_files_behind(tmp_path, monkeypatch):
    batches = batches_of([str(write_signs(tmp_path / "signs", 3))], (1,))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    stream = batches.stream((range(i, i + 1) for i in range(50)), workers=1)
    for _ in range(20):
        images, _ = next(stream)
    assert len(list(tmp_path.glob("tfcrpn-*/*"))) <= 4  # those made ahead
    stream.close()
    assert not list(tmp_path.glob("tfcrpn-*"))
    np.testing.assert_array_equal(images, batches.make(range(19, 20))[0])


def test_validation_pictures_are_never_read_for_training(tmp_path):
    batches = batches_of([str(write_signs(tmp_path, 30)), "synth:words"], (0.5, 0.5))
    held_out = [file for file in tmp_path.glob("*.png") if is_validation(file.name)]
    for file in held_out:
        file.unlink()
    assert held_out and len(batches.make(range(120))[0]) == 120


def test_sources_are_mixed_by_their_shares(tmp_path):
    names = [str(write_signs(tmp_path / f"{side}", 3, side)) for side in (128, 160)]
    batches = batches_of(names, (0.8, 0.2), load_recipe("east-resnet50"))
    drawn = []
    for source in batches.sources:
        source.draw = lambda rng, s=source, draw=source.draw: drawn.append(s.name) or draw(rng)
    batches.make(range(60))
    assert drawn.count(names[0]) == pytest.approx(48, abs=8)


def test_a_set_without_text_is_refused(tmp_path):
    labels = write_signs(tmp_path, 1)
    labels.write_text("0.png\t[]\n")
    with pytest.raises(InputError, match="nothing to learn"):
        open_sources([str(labels)])


def targets_of(words):
    return make_targets(
        Example(None, words, words),
        (320, 320),
        WORDS.architecture,
        WORDS.objective,
        np.random.default_rng(0),
    )


@pytest.mark.parametrize(("height", "ignored"), [(30, True), (3, False)])
def test_ignored_and_tiny_words_are_neither_text_nor_background(height, ignored):
    targets = targets_of(words_of(quads_of((100, 102, 80, height, 0)), ignored))
    assert (targets["score"].max(), targets["score"][25, 25]) == (0, -1)
    assert not targets["corner_heat"].any() and not targets["corner_mask"][12, 12].any()


def test_no_roi_is_drawn_where_words_would_go_unlisted():
    rows = [(8 + 16 * (i % 20), 6 + 12 * (i // 20), 12, 10, 0) for i in range(MOST_TRUTHS + 1)]
    assert targets_of(words_of(quads_of(*rows[:-1])))["roi_lots"].all()
    assert not targets_of(words_of(quads_of(*rows)))["roi_lots"].any()
