import shutil
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from support import quads_of, shapely_iou

from tfcrpn import Detector
from tfcrpn.model.storage import Description, StoredModel, load_model
from tfcrpn.training.checkpoints import Progress
from tfcrpn.training.plan import Request, make_plan
from tfcrpn.training.selection import Selection
from tfcrpn.training.validation import (
    THRESHOLDS,
    ValidationSet,
    Validator,
    choose_threshold,
    make_validator,
)


def hill(top):
    return 0.8 - abs(THRESHOLDS - top)


@pytest.mark.parametrize("top", [0.05, 0.3, 0.75])
def test_the_threshold_is_at_the_top_of_the_curve(top):
    assert choose_threshold(hill(top), 10_000, 0.5) == pytest.approx(top)


def test_a_lucky_point_does_not_move_the_threshold():
    curve = hill(0.4)
    curve[np.isclose(THRESHOLDS, 0.7)] = 0.85
    assert choose_threshold(curve, 10_000, 0.5) == 0.4


def test_a_few_labels_move_the_threshold_only_for_a_clear_gain():
    gentle = 0.9 - 0.02 * THRESHOLDS
    assert choose_threshold(gentle, 30, 0.6) == 0.6
    assert choose_threshold(gentle, 30_000, 0.6) == 0.05


@pytest.fixture
def no_network(monkeypatch):
    for name in ("TextNetwork", "Pipeline"):
        monkeypatch.setattr(f"tfcrpn.training.validation.{name}", lambda *_, **__: None)


def finder_of(samples, right, wrong):
    """Finds the labels as words scoring `right`, a false word scoring `wrong`, and no lines."""
    labels = {sample.read().tobytes(): sample.quads for sample in samples}

    def find(pixels, threshold):
        quads = np.concatenate([labels[pixels.tobytes()], quads_of((5, 5, 8, 4, 0))])
        scores = np.float32([right, right, wrong])
        kept = {"quads": quads[scores >= threshold], "scores": scores[scores >= threshold]}
        return kept | {f"line_{name}": rows[:0] for name, rows in kept.items()}

    return find


def test_each_set_is_scored_in_its_own_unit_and_by_its_share(signs, no_network, monkeypatch):
    plan, sources, _ = make_plan(Request([str(signs), f"lines:{signs}"], mix=[3, 1]))
    find = finder_of(sources[0].validation, right=0.9, wrong=0.7)
    monkeypatch.setattr(Validator, "_finder", lambda *_: find)
    report = make_validator(plan.recipe, sources, plan.mix)("dense")
    assert 0.7 < report.threshold < 0.8
    assert (report.scores["data1"].f, report.scores["data2"].f, report.f) == (1, 0, 0.75)


def test_an_unreadable_picture_is_left_out(signs, no_network, tmp_path, caplog):
    plan, sources, _ = make_plan(Request([str(shutil.copytree(signs.parent, tmp_path / "signs"))]))
    damaged, *rest = sources[0].validation
    damaged.image.write_bytes(b"damaged")
    assert make_validator(plan.recipe, sources, plan.mix).sets[0].samples == rest
    assert f"Skipping {damaged.image}" in caplog.text


@pytest.mark.parametrize(
    ("later", "kept", "said"),
    [(0.7, 1, "Kept step 1 of 2"), (0.5, 0, "No step beat the starting model")],
)
def test_the_best_step_is_kept_and_named(signs, tmp_path, monkeypatch, later, kept, said):
    class Scripted:
        sets, asked = (), []

        def load(self, weights):
            self.f = float(weights["f"])

        def __call__(self, mode, threshold):
            self.asked.append(threshold)
            return SimpleNamespace(f=self.f, threshold=threshold or 0.33)

    monkeypatch.setattr("tfcrpn.training.selection.make_validator", lambda *_: Scripted())
    monkeypatch.setattr(Selection, "_show", lambda *_: None)
    plan, sources, _ = make_plan(Request([str(signs)], init="words", replay=0))
    selection = Selection(plan, sources, tmp_path, progress := Progress(), None)
    for progress.step, f in enumerate(curve := [0.6, later, 0.4]):
        selection.offer({"f": np.array(f)})

    shipped = load_model("words").description.decoding.thresholds["dense"]
    description, weights = load_model(tmp_path)
    assert Scripted.asked == [shipped, None, None]
    assert weights["f"] == pytest.approx(curve[kept])
    assert description.decoding.thresholds["dense"] == (shipped, 0.33)[kept]
    assert (
        said in selection.summary()
        and f"0.600 before, and {curve[kept]:.3f} now" in selection.summary()
    )


def test_validation_finds_what_the_detector_finds_in_fine_print_and_large_text(signs):
    plan, _, start = make_plan(Request([str(signs)], init="words", replay=0))
    page = np.full((1700, 2400, 3), 255, np.uint8)  # searched at under its size, and then closer
    cv2.putText(page, "OPEN", (100, 900), cv2.FONT_HERSHEY_SIMPLEX, 22, (0, 0, 0), 50)
    for y in range(1400, 1500, 20):
        cv2.putText(page, "fine print in a corner", (1900, y), cv2.FONT_HERSHEY_SIMPLEX, 0.35, 0)
    sample = SimpleNamespace(read=lambda: page, quads=quads_of(), ignored=np.zeros(0, bool))
    validator = Validator(plan.recipe, [ValidationSet("page", [sample], "words", 1)])
    validator.load(start)
    (found,) = validator("dense", 0.5).found["page"]

    description = Description(plan.recipe.architecture, plan.recipe.decoding)
    expected = Detector(StoredModel(description, start), threshold=0.5)(page)
    assert len(found.quads) == len(expected) > 5
    assert shapely_iou(found.quads, expected.quads).max(axis=1).min() > 0.99
