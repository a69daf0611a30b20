import contextlib
import json
import socket
from pathlib import Path

import keras
import numpy as np
import pytest
from msgspec.structs import replace
from support import checkpoint_of, finish, start_python, wait_for_step

from tfcrpn.data.batches import Batches
from tfcrpn.model.storage import StoredModel, load_model, save_model
from tfcrpn.training.devices import OneDevice
from tfcrpn.training.optimisation import build_network
from tfcrpn.training.plan import Request, make_plan

REPLICA = Path(__file__).with_name("replica.py")


@contextlib.contextmanager
def cluster(folder, *args):
    """Two workers on loopback. Each leaves its weights in `folder`."""
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        addresses = [f"127.0.0.1:{server.getsockname()[1]}" for server in (a, b)]
    workers = []
    for index in range(2):
        config = {"cluster": {"worker": addresses}, "task": {"type": "worker", "index": index}}
        result = folder / f"worker{index}.npz"
        workers.append(start_python(REPLICA, 1, result, *args, TF_CONFIG=json.dumps(config)))
    try:
        yield workers
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()


def assert_identical(first, second):
    for name in first:
        np.testing.assert_array_equal(first[name], second[name], name)


def without_region_heads(folder):
    """The shipped model as the `few_heads` recipe has it."""
    description, weights = load_model("words")
    architecture = replace(description.architecture, corner=None, roi=None, letters=None)
    kept = {k: w for k, w in weights.items() if not k.startswith(("corner", "roi", "letter"))}
    save_model(folder, StoredModel(description.but(architecture=architecture), kept))
    return str(folder)


@pytest.mark.parametrize("heads", ["few", pytest.param("all", marks=pytest.mark.slow)])
def test_a_shared_step_is_a_single_device_step(heads, train, recipe, tmp_path, request):
    init = "words"
    if heads == "few":
        request.getfixturevalue("few_heads")
        init = without_region_heads(tmp_path)
    # SGD, because Adam would hide a gradient that is scaled wrongly.
    recipe.write_text(
        recipe.read_text()
        + 'optimizer = "sgd"\nwarmup = 0.0\nclip_norm = 1e9\n[fine_tuning]\nlearning_rate = 0.03'
    )
    train += ["--init", init, "--steps", "1", "--out"]
    finish(start_python(REPLICA, 1, tmp_path / "single.npz", *train, tmp_path / "a"))
    finish(
        start_python(
            REPLICA, 2, tmp_path / "mirrored.npz", *train, tmp_path / "b", "--strategy", "mirrored"
        )
    )
    with cluster(tmp_path, *train, tmp_path / "c", "--strategy", "multi-worker") as workers:
        for worker in workers:
            finish(worker)

    single, mirrored, chief, other = (
        dict(np.load(tmp_path / f"{name}.npz"))
        for name in ("single", "mirrored", "worker0", "worker1")
    )
    assert_identical(chief, other)
    assert_identical(*({name: pair[i] for name, pair in mirrored.items()} for i in (0, 1)))
    start = load_model(init).weights
    for name in (name for name in start if name.endswith(("kernel", "moving_mean"))):
        change = np.abs(single[name] - start[name]).max()
        for shared in (mirrored, chief):
            assert np.abs(shared[name] - single[name]).max() <= 0.02 * change + 1e-6, name
    assert len(list(tmp_path.glob("c/events.*"))) == 1


@pytest.mark.slow
@pytest.mark.usefixtures("few_heads")
def test_a_cluster_goes_on_after_a_worker_is_killed(train, tmp_path):
    run = tmp_path / "run"
    train += ["--steps", "16", "--checkpoint-seconds", "0", "--out", run]
    with cluster(tmp_path, *train) as (chief, other):
        wait_for_step(run, 2, chief)
        other.kill()
        assert chief.wait(timeout=180) != 0  # so that a scheduler restarts it
    assert 2 <= checkpoint_of(run)[0].step < 16

    with cluster(tmp_path, *train) as workers:
        assert all("Resuming" in finish(worker)[1] for worker in workers)
    assert checkpoint_of(run)[0].step == 16
    assert_identical(*(np.load(tmp_path / f"worker{index}.npz") for index in range(2)))


@pytest.mark.parametrize(("visible", "is_warned"), [("0", True), ("", False)])
def test_a_card_that_goes_unused_is_pointed_out(monkeypatch, caplog, visible, is_warned):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    monkeypatch.setattr("shutil.which", lambda program: program)
    monkeypatch.setattr("keras.distribution.list_devices", lambda: ["cpu:0"])
    assert str(OneDevice()).startswith("the CPU")
    assert (".[cuda]" in caplog.text) == is_warned


@pytest.mark.slow
def test_mixed_precision_computes_the_same_loss(signs, recipe):
    plan, sources, start = make_plan(Request([str(signs)], str(recipe), init="words"))
    recipe = plan.recipe
    batches = Batches(
        sources, plan.shares, recipe.augmentation, recipe.architecture, recipe.objective, 0
    )
    losses = []
    for mixed_precision in (False, True):
        network = build_network(recipe, mixed_precision=mixed_precision)
        network.load_named_weights(start)
        losses.append(network.train_on_batch(*batches.make(range(2)), return_dict=True)["loss"])
    assert (network.backbone.compute_dtype, keras.config.dtype_policy().name) == (
        "float16",
        "float32",
    )
    assert losses[1] == pytest.approx(losses[0], rel=0.1)
