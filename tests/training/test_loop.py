import errno
import os
import time
from unittest.mock import Mock

import numpy as np
import pytest
from support import checkpoint_of, finish, start_tfcrpn, wait_for_step
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tfcrpn import Detector
from tfcrpn.cli import main
from tfcrpn.data.batches import Batches
from tfcrpn.data.formats import read_dataset
from tfcrpn.data.samples import split
from tfcrpn.evaluation import evaluate
from tfcrpn.model.storage import load_model
from tfcrpn.training.devices import OneDevice
from tfcrpn.training.plan import LEAST_VALIDATION
from tfcrpn.training.selection import Selection


@pytest.mark.usefixtures("few_heads")
def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(train, tmp_path):
    train += ["--steps", "24", "--checkpoint-seconds", "0", "--out"]
    process = start_tfcrpn(*train, tmp_path / "killed")
    wait_for_step(tmp_path / "killed", 3, process)
    process.kill()
    process.communicate(timeout=30)  # returns only once the batch workers have gone too
    assert checkpoint_of(tmp_path / "killed")[0].step < 24

    assert "Resuming" in finish(start_tfcrpn(*train, tmp_path / "killed"))[1]
    finish(start_tfcrpn(*train, tmp_path / "unbroken"))
    (progress, resumed), (_, unbroken) = (
        checkpoint_of(tmp_path / n) for n in ("killed", "unbroken")
    )
    assert progress.step == 24 and any("velocity" in name for name in resumed)
    for name, value in unbroken.items():
        np.testing.assert_allclose(resumed[name], value, atol=1e-6, err_msg=name)


def test_fine_tuning_leaves_a_model_curves_and_pictures(
    train, recipe, signs, tmp_path, capsys, caplog
):
    run = tmp_path / "my run"
    recipe.write_text(
        recipe.read_text().replace("litert = false", "").replace("pictures = 2", "pictures = 9")
    )
    train += ["--init", "words", "--out", str(run)]
    assert main([*train, "--steps", "6"]) == 0

    events = EventAccumulator(str(run)).Reload()
    assert {
        *(f"loss/{name}" for name in ("loss", "corner", "score", "iou", "roi_class")),
        *(f"pace/{name}" for name in ("learning_rate", "images_a_second")),
        *(f"validation/data1/dense/{x}" for x in ("precision", "recall", "f", "proposal_recall")),
    } <= set(events.Tags()["scalars"])
    assert {"corners/0", "score_map/0", "detections_and_truth/0"} <= set(events.Tags()["images"])
    curve = events.Scalars("validation/f")
    assert [point.step for point in curve] == [0, 3, 6]

    description = load_model(run).description
    assert description.validation_f == pytest.approx(max(point.value for point in curve))
    assert description.decoding.thresholds.keys() == {"corner", "dense", "fused"}
    for said in (
        "Training on the CPU",
        f"{curve[0].value:.3f} before, and {description.validation_f:.3f} now, on 6 pictures",
        f"--model '{run}'",
    ):
        assert said in caplog.text

    detector, held_out = Detector.load(run), split(read_dataset(signs), LEAST_VALIDATION)[1]
    score = evaluate(held_out, [detector(sample.read()).quads for sample in held_out])
    assert score.f > 0.5 and score.f >= description.validation_f - 0.005
    assert detector.engine.name.startswith("LiteRT")

    files = {file: file.read_bytes() for file in run.iterdir()}
    assert main([*train, "--steps", "7", "--seed", "1"]) == 1
    assert "another schedule.steps, seed" in capsys.readouterr().err
    assert main([*train, "--steps", "6"]) == 0
    assert {file: file.read_bytes() for file in run.iterdir()} == files


@pytest.mark.usefixtures("few_heads")
def test_a_run_that_is_stopped_after_its_last_step_still_finishes(
    train, unvalidated, tmp_path, monkeypatch, caplog
):
    outcomes = Mock(side_effect=[KeyboardInterrupt, None])
    monkeypatch.setattr(Selection, "finish", outcomes)
    monkeypatch.setattr(OneDevice, "compile_step", lambda *_: lambda _: {"loss": 1.0})
    train += ["--steps", "2", "--out", str(tmp_path / "run")]
    assert [main(train) for _ in range(3)] == [130, 0, 0]
    assert outcomes.call_count == 2 and "Kept step 2 of 2" in caplog.text


