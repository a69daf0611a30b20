"""What a run trains on, and which requests resume it. No network is built."""

import shutil

import numpy as np
import pytest
from support import write_signs

from tfcrpn.data.batches import Batches
from tfcrpn.data.samples import is_validation
from tfcrpn.errors import InputError, UsageError
from tfcrpn.model.storage import write_arrays
from tfcrpn.training import recipe as recipes
from tfcrpn.training.checkpoints import CHECKPOINT_FILE, Header, Progress
from tfcrpn.training.plan import Request, make_plan
from tfcrpn.training.resuming import open_run


def begin(request, folder):
    plan = open_run(request, folder).plan
    write_arrays(folder / CHECKPOINT_FILE, Header(plan, Progress(1)), {})
    return plan


def batches_of(plan, sources):
    how = plan.recipe.augmentation, plan.recipe.architecture, plan.recipe.objective
    return Batches(sources, plan.shares, *how, 0)


def test_other_heads_can_start_on_a_models_backbone(signs, recipe):
    recipe.write_text('base = "east-resnet50"\nbackbone_from = "words"')
    plan, _, start = make_plan(Request([str(signs)], str(recipe), backbone="small"))
    assert {name.split("/")[0] for name in start} == {"backbone"} and not plan.replay
    with pytest.raises(UsageError, match="is small, not resnet50"):
        make_plan(Request([str(signs)], str(recipe)))


def test_a_run_outlives_a_change_to_the_shipped_recipe(signs, recipe, tmp_path, monkeypatch):
    request = Request([str(signs)], str(recipe), steps=9)
    begun = begin(request, tmp_path)
    retuned = tmp_path / "words.toml"
    retuned.write_text(recipes.RECIPES["words"].read_text().replace('"adam"', '"sgd"'))
    monkeypatch.setitem(recipes.RECIPES, "words", retuned)
    monkeypatch.setattr("tfcrpn.training.plan.LEAST_VALIDATION", 0)
    assert make_plan(request).plan.recipe.schedule.optimizer == "sgd"

    plan, (source,), _ = open_run(request, tmp_path)
    assert plan == begun and len(source.validation) == 6


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("crop = 96", "crop = 128", "augmentation.crop"),
        ("crop = 96", "", "augmentation.crop"),
        ("crop = 96", "crop = 96\nany_angle = 0.9", "augmentation.any_angle"),
        (
            "imagenet = false",
            "imagenet = false\narchitecture.letters = false",
            "architecture.letters",
        ),
        ('"words"', '"lines"', "recipe"),
    ],
)
def test_any_change_to_the_users_own_recipe_is_refused(signs, recipe, tmp_path, old, new, named):
    request = Request([str(signs)], str(recipe))
    begin(request, tmp_path)
    recipe.write_text(recipe.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"another {named};"):
        open_run(request, tmp_path)


def test_options_are_compared_by_their_effect(signs, tmp_path):
    request = Request([str(signs), f"lines:{signs}"], mix=[1, 3], minutes=2)
    begun = begin(request, tmp_path)
    alike = request._replace(mix=[25, 75], batch=begun.recipe.schedule.batch, replay=0)
    assert open_run(alike, tmp_path).plan == begun
    other = str(write_signs(tmp_path / "other", 20, seed=1))
    for change, named in [
        ({"mix": None}, "mix"),
        ({"minutes": None}, "schedule.minutes"),
        ({"replay": 0.1}, "replay"),
        ({"data": [str(signs), other]}, "data"),
    ]:
        with pytest.raises(InputError, match=f"another {named};"):
            open_run(request._replace(**change), tmp_path)


@pytest.mark.parametrize(("count", "held_out"), [(2, 0), (30, 10), (90, 20), (400, None)])
def test_a_small_set_holds_out_more_than_its_tenth(tmp_path, count, held_out):
    (source,) = make_plan(Request([str(write_signs(tmp_path, count, side=32))])).sources
    training, validation = ({x.name for x in part} for part in (source.training, source.validation))
    tenth = set(filter(is_validation, training | validation))
    assert len(training | validation) == len(training) + len(validation) == count
    assert tenth <= validation and len(validation) == (held_out or len(tenth))


def test_a_shipped_model_replays_words_and_lines_without_fonts(signs, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr("PIL.ImageFont.truetype", None)
    plan, sources, _ = make_plan(Request([str(signs)], init="words"))
    assert plan.shares == pytest.approx([0.7, 0.3])
    assert sources[1].size > 90 and len(sources[1].lines) == sources[1].size
    _, targets = batches_of(plan, sources[1:] * 2).make(range(4))
    assert targets["score"].max() == 1


def test_replay_is_only_for_shipped_models_and_can_be_set(signs):
    def shares(*more, **options):
        return make_plan(Request([str(signs), *more], **options)).plan.shares

    assert shares() == shares(init="words", replay=0) == [1]
    assert shares(replay=0.5) == [0.5, 0.5]
    assert len(shares("synth:words", init="words")) == 2
    with pytest.raises(UsageError, match="--replay"):
        shares(replay=1)


def test_unreadable_pictures_are_skipped_until_none_is_left(signs, recipe, tmp_path, caplog):
    folder = shutil.copytree(signs.parent, tmp_path / "signs")
    plan, sources, _ = make_plan(Request([str(folder)], str(recipe)))
    files = [sample.image for sample in sources[0].training]
    for file in files[::2]:
        file.write_bytes(b"damaged")
    images, _ = batches_of(plan, sources).make(range(30))
    assert len(np.unique(images, axis=0)) == 30
    assert caplog.text.count(f"Skipping {files[0]}") == 1

    for file in files:
        file.write_bytes(b"damaged")
    with pytest.raises(InputError, match="in a row could not be read"):
        batches_of(plan, sources).make(range(1))


def test_a_failed_download_names_the_repository(monkeypatch):
    from tfcrpn.model.backbones import Backbone

    def fail(repository, file, revision):
        raise OSError(f"no {revision}")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", fail)
    with pytest.raises(
        InputError, match=r"timm/mobilenetv4\S+ on Hugging Face \(no [0-9a-f]{40}\)"
    ):
        Backbone("small", norm=True).load_imagenet_weights()
