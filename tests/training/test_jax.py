"""TFCRPN_JAX_PYTHON names the Python of an environment that has JAX and no TensorFlow."""

import json
import os

import numpy as np
import pytest
from support import ROOT, SAMPLE, checkpoint_of, finish, start_python

from tfcrpn import Detector
from tfcrpn.model.storage import load_model
from tfcrpn.training.plan import Request, make_plan
from tfcrpn.training.validation import OnePassValidator, make_validator

PYTHON = os.environ.get("TFCRPN_JAX_PYTHON")
pytestmark = pytest.mark.skipif(not PYTHON, reason="TFCRPN_JAX_PYTHON is not set")


def on_jax(*args):
    return finish(start_python(*args, python=PYTHON, KERAS_BACKEND="jax", PYTHONPATH=str(ROOT)))[0]


def test_that_environment_has_no_tensorflow():
    assert on_jax("-c", "import importlib.util as u; print(u.find_spec('tensorflow'))") == "None\n"


def test_trains_and_validates_and_tensorflow_scores_the_weights_alike(train, signs, tmp_path):
    on_jax(
        ROOT / "scripts/train.py",
        *train[1:],
        "--init",
        "words",
        "--steps",
        4,
        "--out",
        tmp_path / "run",
    )
    progress, state = checkpoint_of(tmp_path / "run")
    assert progress.step == state["optimizer/iteration"] == 4

    description, weights = load_model(tmp_path / "run")
    plan, sources, _ = make_plan(Request([str(signs)], train[4], init="words"))
    validator = OnePassValidator(plan.recipe, make_validator(plan.recipe, sources[:1], [1]).sets)
    validator.load(weights)
    report = validator("dense", description.decoding.thresholds["dense"])
    assert report.f > 0.5 and report.f == pytest.approx(description.validation_f, abs=0.02)


@pytest.mark.slow
def test_detects_the_same_boxes():
    found = json.loads(on_jax("-m", "tfcrpn", "detect", SAMPLE, "--precision", "float32"))[
        "detections"
    ]
    np.testing.assert_allclose(
        [row["quad"] for row in found], Detector.load(precision="float32")(SAMPLE).quads, atol=0.1
    )
