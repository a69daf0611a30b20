import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from serving_support import assert_same_boxes, request_for, saved
from support import SAMPLE, finish, start_python
from tensorflow.core.protobuf.config_pb2 import CallableOptions
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from tfcrpn import Detector
from tfcrpn.cli import main
from tfcrpn.ops import native
from tfcrpn.serving import DETECT, REGIONS, THRESHOLD
from tfcrpn.serving import export as exporting
from tfcrpn.serving.errors import RequestError
from tfcrpn.serving.model import Model

# An environment with the official server's TensorFlow, to check that it too runs the export.
PYTHON = os.environ.get("TFCRPN_LOADER_PYTHON", sys.executable)
IN_A_SESSION = """
import json, sys, tensorflow.compat.v1 as tf
export, picture, feed, fetch = sys.argv[1:]
with tf.Session(graph=tf.Graph()) as session:
    tf.saved_model.load(session, ["serve"], export)
    print(json.dumps(session.run(fetch, {feed: [open(picture, "rb").read()]}).tolist()))
assert "tfcrpn" not in sys.modules
"""


def graph_of(folder):
    (graph,) = SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs
    return graph


def special_ops(folder):
    """What the official server could not run."""
    graph = graph_of(folder).graph_def
    nodes = [*graph.node, *(node for each in graph.library.function for node in each.node_def)]
    for each in [*nodes, *graph.library.function]:
        assert "_XlaMustCompile" not in each.attr or not each.attr["_XlaMustCompile"].b
    return {node.op for node in nodes if any(w in node.op for w in ("Tfcrpn", "PyFunc", "Xla"))}


def test_it_holds_only_stock_ops(exported):
    assert special_ops(exported) == set()


def test_words_come_strongest_first(exported):
    signature = tf.saved_model.load(exported).signatures["serving_default"]
    (scores,) = signature(images=tf.constant([SAMPLE.read_bytes()]))["scores"].numpy().tolist()
    assert len(set(scores)) > 5 and scores == sorted(scores, reverse=True)


def test_all_signatures_share_one_copy_of_the_network(exported):
    graph = graph_of(exported)
    assert set(graph.signature_def) >= {*DETECT, *THRESHOLD, *REGIONS}
    nodes = [node for each in graph.graph_def.library.function for node in each.node_def]
    constants = [node.attr["value"].tensor.tensor_content for node in nodes if node.op == "Const"]
    assert sum(map(len, constants)) < 1.5 * sum(map(len, set(constants)))


@pytest.mark.parametrize(
    ("loader", "onednn"),
    [(["-c", IN_A_SESSION], "1"), ([Path(__file__).with_name("c_loader.py")], "0")],
    ids=["session", "c, without oneDNN"],
)
def test_a_loader_runs_it_without_tfcrpn(exported, found, loader, onednn):
    signature = graph_of(exported).signature_def["serving_default"]
    names = signature.inputs["images"].name, signature.outputs["quads"].name
    out, _ = finish(
        start_python(*loader, exported, SAMPLE, *names, python=PYTHON, TF_ENABLE_ONEDNN_OPTS=onednn)
    )
    quads = np.reshape(json.loads(out), (-1, 4, 2))
    distances = np.abs(found.quads[:, None] - quads).max((2, 3))
    assert len(quads) == len(found) and distances.min(axis=1).max() <= 0.1


@pytest.mark.parametrize(
    "options",
    [
        pytest.param(["--proposals", "corner"], marks=pytest.mark.slow),
        ["--proposals", "dense", "--threshold", "0.7", "--scale", "0.75", "--max-pixels", "999999"],
        pytest.param(
            ["--proposals", "fused", "--native-ops"],
            marks=pytest.mark.skipif(bool(native.obstacle()), reason="no native ops"),
        ),
    ],
    ids=lambda options: options[1],
)
def test_the_command_writes_the_next_version_with_its_options(tmp_path, capsys, options):
    for name in ("007", "notes"):
        (tmp_path / name).mkdir()
    assert main(["export", "--out", str(tmp_path), *options]) == 0
    folder = tmp_path / "8"
    assert capsys.readouterr().out == f"{folder}\n"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["007", "8", "notes"]
    assert folder.stat().st_mode == (tmp_path / "007").stat().st_mode
    assert (folder / "assets.extra/tf_serving_warmup_requests").stat().st_size
    assert bool(special_ops(folder)) == ("--native-ops" in options)

    changes = {"threshold": 0.7, "scale": 0.75} if "--scale" in options else {}
    detector = Detector.load(proposals=options[1], precision="float32", **changes)
    files = [saved(Image.open(SAMPLE).crop((0, 0, 400, 240)), "PNG"), SAMPLE.read_bytes()]
    model = Model(folder, 8)
    outputs = model.predict(request_for(files))  # a whole batch, as TF Serving runs it
    assert outputs["count"].all()
    for row, file in enumerate(files):
        assert_same_boxes(outputs, row, detector(file))
    if "--max-pixels" in options:
        pixels = np.zeros((1000, 1000, 3), np.uint8)
        file = saved(Image.fromarray(pixels), "PNG")
        for request in (request_for([file]), request_for(pixels[None], signature_name="pixels")):
            with pytest.raises(RequestError, match="1000 by 1000 pixels, and the limit is 999,999"):
                model.predict(request)


def test_a_failed_export_leaves_nothing(detector, tmp_path, monkeypatch):
    def half_save(detectors, folder, max_pixels):
        folder.mkdir()
        raise OSError("No space left on device")

    monkeypatch.setattr(exporting, "_save", half_save)
    with pytest.raises(OSError, match="No space"):
        exporting.export(detector, tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_the_graph_checks_shapes_itself(exported):
    """As it must for TF Serving. A callable, unlike `Session.run`, leaves that to the graph."""
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        signature = tf.compat.v1.saved_model.load(session, ["serve"], str(exported)).signature_def[
            "pixels"
        ]
        names = {
            "feed": [signature.inputs["images"].name],
            "fetch": [signature.outputs["count"].name],
        }
        run = session._make_callable_from_options(CallableOptions(**names))
        for shape in ((8, 8, 3), (1, 8, 8, 4), (1, 0, 8, 3)):
            with pytest.raises(tf.errors.InvalidArgumentError, match=r"not compatible|8 by 0"):
                run(np.zeros(shape, np.uint8))
