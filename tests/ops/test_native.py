import json
import os
import re
import shutil
import subprocess

import pytest
from support import ROOT

from tfcrpn.ops import native


@pytest.mark.skipif(not os.environ.get("CI"), reason="a user's machine may have no compiler")
def test_ci_runs_on_the_native_ops():
    assert native.obstacle() is None


@pytest.mark.skipif(not (os.environ.get("CI") and shutil.which("nvcc")), reason="needs CI's nvcc")
def test_ci_loads_the_cuda_kernels_and_they_keep_their_runtime_to_themselves(library):
    assert not native.cuda_state().startswith("not built")
    symbols = subprocess.check_output(["nm", "-DCj", native.LIBRARY], text=True)
    assert "tfcrpn_use_gpu" in symbols and not re.search(r"^_*cuda|cub::", symbols, re.MULTILINE)


@pytest.mark.parametrize(
    "build",
    [
        "g++ -ffp-contract=off -fsanitize=address",
        pytest.param("nvcc --fmad=false -DTFCRPN_CUDA gpu.cu", marks=pytest.mark.slow),
    ],
)
def test_the_gpu_launches_give_what_the_cpu_code_does(tmp_path, build):
    if not shutil.which(build.split()[0]):
        pytest.skip("the compiler is missing")
    command = f"{build} -std=c++17 check/check_kernels.cc *_cpu.cc -o '{tmp_path}/check'"
    subprocess.run(command, shell=True, cwd=ROOT / "custom_ops", check=True)
    subprocess.run([tmp_path / "check", "--quick"], check=True)


def test_the_same_tensorflow_builds_and_runs():
    build, run = re.findall(r'"tensorflow==(.*?)"', (ROOT / "pyproject.toml").read_text())
    assert build == run


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        (None, "have not been built"),
        ({"tensorflow": "2.1.0"}, "built for TensorFlow 2.1.0"),
        ({"tensorflow": "2.1.0", "error": "no g++"}, "did not compile (no g++)"),
    ],
)
def test_says_why_they_are_not_in_use(monkeypatch, tmp_path, record, reason):
    monkeypatch.delenv("TFCRPN_NATIVE_OPS", raising=False)
    monkeypatch.setattr(native, "FOLDER", tmp_path)
    if record:
        (tmp_path / "build.json").write_text(json.dumps(record))
    assert reason in native.obstacle()
    assert native.library() is None
