import json
import os
import re

import pytest
from support import ROOT

from tfcrpn.ops import native


@pytest.mark.skipif(not os.environ.get("CI"), reason="a user's machine may have no compiler")
def test_ci_runs_on_the_native_ops():
    assert native.obstacle() is None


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
