import contextlib
import shutil
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import tensorflow as tf
from PIL import Image
from serving_support import assert_same_boxes, request_for, saved, wait_until
from support import SAMPLE, write_signs

from tfcrpn import Client, Detector, InputError
from tfcrpn.cli import main
from tfcrpn.errors import UsageError
from tfcrpn.serving.versions import Status, Versions

SIGN = saved(Image.open(SAMPLE).crop((0, 0, 160, 120)), "JPEG")
TINY = """
base = "words"
imagenet = false
litert = false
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


@contextlib.contextmanager
def serving(server, export):
    # An earlier test may have left the server between two versions.
    wait_until(lambda: [x for x in server.states().values() if x != "END"] == ["AVAILABLE"])
    (before,) = (number for number, state in server.states().items() if state == "AVAILABLE")
    version = max(server.states()) + 1
    folder = export.rename(server.base / str(version))
    try:
        wait_until(lambda: server.states().get(version) == "AVAILABLE")
        yield version
    finally:
        folder.rename(export)
        wait_until(lambda: server.states()[before] == "AVAILABLE")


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


@pytest.mark.parametrize("server", ["embedded"], indirect=True)
def test_an_export_without_lines_detects_but_refuses_to_redact(server, tmp_path):
    """Release 0.3.0 wrote these two signatures, with these three outputs."""
    quads = [[[[1.0, 2.0], [9.0, 2.0], [9.0, 5.0], [1.0, 5.0]]]]
    outputs = {"quads": quads, "scores": [[0.5]], "count": [1]}
    search = tf.function(lambda images: {key: tf.constant(outputs[key]) for key in outputs})
    signatures = {
        "serving_default": search.get_concrete_function(tf.TensorSpec([None], tf.string)),
        "pixels": search.get_concrete_function(tf.TensorSpec([None, None, None, 3], tf.uint8)),
    }
    tf.saved_model.save(tf.Module(), str(tmp_path / "old"), signatures)
    with (
        serving(server, tmp_path / "old"),
        Client(server.address) as client,
        Client(server.address, threshold=0.1) as lenient,
    ):
        for found in (client(SIGN), client(Image.new("L", (9, 9)))):
            assert [found.quads.tolist()] == [found.lines.quads.tolist()] == quads
        assert server.rest("/v1/detect", SIGN)[1]["lines"] == [{"quad": quads[0][0], "score": 0.5}]
        for refused in (client.redact, lenient):
            with pytest.raises(UsageError, match="run `tfcrpn export` again"):
                refused(SIGN)
        status, reply = server.rest("/v1/detect?threshold=0.1", SIGN)
        assert status == 400 and "run `tfcrpn export` again" in reply["error"]


@pytest.mark.slow
@pytest.mark.parametrize("backbone", ["small", "vgg16", "resnet50"])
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

    with serving(server, tmp_path / "out" / "1") as version:
        outputs = server.predict([SIGN], version={"value": version})
    assert outputs["count"][0]
    assert_same_boxes(outputs, 0, Detector.load(run, threshold=0, precision="float32")(SIGN))
