import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from fakes import BarDetector
from PIL import ExifTags, Image

from tfcrpn import evaluation
from tfcrpn.cli import evaluate, main
from tfcrpn.data.formats import read_dataset
from tfcrpn.evaluation.predictions import read_predictions

QUAD = [[10, 20], [50, 20], [50, 30], [10, 30]]
ROW = "10,20,50,20,50,30,10,30"
LINE = json.dumps({"image": "photos\\a.jpg", "detections": [{"quad": QUAD, "score": 0.9}]})


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    """Two pictures with a word each, and a folder for results."""
    monkeypatch.chdir(tmp_path)
    for name in ("truth", "found"):
        (tmp_path / name).mkdir()
    for stem in "ab":
        Image.new("RGB", (64, 48)).save(f"truth/{stem}.png")
        (tmp_path / f"truth/gt_{stem}.txt").write_text(f"{ROW},word")


def run(*options, predictions="found"):
    return main(["evaluate", "--truth", "truth", "--predictions", predictions, *options])


@pytest.mark.parametrize(
    ("file", "content", "given"),
    [
        ("found/res_a.txt", ROW, "found"),
        ("found/a.txt", f"{ROW},0.9", "found"),
        ("found/a.txt", f"0.9,{ROW}", "found"),
        ("found/a.txt", f"0.9 {ROW.replace(',', ' ')}", "found"),
        ("found/a.json", LINE, "found"),
        ("all.jsonl", LINE, "all.jsonl"),
        ("printed.txt", LINE, "printed.txt"),
    ],
)
def test_forms_of_results(tmp_path, capsys, file, content, given):
    (tmp_path / file).write_text(content)
    assert run("--json", predictions=given) == 0
    figures = json.loads(capsys.readouterr().out)
    assert [figures[key] for key in ("precision", "recall", "f")] == pytest.approx([1, 0.5, 2 / 3])


def test_score_before_the_corners_is_kept(tmp_path):
    (tmp_path / "found/a.txt").write_text(f"0.75,{ROW}")
    assert read_predictions(tmp_path / "found", read_dataset("truth"))[0].scores.tolist() == [0.75]


def test_results_of_detect_are_moved_onto_the_stored_pixels(tmp_path, capsys):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 3
    Image.new("RGB", (64, 48)).save("truth/a.png", exif=exif)
    (tmp_path / "truth/gt_a.txt").write_text("14,18,54,18,54,28,14,28")
    (tmp_path / "found/a.json").write_text(LINE)
    assert run("--json", "--read-as", "stored") == 0
    assert json.loads(capsys.readouterr().out)["precision"] == 1


def test_plot_and_worst_pictures(tmp_path):
    (tmp_path / "found/a.json").write_text(LINE)
    assert run("--plot", "curve.png", "--worst", "worst") == 0
    assert Image.open("curve.png").size == (700, 700)
    assert [path.name for path in (tmp_path / "worst").iterdir()] == ["01_b.jpg"]


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"res_z.txt": ROW}, [], "no results for any labelled picture"),
        ({"res_a.txt": ROW, "a.json": LINE}, [], "a second set of results for a"),
        ({"res_a.txt": f"{ROW}\n1,2,3"}, [], "res_a.txt, line 2"),
        ({"res_a.txt": ROW}, ["--plot", "curve.png"], "needs a score"),
        ({"a.json": LINE}, ["--plot", "truth/a.png"], "one of the labelled pictures"),
        ({"a.json": LINE}, ["--protocol", "text"], "give --text to `detect`"),
        ({"a.json": LINE}, ["--worst", "truth"], "not empty"),
    ],
)
def test_refusals(tmp_path, capsys, files, options, message):
    for name, content in files.items():
        (tmp_path / "found" / name).write_text(content)
    assert run(*options) == 1
    assert message in capsys.readouterr().err


def test_validation_split(tmp_path, capsys):
    (tmp_path / "found/a.txt").write_text(ROW)  # "a" is held out, and "b" is not
    run("--json", "--split", "validation")
    assert json.loads(capsys.readouterr().out).items() >= {"images": 1, "f": 1}.items()


def test_model_is_given_each_picture(monkeypatch, capsys):
    found = SimpleNamespace(quads=np.float32([QUAD]), scores=np.float32([0.9]))
    detector = SimpleNamespace(map=lambda images: (found for _ in images))
    module = SimpleNamespace(Detector=SimpleNamespace(load=lambda *_, **__: detector))
    monkeypatch.setitem(sys.modules, "tfcrpn.detector", module)
    assert main(["evaluate", "--truth", "truth", "--model", "words"]) == 0
    assert "F 1.000000" in capsys.readouterr().out


READ = {"quad": QUAD, "text": "WORD more"}


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("res_a.txt", f"{ROW},WORD more"),
        ("a.json", json.dumps({"image": "a.png", "detections": [READ]})),
        ("a.json", json.dumps({"image": "a.png", "detections": [{"quad": QUAD}], "lines": [READ]})),
    ],
)
def test_forms_of_text(tmp_path, capsys, file, content):
    (tmp_path / "found" / file).write_text(content)
    assert run("--protocol", "text", "--worst", "worst") == 0
    assert capsys.readouterr().out.splitlines() == [
        "precision 0.500000  recall 0.500000  F 0.500000",
        "text: 2 pictures, 2 words, 2 read",
    ]


def test_a_models_text_is_read_for_the_text_protocol(monkeypatch, capsys):
    def load(args):
        return BarDetector(args.text and (lambda crops: ["Word"] * len(crops)))

    monkeypatch.setattr(evaluate, "load_detector", load)
    assert main(["evaluate", "--truth", "truth", "--model", "words", "--protocol", "text"]) == 0
    assert "F 1.000000" in capsys.readouterr().out


def test_the_text_protocol_needs_transcriptions(tmp_path, capsys):
    for name in ("truth/gt_a.txt", "truth/gt_b.txt", "found/a.txt"):
        (tmp_path / name).write_text(ROW)
    assert run("--protocol", "text") == 1
    assert "needs labels with transcriptions" in capsys.readouterr().err


def test_offers_every_protocol():
    assert (*evaluation.PROTOCOLS, "text") == evaluate.PROTOCOLS


def test_scoring_results_imports_no_framework(tmp_path):
    (tmp_path / "found/a.txt").write_text(ROW)
    command = "-X importtime -m tfcrpn evaluate --truth truth --predictions found"
    done = subprocess.run([sys.executable, *command.split()], capture_output=True, check=True)
    imported = {line.split()[-1] for line in done.stderr.decode().splitlines()}
    assert "shapely" in imported
    assert not imported & {"tensorflow", "keras", "scipy"}


@pytest.mark.parametrize(
    ("submission", "protocol", "expected"),
    [
        ("icdar2015-east", "icdar15", (0.846600, 0.773231, 0.808254)),
        ("icdar2015-pixellink", "icdar15", (0.855197, 0.816081, 0.835181)),
        ("icdar2013-results", "icdar13", (0.719395, 0.533333, 0.612547)),
        ("icdar2013-results", "deteval", (0.719395, 0.547032, 0.621484)),
    ],
)
def test_agrees_with_the_competitions_scripts(shared, capsys, submission, protocol, expected):
    truth = "data/icdar2015/test_gt" if protocol == "icdar15" else "submissions/icdar2013-gt.zip"
    paths = f"--truth={shared / truth}", f"--predictions={shared}/submissions/{submission}.zip"
    main(["evaluate", *paths, "--protocol", protocol, "--json"])
    figures = json.loads(capsys.readouterr().out)
    assert tuple(round(figures[key], 6) for key in ("precision", "recall", "f")) == expected
