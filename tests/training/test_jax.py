"""TFCRPN_JAX_PYTHON names the Python of an environment that has JAX and no TensorFlow."""

import json
import os

import numpy as np
import pytest
from support import ROOT, SAMPLE, checkpoint_of, finish, start_python

from tfcrpn import Detector
from tfcrpn.cli import main

PYTHON = os.environ.get("TFCRPN_JAX_PYTHON")
pytestmark = pytest.mark.skipif(not PYTHON, reason="TFCRPN_JAX_PYTHON is not set")


def on_jax(*args):
    return finish(start_python(*args, python=PYTHON, KERAS_BACKEND="jax", PYTHONPATH=str(ROOT)))[0]


def test_that_environment_has_no_tensorflow():
    assert on_jax("-c", "import importlib.util as u; print(u.find_spec('tensorflow'))") == "None\n"


def test_trains_and_evaluates_and_tensorflow_scores_the_weights_alike(
    train, signs, tmp_path, capsys
):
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

    evaluate = ["evaluate", "--truth", str(signs), "--model", str(tmp_path / "run"), "--json"]
    score = json.loads(on_jax("-m", "tfcrpn", *evaluate))
    assert main(evaluate) == 0
    assert score["f"] > 0.5 and json.loads(capsys.readouterr().out) == pytest.approx(
        score, abs=0.02
    )


def test_detects_the_same_boxes():
    found = json.loads(on_jax("-m", "tfcrpn", "detect", SAMPLE))["detections"]
    np.testing.assert_allclose(
        [row["quad"] for row in found], Detector.load(precision="float32")(SAMPLE).quads, atol=0.1
    )
