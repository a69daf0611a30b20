import json

import pytest
from support import ROOT, write_signs

from tfcrpn.cli import main
from tfcrpn.errors import InputError
from tfcrpn.model.storage import load_model
from tfcrpn.training.plan import Request, make_plan
from tfcrpn.training.recipe import load_recipe


def test_the_crpn_schedule_is_the_papers(signs):
    schedule = load_recipe("crpn-vgg16").schedule
    rates = [schedule.rate_at(schedule.progress(step, 0)) for step in (0, 59_999, 60_000, 99_999)]
    assert rates == pytest.approx([1e-3, 1e-3, 1e-4, 1e-4])


def test_fine_tuning_is_shorter_and_gentler_unless_told_otherwise(signs):
    fresh, tuned, told = (
        make_plan(Request([str(signs)], init=init, steps=steps)).plan.recipe.schedule
        for init, steps in ((None, None), ("words", None), ("words", 7))
    )
    assert tuned.steps < fresh.steps and tuned.learning_rate < fresh.learning_rate
    assert told == tuned.but(steps=7)


def test_fine_tuning_keeps_the_orientation_classifier_that_was_trained(signs, tmp_path):
    (tmp_path / "other.toml").write_text('base = "words"\narchitecture.letters.channels = [8]')
    plan, _, _ = make_plan(Request([str(signs)], str(tmp_path / "other.toml"), init="words"))
    assert plan.recipe.architecture == load_model("words").description.architecture


def test_the_papers_comparisons_differ_only_in_what_they_compare():
    recipes = {file.stem: load_recipe(str(file)) for file in ROOT.glob("benchmarks/papers/*.toml")}
    east, crpn = recipes["east-sbrce"], recipes["crpn-resnet50"]
    for loss in ("cbce", "ohem", "focal"):
        assert recipes[f"east-{loss}"] == east.but(objective=east.objective.but(score_loss=loss))
    single = crpn.architecture.but(roi=crpn.architecture.roi.but(dual=False))
    assert recipes["crpn-single-roi"] == crpn.but(architecture=single) != crpn


def test_minutes_replace_steps_as_the_budget():
    schedule = load_recipe("words").schedule.but(minutes=10, warmup=0.1, decay_from=0.5)
    rates = [schedule.rate_at(schedule.progress(10**9, seconds)) for seconds in (30, 200, 450, 600)]
    assert [rate / schedule.learning_rate for rate in rates] == pytest.approx([0.51, 1, 0.5, 0])


def test_a_file_changes_only_what_it_names(tmp_path):
    file = tmp_path / "dense.toml"
    file.write_text(
        '\ufeffbase = "words"\r\narchitecture.corner = false\r\ndecoding.proposals = "dense"'
    )
    recipe = load_recipe(str(file))
    assert recipe.architecture.modes == ("dense",)
    assert recipe.schedule == load_recipe("words").schedule


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("schedule.stepz = 3", "unknown field `stepz`"),
        ("schedule.batch = 0", r"\$.schedule.batch"),
        ("architecture.dense = false", "cannot make dense proposals"),
        ("architecture.neck_channels = [96, 64]", "stride 4"),
        ("[schedule", "mine.toml: Expected"),
    ],
)
def test_a_mistake_in_a_file_is_named(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(f'base = "words"\n{text}')
    with pytest.raises(InputError, match=cause):
        load_recipe(str(tmp_path / "mine.toml"))


@pytest.mark.parametrize("backbone", ["vgg16", "resnet50", "small"])
def test_any_backbone_goes_with_a_recipe(signs, backbone):
    plan, _, _ = make_plan(Request([str(signs)], "east-resnet50", backbone=backbone))
    assert plan.recipe.architecture.backbone == backbone


OVERFIT = """
base = "{name}"
augmentation = {{ short_side = [128, 128], scale = [1, 1], aimed = 0 {crop} }}
decoding = {{ short_side = 128 }}
schedule = {{ {schedule} }}
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "crop", "schedule"),
    [
        ("east-resnet50", ", crop = 128", "steps = 150, batch = 3"),
        ("crpn-resnet50", "", "steps = 300, drops = [0.8]"),
        ("crpn-vgg16", "", "steps = 300, drops = [0.8]"),
    ],
)
def test_a_paper_recipe_overfits_a_few_pictures(
    tmp_path, capsys, monkeypatch, name, crop, schedule
):
    """The recipe at full width from ImageNet weights, with only its sizes and length changed."""
    labels, recipe, run = write_signs(tmp_path, 4), tmp_path / "recipe.toml", str(tmp_path / "run")
    monkeypatch.setattr("tfcrpn.data.sources.split", lambda samples, *_: (samples, []))
    labels = str(labels)
    recipe.write_text(OVERFIT.format(name=name, crop=crop, schedule=schedule + ", validations = 1"))
    train = ["train", "--data", labels, "--recipe", str(recipe), "--checkpoint-seconds", "9999"]
    assert main([*train, "--out", run]) == 0
    assert main(["evaluate", "--truth", labels, "--model", run, "--json"]) == 0
    score = json.loads(capsys.readouterr().out)
    assert score["recall"] == 1 and score["precision"] >= 0.85
