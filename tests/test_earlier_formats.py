"""Files in earlier formats. formats/ has their headers and array shapes, as they were written."""

import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from support import SAMPLE, write_signs

from tfcrpn import Detector, InputError
from tfcrpn.model.storage import load_model
from tfcrpn.training.checkpoints import find_checkpoint, restore
from tfcrpn.training.optimisation import build_network
from tfcrpn.training.plan import make_plan


def write(name, version, folder):
    outline = json.loads((Path(__file__).parent / f"formats/{version}/{name}.json").read_text())
    rng = np.random.default_rng(0)
    arrays = {
        key: np.asarray(rng.uniform(0.001, 0.01, shape), dtype)
        for key, (dtype, *shape) in outline["arrays"].items()
    }
    safetensors.numpy.save_file(arrays, folder / f"{name}.safetensors", outline["metadata"])
    return arrays


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    return [str(write_signs(tmp_path_factory.mktemp("signs"), 3))]


@pytest.mark.parametrize(("version", "threshold"), [(1, 0.59), (2, 0.61)])
def test_a_model_opens_whole_runs_and_can_be_fine_tuned(tmp_path, labels, version, threshold):
    arrays = write("model", version, tmp_path)
    np.testing.assert_equal(load_model(tmp_path).weights, arrays)
    detector = Detector.load(tmp_path)
    assert detector.threshold == threshold and detector(SAMPLE).width == 960
    assert make_plan("lines", labels, init=str(tmp_path))[2].keys() == arrays.keys()


@pytest.mark.parametrize(("version", "min_side"), [(1, 7), (2, 4)])
def test_a_run_resumes_with_the_recipe_that_it_began_with(tmp_path, labels, version, min_side):
    arrays = write("checkpoint", version, tmp_path)
    today, *_ = make_plan("lines", labels, init="words", schedule_changes={"minutes": 8})
    today = today.but(data=["839dbe0a611c1392"])
    plan, progress, state = find_checkpoint(tmp_path, today)
    assert progress.step == 900 and plan.recipe.objective.min_side == min_side
    assert plan.recipe.architecture.lines is None

    network = build_network(plan.recipe)
    restore(network, state)
    for name, variable in network.named_variables().items():
        np.testing.assert_array_equal(variable, arrays[name])
    with pytest.raises(InputError, match="another seed"):
        find_checkpoint(tmp_path, today.but(seed=1))