@pytest.mark.usefixtures("few_heads")
def test_a_slow_first_step_is_not_taken_from_the_budget(train, unvalidated, tmp_path, monkeypatch):
    delays = iter([1.0])

    def step(_):
        time.sleep(next(delays, 0))
        return {"loss": 1.0}

    monkeypatch.setattr(OneDevice, "compile_step", lambda *_: step)
    assert main([*train, "--minutes", "0.005", "--out", str(tmp_path / "run")]) == 0
    assert checkpoint_of(tmp_path / "run")[0].step > 1


def test_a_folder_with_only_a_model_is_not_trained_into(train, tmp_path, capsys):
    (tmp_path / "model.safetensors").write_text("precious")
    assert main([*train, "--out", str(tmp_path)]) == 1
    assert "already holds a model" in capsys.readouterr().err


@pytest.mark.usefixtures("few_heads")
def test_a_folder_in_use_is_not_trained_into(train, tmp_path, capsys):
    train += ["--out", str(tmp_path / "run")]
    process = start_tfcrpn(*train)
    try:
        wait_for_step(tmp_path / "run", 0, process)
        assert main(train) == 1
    finally:
        process.kill()
        process.communicate()
    assert "being trained" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("fault", "message"), [("nan", "diverged at step 4"), ("disk", "No space")]
)
@pytest.mark.usefixtures("few_heads")
def test_a_fault_leaves_the_last_good_checkpoint(
    train, tmp_path, monkeypatch, capsys, fault, message
):
    def fail(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def stream(self, requests, workers):
        for step, request in enumerate(requests):
            images, targets = self.make(request)
            if step == 3 and fault == "nan":
                targets["angles"] *= np.nan
            if step == 3 and fault == "disk":
                monkeypatch.setattr(os, "fsync", fail)
            yield images, targets

    monkeypatch.setattr(Batches, "stream", stream)
    assert main([*train, "--out", str(tmp_path / "run"), "--checkpoint-seconds", "0"]) == 1
    assert message in capsys.readouterr().err
    progress, state = checkpoint_of(tmp_path / "run")
    assert progress.step == 3 and all(np.isfinite(value).all() for value in state.values())
    assert not list(tmp_path.glob("run/*.partial"))


@pytest.mark.parametrize(("faulty", "status"), [({1, 3}, 0), ({1, 2}, 1)])
@pytest.mark.usefixtures("few_heads")
def test_a_gpu_skips_a_lone_step_that_is_not_finite(
    train, unvalidated, tmp_path, monkeypatch, faulty, status
):
    def stream(self, requests, workers):
        for step, request in enumerate(requests):
            images, targets = self.make(request)
            targets["angles"] *= np.nan if step in faulty else 1
            yield images, targets

    monkeypatch.setattr(Batches, "stream", stream)
    monkeypatch.setattr(OneDevice, "__init__", lambda self: setattr(self, "has_gpu", True))
    monkeypatch.setattr("tfcrpn.training.loop.MOST_FAULTS", 1)
    monkeypatch.setenv("TF_ENABLE_ONEDNN_OPTS", "1")  # restored afterwards, as --batch 1 changes it
    assert main([*train, "--steps", "6", "--batch", "1", "--out", str(tmp_path / "run")]) == status
    _, state = checkpoint_of(tmp_path / "run")
    assert all(np.isfinite(value).all() for value in state.values())


@pytest.mark.slow
@pytest.mark.parametrize("batch", [1, 2])
def test_no_convolution_takes_the_reference_kernel_without_avx512(train, tmp_path, batch):
    options = ["--steps", 1, "--batch", batch, "--out", tmp_path / "run"]
    process = start_tfcrpn(*train, *options, ONEDNN_VERBOSE="1", ONEDNN_MAX_CPU_ISA="AVX2")
    kernels, log = finish(process)
    assert "validation F" in log
    assert "convolution,ref:any,forward" not in kernels
