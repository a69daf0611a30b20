"""The shipped LiteRT file, and detectors that run it."""

import multiprocessing
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from ai_edge_litert.tools import flatbuffer_utils
from PIL import Image
from support import ROOT, SAMPLE, finish, shapely_iou, start_python

from tfcrpn import Detector, InputError, _concurrency
from tfcrpn.cli import main
from tfcrpn.engines import litert
from tfcrpn.engines.litert import LITERT_FILE, LiteRtEngine
from tfcrpn.model.storage import load_model, locate, save_model

SHIPPED = locate("words").parent


@pytest.fixture(scope="module")
def detector():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tfcrpn.detector.has_gpu", lambda: False)
        yield Detector.load()


@pytest.fixture(scope="module")
def found(detector):
    return detector(SAMPLE)


def test_the_shipped_file_was_made_from_the_shipped_weights(detector):
    assert detector.engine.name == "LiteRT, int8", "remake it as docs/engines.md says"
    codes = flatbuffer_utils.read_model(SHIPPED / LITERT_FILE).operatorCodes
    assert not any(code.customCode for code in codes)


def test_the_shipped_file_finds_what_the_weights_and_code_do(detector):
    exact, image = Detector.load(precision="float32"), Image.open(SAMPLE)
    in_tiles = np.tile(np.asarray(image), (6, 1, 1))
    for picture in (image, image.rotate(180).resize((3000, 1750)), in_tiles):
        ours, expected = detector(picture), exact(picture)
        for one, other in ((ours, expected), (ours.lines, expected.lines)):
            overlaps = shapely_iou(one.quads, other.quads)
            assert min(np.mean(overlaps.max(axis) > 0.8) for axis in (0, 1)) >= 0.9
    black, expected = ((each.redact(image) == 0).all(axis=-1) for each in (detector, exact))
    assert (black & expected).sum() > 0.9 * (black | expected).sum()


def test_a_file_made_from_other_weights_is_not_used(tmp_path):
    file = locate(shutil.copytree(SHIPPED, tmp_path / "model"))
    assert LiteRtEngine.beside(file)
    model = load_model(file.parent)
    model.weights["dense_head/predict/bias"] += 1
    save_model(file.parent, model)
    assert LiteRtEngine.beside(file) is None


def test_a_damaged_file_is_named(tmp_path):
    file = shutil.copytree(SHIPPED, tmp_path / "model") / LITERT_FILE
    file.write_bytes(file.read_bytes()[:-1000])
    with pytest.raises(InputError, match=r"model\.tflite: damaged"):
        Detector.load(file.parent)


def test_the_options_are_inputs_of_the_file(found):
    threshold = float(np.median(found.scores))
    assert 0 < len(strict := Detector.load(threshold=threshold)(SAMPLE)) < len(found)
    assert strict.scores.min() >= threshold
    assert len(Detector.load(scale=0.1)(SAMPLE)) < len(found) / 2
    quads = Detector.load(upright=True)(Image.open(SAMPLE).rotate(180)).lines.quads
    assert len(quads) and np.all(quads[:, 1, 0] > quads[:, 0, 0])


def test_lines_is_the_same_file(found):
    lines = Detector.load("lines")
    assert lines.engine.name == "LiteRT, int8"
    np.testing.assert_array_equal(lines(SAMPLE).quads, found.lines.quads)


@pytest.mark.parametrize("cores", [2, 16])
def test_threads_share_a_detector(found, cores, monkeypatch):
    monkeypatch.setattr(litert, "MOST_THREADS", 1)
    monkeypatch.setattr(litert, "usable_cores", lambda: cores // 2)
    monkeypatch.setattr(litert, "KEPT_PIXELS", 100_000)  # so that interpreters come and go
    blank = np.zeros((90, 160, 3), np.uint8)
    with ThreadPoolExecutor(3) as pool:
        counts = list(map(len, pool.map(Detector.load(), [SAMPLE, blank] * 3)))
    assert counts == [len(found), 0] * 3


def test_a_detector_is_pickled_into_a_spawn_pool(detector, found):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        (result,) = pool.map_async(detector, [SAMPLE]).get(120)
    np.testing.assert_array_equal(result.quads, found.quads)


ALONE = """
import os, signal, sys
from tfcrpn import Detector

detector = Detector.load()
count = len(detector(sys.argv[1]))
for is_used in (True, False):
    if not os.fork():
        signal.alarm(60)
        assert not is_used or len(detector(sys.argv[1])) == count
        del detector
        sys.exit()
    assert os.wait()[1] == 0
assert not {"tensorflow", "keras", "grpc", "scipy", "cv2"} & set(sys.modules)
print(len(detector(sys.argv[1])))
"""


def test_it_is_silent_survives_fork_and_needs_no_home_or_tensorflow(found, tmp_path):
    home = tmp_path / "absent"
    program = start_python("-Wignore", "-c", ALONE, SAMPLE, HOME=str(home), CUDA_VISIBLE_DEVICES="")
    assert finish(program) == (f"{len(found)}\n", "") and not home.exists()


@pytest.mark.parametrize(("quota", "cores"), [("max 100000", 6), ("150000 100000", 2), (None, 6)])
def test_cores_follow_affinity_and_a_container_limit(quota, cores, tmp_path, monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(6)))
    monkeypatch.setattr(_concurrency, "CPU_QUOTA", tmp_path / "cpu.max")
    if quota:
        _concurrency.CPU_QUOTA.write_text(quota)
    assert _concurrency.usable_cores() == cores


def test_the_documented_call_needs_only_litert(found, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLE, "photo.jpg")
    assert main(["export", "--out", "words.tflite"]) == 0
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/engines.md").read_text(), re.S)
    exec(example, names := {})
    assert "tfcrpn" not in example
    for quads, expected in ((names["words"], found), (names["lines"], found.lines)):
        assert sorted(quads.tolist()) == sorted(expected.quads.tolist())


@pytest.mark.parametrize("options", ["--threshold 0", "--native-ops", "--precision bfloat16"])
def test_export_refuses_options_that_the_file_would_ignore(options, tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(["export", "--out", str(tmp_path / "a.tflite"), *options.split()])
    assert "does not go with a LiteRT file" in capsys.readouterr().err
