import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import ROOT, SAMPLE, finish, start_python, start_tfcrpn

from tfcrpn.cli import main
from tfcrpn.cli.detect.inputs import list_inputs
from tfcrpn.rendering.drawing import GREEN, YELLOW


def test_an_unreadable_image_costs_one_line_and_the_rest_go_on(tmp_path):
    (tmp_path / "a empty.png").touch()
    (tmp_path / "b cut.jpg").write_bytes(SAMPLE.read_bytes()[:9000])
    Image.new("RGB", (50, 40), "white").save(tmp_path / "c blank.PNG")
    shutil.copy(SAMPLE, tmp_path / "d 店.jpg")
    process = start_tfcrpn("detect", tmp_path, tmp_path / "missing.jpg")
    out, err = process.communicate(timeout=200)

    assert process.returncode == 1
    causes = [
        "a empty.png: not an image",
        "b cut.jpg: image file is truncated",
        "missing.jpg: No such",
    ]
    assert all(cause in line for cause, line in zip(causes, err.splitlines(), strict=True))
    blank, shop = map(json.loads, out.splitlines())
    assert blank == {
        "image": str(tmp_path / "c blank.PNG"),
        "width": 50,
        "height": 40,
        "detections": [],
        "lines": [],
    }
    assert shop["detections"][0].keys() == {"quad", "score", "line"}


@pytest.mark.parametrize("format", ["json", "icdar"])
def test_what_it_writes_can_be_evaluated(tmp_path, capsys, format):
    data, out = tmp_path / "data", tmp_path / "out"
    data.mkdir()
    shutil.copy(SAMPLE, data)
    shutil.copy(ROOT / "tests/gt_sample.txt", data)
    assert (
        main(["detect", str(data), "--out", str(out), "--format", format, "--draw", "--crops"]) == 0
    )
    assert main(["evaluate", "--truth", str(data), "--predictions", str(out), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["f"] > 0.9
    assert Image.open(out / "sample.boxes.jpg").size == Image.open(SAMPLE).size
    assert len(list(out.glob("sample.crops/*.png"))) > 15


@pytest.mark.parametrize("mode", ["dense", "fused"])
def test_the_stage_view_has_three_panels(tmp_path, mode):
    assert (
        main(["detect", str(SAMPLE), "--out", str(tmp_path), "--stages", "--proposals", mode]) == 0
    )
    view = np.asarray(Image.open(tmp_path / "sample.stages.jpg"), float)
    maps, proposals, boxes = np.array_split(view, 3)
    assert maps.mean() < 0.6 * boxes.mean()  # the maps light up a dimmed picture

    def count(panel, colour):
        return (np.abs(panel - colour).max(axis=-1) < 50).sum()

    assert count(proposals, YELLOW) > count(boxes, YELLOW) + 500
    assert count(boxes, GREEN) > count(proposals, GREEN) + 500


def test_pictures_of_one_name_get_outputs_of_their_own():
    paths = ["a/x.jpg", "b/x.jpg", "a/X.png", "a/x-2.jpg"]
    names = [str(item.name) for item in list_inputs(list(map(Path, paths)))]
    assert names == ["x", "x-3", "X-4", "x-2"]


@pytest.mark.parametrize(
    "options", [["--draw"], ["--out", str(SAMPLE.parent)], ["--threshold", "2"], ["--scale", "0"]]
)
def test_wrong_usage(options):
    with pytest.raises(SystemExit, match="2"):
        main(["detect", str(SAMPLE), *options])


def test_help_does_not_start_tensorflow():
    out, imports = finish(start_python("-X", "importtime", "-m", "tfcrpn", "detect", "--help"))
    assert "--proposals" in out and "tensorflow" not in imports and "numpy" not in imports


def test_info_says_why_the_native_ops_are_off(monkeypatch, capsys):
    monkeypatch.setenv("TFCRPN_NATIVE_OPS", "0")
    assert main(["info"]) == 0
    assert "native ops: not in use, because TFCRPN_NATIVE_OPS=0" in capsys.readouterr().out
