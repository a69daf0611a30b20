import shutil
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import tensorflow as tf
from PIL import Image
from serving_support import assert_same_boxes, request_for, saved, wait_until
from support import SAMPLE, write_signs

from tfcrpn import Detector, InputError
from tfcrpn.cli import main
from tfcrpn.serving.versions import Status, Versions

SIGN = saved(Image.open(SAMPLE).crop((0, 0, 160, 120)), "JPEG")
TINY = """
base = "words"
imagenet = false
augmentation.crop = 64
decoding = { min_pixels = 1, proposals = "dense", dense.threshold = 0 }
schedule = { batch = 2, validations = 1 }
"""
WIDE = "architecture.roi.units = 2048"  # a layer too large to be traced as a constant


def write_version(folder):
    module = tf.Module()
    tf.saved_model.save(module, str(folder), tf.function(lambda x: -x, [tf.TensorSpec([])]))


def states(versions):
    versions.refresh()
    return {number: Status.State.Name(status.state) for number, status in versions.statuses.items()}


def test_follows_the_highest_version_and_frees_the_others(tmp_path):
    versions = Versions(tmp_path / "base")
    assert states(versions) == {}
    for name in ("2", "010", "latest"):
        write_version(versions.base / name)
    assert states(versions) == {10: "AVAILABLE"}
    first = weakref.ref(versions.current)
    shutil.rmtree(versions.base / "010")
    assert states(versions) == {10: "END", 2: "AVAILABLE"} and first() is None
    versions.base.rename(tmp_path / "away")
    assert states(versions)[2] == "AVAILABLE"
    versions.base.mkdir()
    assert states(versions)[2] == "END" and versions.current is None


def test_a_broken_version_is_retried_while_the_old_one_serves(tmp_path):
    versions = Versions(tmp_path, retries=1)
    write_version(tmp_path / "1")
    versions.refresh()
    (tmp_path / "2").mkdir()
    assert [states(versions)[2] for _ in range(3)] == ["LOADING", "END", "END"]
    assert "does not exist" in versions.statuses[2].status.error_message
    (tmp_path / "3").mkdir()
    assert states(versions)[3] == "LOADING" and versions.current.version == 1
    write_version(tmp_path / "3")
    assert states(versions) == {1: "END", 2: "END", 3: "AVAILABLE"}


def test_a_broken_version_at_the_start_is_an_error(tmp_path):
    write_version(tmp_path / "1")
    (tmp_path / "2").mkdir()
    with pytest.raises(InputError, match="2: cannot be served"):
        Versions(tmp_path).refresh()


def test_no_request_is_dropped_by_a_broken_version_or_a_new_one(server, exported):
    old, done = max(server.states()), threading.Event()

    def call_until_done():
        versions = set()
        while old + 2 not in versions and not done.wait(0.05):
            versions.add(server.stub.Predict(request_for([SIGN])).model_spec.version.value)
        return versions

    with ThreadPoolExecutor() as pool:
        calls = pool.submit(call_until_done)
        try:
            (server.base / str(old + 1)).mkdir()
            wait_until(lambda: server.states().get(old + 1) == "END")
            shutil.copytree(exported, server.base / "new").rename(server.base / str(old + 2))
            assert len(calls.result(240)) == 2
        finally:
            done.set()


@pytest.mark.parametrize(
    "backbone", ["small", *(pytest.param(b, marks=pytest.mark.slow) for b in ("vgg16", "resnet50"))]
)
def test_a_backbone_goes_from_training_to_a_grpc_call(server, tmp_path, capsys, backbone):
    labels, run = write_signs(tmp_path / "signs", 4), str(tmp_path / "run")
    (tmp_path / "tiny.toml").write_text(TINY if backbone == "small" else TINY + WIDE)
    train = [
        "train",
        "--data",
        str(labels),
        "--recipe",
        str(tmp_path / "tiny.toml"),
        "--steps",
        "1",
    ]
    assert main([*train, "--backbone", backbone, "--workers", "1", "--out", run]) == 0
    export = ["export", "--model", run, "--threshold", "0", "--precision", "float32"]
    assert main([*export, "--out", str(tmp_path / "out")]) == 0

    (before,) = (number for number, state in server.states().items() if state == "AVAILABLE")
    version = max(server.states()) + 1
    folder = (tmp_path / "out" / "1").rename(server.base / str(version))
    try:
        wait_until(lambda: server.states().get(version) == "AVAILABLE")
        outputs = server.predict([SIGN], version={"value": version})
    finally:
        folder.rename(tmp_path / "withdrawn")
        wait_until(lambda: server.states()[before] == "AVAILABLE")
    assert outputs["count"][0]
    assert_same_boxes(outputs, 0, Detector.load(run, threshold=0, precision="float32")(SIGN))
