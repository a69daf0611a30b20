"""Installs a copy of the project as users do, and runs it from another folder."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from support import ROOT, SAMPLE, finish, start_python

from tfcrpn import Detector
from tfcrpn.ops import native


@pytest.fixture
def source(tmp_path):
    leftovers = shutil.ignore_patterns("*.so", "build.json", "__pycache__")
    for folder in ("tfcrpn", "custom_ops", "saved_models/words"):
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
def test_a_wheel_gives_the_same_boxes(source, tmp_path, monkeypatch, compiler, ops):
    pip("wheel", source, "--wheel-dir", tmp_path, NVCC="false", **compiler)  # an nvcc that fails
    check_installed(*tmp_path.glob("*.whl"), tmp_path, monkeypatch, ops)


@pytest.mark.slow
@needs_compiler
def test_a_git_url_gives_the_same_boxes(source, tmp_path, monkeypatch):
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        subprocess.run([*git, *command], check=True)
    check_installed(f"git+{source.as_uri()}", tmp_path, monkeypatch, "in use")
