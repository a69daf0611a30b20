"""Files as release 0.1.0 wrote them. format1/ has a real run's headers and array shapes."""

import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from support import SAMPLE, write_signs

from tfcrpn import Detector, InputError
from tfcrpn.storage import load_model
from tfcrpn.training.checkpoints import find_checkpoint, restore
from tfcrpn.training.optimisation import build_network
from tfcrpn.training.plan import make_plan


def write(name, folder):
    outline = json.loads((Path(__file__).parent / "format1" / f"{name}.json").read_text())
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


def test_a_model_opens_whole_runs_and_can_be_fine_tuned(tmp_path, labels):
    arrays = write("model", tmp_path)
    np.testing.assert_equal(load_model(tmp_path).weights, arrays)
    detector = Detector.load(tmp_path)
    assert detector.threshold == 0.59 and detector(SAMPLE).width == 960
    assert make_plan("lines", labels, init=str(tmp_path))[2].keys() == arrays.keys()


def test_a_run_resumes_with_the_recipe_that_it_began_with(tmp_path, labels):
    arrays = write("checkpoint", tmp_path)
    today, *_ = make_plan("lines", labels, init="words", schedule_changes={"minutes": 8})
    today = today.but(data=["839dbe0a611c1392"])
    plan, progress, state = find_checkpoint(tmp_path, today)
    assert progress.step == 900 and plan.recipe.objective.min_side == 7

    network = build_network(plan.recipe)
    restore(network, state)
    for name, variable in network.named_variables().items():
        np.testing.assert_array_equal(variable, arrays[name])
    with pytest.raises(InputError, match="another seed"):
        find_checkpoint(tmp_path, today.but(seed=1))
