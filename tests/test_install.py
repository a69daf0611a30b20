"""Installs a copy of the project as users do, and runs it from another folder."""

import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from support import ROOT, SAMPLE, finish, start_python

from tfcrpn import Detector
from tfcrpn.ops import native


@pytest.fixture
def source(tmp_path):
    leftovers = shutil.ignore_patterns("*.so", "build.json", "build", "*.egg-info", "__pycache__")
    for folder in ("tfcrpn", "custom_ops", "lite", "saved_models/words"):
        shutil.copytree(ROOT / folder, tmp_path / "source" / folder, ignore=leftovers)
    for file in ("setup.py", "pyproject.toml", "MANIFEST.in", "README.md"):
        shutil.copy(ROOT / file, tmp_path / "source")
    return tmp_path / "source"


def pip(*args, **env):
    finish(start_python("-m", "pip", *args, "--no-deps", "--no-build-isolation", **env), 600)


def check_installed(requirement, tmp_path, monkeypatch, ops):
    site = tmp_path / "site"
    pip("install", requirement, "--target", site)
    shutil.rmtree(tmp_path / "source")
    monkeypatch.chdir(tmp_path)

    def tfcrpn(*args):
        return finish(start_python(site / "bin/tfcrpn", *args, PYTHONPATH=str(site)))[0]

    info = tfcrpn("info")
    assert f"native ops: {ops}" in info and str(site / "tfcrpn/saved_models/words") in info
    quads = [row["quad"] for row in json.loads(tfcrpn("detect", SAMPLE))["detections"]]
    np.testing.assert_allclose(quads, Detector.load()(SAMPLE).quads, atol=0.1)


needs_compiler = pytest.mark.skipif(bool(native.obstacle()), reason="the ops do not build here")


@pytest.mark.parametrize(
    ("compiler", "ops"),
    [
        pytest.param({}, "in use\nCUDA kernels: not built, because", marks=needs_compiler),
        ({"CC": "absent", "CXX": "absent"}, "not in use, because they did not compile"),
    ],
)
@pytest.mark.slow
def test_a_wheel_gives_the_same_boxes(source, tmp_path, monkeypatch, compiler, ops):
    pip("wheel", source, "--wheel-dir", tmp_path, NVCC="false", **compiler)  # an nvcc that fails
    check_installed(*tmp_path.glob("*.whl"), tmp_path, monkeypatch, ops)


def test_the_lite_wheel_detects_with_only_its_own_dependencies(source, tmp_path, monkeypatch):
    pip("wheel", source / "lite", "--wheel-dir", tmp_path)
    (wheel,) = tmp_path.glob("tfcrpn-*+lite-py3-none-any.whl")
    pip("install", wheel, "--target", site := tmp_path / "site")
    needed = next(site.glob("tfcrpn-*.dist-info/METADATA")).read_text()
    assert not re.search(r"Requires-Dist: (tensor|keras|grpc|scipy|opencv)", needed)
    for name in ("tensorflow", "keras", "grpc", "scipy", "cv2", "aiohttp", "filelock"):
        (site / f"{name}.py").write_text(f"raise ModuleNotFoundError(name='{name}')")
    monkeypatch.chdir(tmp_path)

    def tfcrpn(*args):
        return start_python(site / "bin/tfcrpn", *args, PYTHONPATH=str(site))

    info = finish(tfcrpn("info"))[0]
    assert "+lite" in info and "engine: LiteRT" in info and str(site) in info
    finish(tfcrpn("detect", SAMPLE, "--out", "found", "--draw", "--crops"))
    finish(tfcrpn("detect", SAMPLE, "--out", "redacted", "--redact"))
    finish(tfcrpn("detect", SAMPLE, "--out", "labelled", "--format", "paddleocr"))
    assert len(list(tmp_path.glob("found/sample.crops/*"))) == len(Detector.load()(SAMPLE))
    for command in (["detect", SAMPLE, "--proposals", "fused"], ["serve"]):
        assert re.fullmatch(
            r"tfcrpn: this needs .*full install.*\n", tfcrpn(*command).communicate()[1]
        )


@pytest.mark.slow
@needs_compiler
def test_a_git_url_gives_the_same_boxes(source, tmp_path, monkeypatch):
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        subprocess.run([*git, *command], check=True)
    check_installed(f"git+{source.as_uri()}", tmp_path, monkeypatch, "in use")
