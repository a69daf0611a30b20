"""What `tfcrpn detect` writes, with a stand-in for the network."""

import json
import os
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from fakes import QUADS, BarDetector, bars, document, encoded, stored_turned
from PIL import Image

from tfcrpn.cli import main
from tfcrpn.data.formats import read_dataset

NOT_UTF8 = os.fsdecode(b"caf\xe9")


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.setattr("tfcrpn.cli.detect.load_detector", lambda _: BarDetector())
    monkeypatch.chdir(tmp_path)


def put(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content)


def tfcrpn(command):
    return main(command.split())


def names_in(folder):
    return sorted(str(p.relative_to(folder)) for p in Path(folder).rglob("*") if p.is_file())


def f_score(capsys, truth, predictions):
    capsys.readouterr()
    assert tfcrpn(f"evaluate --truth {truth} --predictions {predictions} --json") == 0
    return json.loads(capsys.readouterr().out)["f"]


@pytest.mark.parametrize("format", ["paddleocr", "labelme"])
def test_pre_labelled_pictures_read_back_for_training(format, caplog):
    odd = ["a.png", "a.GIF", "out/a.png", "x/y/a.png", " 店 [1], 'b'.png", "tab\tand\nline.png"]
    odd += ["back\\slash.png", f"{NOT_UTF8}/{NOT_UTF8}.png", "gt_a.png", "Label.png", "v1.2.png"]
    put({f"in/{name}": encoded(bars()) for name in odd})
    put({"in/turned.jpg": stored_turned(bars(), 6, "JPEG"), "in/blank.png": encoded(bars(0))})
    put({"in/fax.tif": document("TIFF"), "in/fax.pdf": document("PDF", resolution=200)})
    assert tfcrpn(f"detect in --format {format} --out out") == 0

    Path("elsewhere").mkdir()
    folder = Path("out").rename("elsewhere/out")
    samples = read_dataset(folder)
    assert len({sample.image for sample in samples}) == len(samples) == len(odd) + 8
    for sample in samples:
        np.testing.assert_array_equal(sample.quads, BarDetector()(sample.read()).quads)
        assert not sample.ignored.any() and sample.directed.all()
    assert tfcrpn(f"check-data {folder}") == 0 and not caplog.text
    labels = folder / ("Label.txt" if format == "paddleocr" else "turned.json")
    assert "model-labelled" in labels.read_text()


def test_unchecked_boxes_outlast_ppocrlabel_rewriting_its_labels():
    put({"in/a.png": encoded(bars()), "in/b.png": encoded(bars(1))})
    assert tfcrpn("detect in --format paddleocr --out out") == 0
    checked, unchecked = Path("out/Label.txt").read_text().splitlines()
    Path("out/Label.txt").write_text(checked)
    assert Path("out/Cache.cach").read_text().splitlines() == [checked, unchecked]
    assert len(read_dataset(Path("out"))) == 1  # training takes only what was checked


def test_corrected_labels_are_never_replaced(capsys):
    put({"a.png": encoded(bars())})
    assert tfcrpn("detect a.png --format labelme --out out") == 0
    labels = Path("out/a.json").read_text()
    put({"a.png": encoded(bars(1))})
    for format in ("labelme", "paddleocr", "json"):
        assert tfcrpn(f"detect a.png --format {format} --out out") == 1
    assert Path("out/a.json").read_text() == labels and names_in("out") == ["a.json", "a.png"]


def test_pages_are_numbered_and_scored_against_their_own_labels(capsys):
    put({"fax.tif": document("TIFF")})
    assert tfcrpn("detect fax.tif") == 0
    Path("found.jsonl").write_text(printed := capsys.readouterr().out)
    lines = map(json.loads, printed.splitlines())
    assert [(line["page"], len(line["detections"])) for line in lines] == [(1, 1), (2, 2), (3, 3)]
    assert tfcrpn("detect fax.tif --format paddleocr --out truth") == 0
    assert f_score(capsys, "truth", "found.jsonl") == 1


def test_a_name_that_is_not_utf8_can_be_evaluated(capsys):
    found = BarDetector()(bars())
    put({f"in/{NOT_UTF8}.png": encoded(bars()), f"in/{NOT_UTF8}.txt": found.to_icdar().encode()})
    assert tfcrpn("detect in --out out") == 0
    assert f_score(capsys, "in", "out") == 1


def test_a_submission_is_a_flat_zip_with_a_file_for_every_picture(capsys):
    put({"in/x/img_1.png": encoded(bars()), "in/img_2.png": encoded(bars(0))})
    assert tfcrpn("detect in --format icdar --out new/submit.zip") == 0
    assert sorted(zipfile.ZipFile("new/submit.zip").namelist()) == [
        "res_img_1.txt",
        "res_img_2.txt",
    ]
    assert tfcrpn("detect in --format labelme --out truth") == 0
    assert f_score(capsys, "truth", "new/submit.zip") == 1


def test_crops_are_numbered_in_reading_order_and_replace_earlier_ones():
    put({"a.png": encoded(bars()), "out/a.crops/10000.png": b"", "out/a.crops/mine.png": b""})
    assert tfcrpn("detect a.png --crops --margin 0.25 --out out") == 0
    *crops, mine = sorted(Path("out/a.crops").iterdir())
    assert [Image.open(crop).size for crop in crops] == [(46, 18), (48, 18), (66, 18)]
    assert mine.name == "mine.png"


def test_a_redacted_photo_holds_no_trace_of_its_text_or_metadata():
    put({"a.jpg": stored_turned(bars().convert("L"), 6, "JPEG", quality=30, comment="private")})
    assert tfcrpn("detect a.jpg --redact --out out") == 0
    redacted = Image.open("out/a.redacted.png")
    pixels = np.asarray(redacted)
    assert b"private" not in Path("out/a.redacted.png").read_bytes() and not redacted.info
    assert np.unique(pixels).tolist() == [0, pixels[-1, -1, 0]]  # so not even JPEG's ringing
    assert not any(pixels[y, x].any() for x, y in QUADS.reshape(-1, 2).astype(int))


def test_redaction_takes_doubtful_boxes_too_unless_told_otherwise(monkeypatch):
    asked = []
    monkeypatch.setattr(
        "tfcrpn.cli.detect.load_detector",
        lambda args: asked.append((args.threshold, args.proposals)) or BarDetector(),
    )
    put({"a.png": encoded(bars())})
    for options in ("", "--redact", "--redact --threshold 0.7 --proposals dense"):
        assert tfcrpn(f"detect a.png --out out {options}") == 0
    assert asked == [(None, None), (0.2, "fused"), (0.7, "dense")]


def test_a_pipe_is_read_once_whatever_is_written():
    os.mkfifo("pipe.png")
    with ThreadPoolExecutor() as pool:
        pool.submit(Path("pipe.png").write_bytes, encoded(bars()))
        assert tfcrpn("detect pipe.png --draw --redact --out out") == 0
    assert names_in("out") == ["pipe.boxes.jpg", "pipe.json", "pipe.redacted.png"]


def test_a_failure_to_read_or_write_costs_one_line(capfd, recwarn):
    tiff = document("TIFF", compression="tiff_lzw")
    put({"in/cut.tif": tiff[:-200], "in/cut.pdf": document("PDF")[:900]})
    put({f"in/{'long' * 62}.png": encoded(bars()), "in/z.png": encoded(bars())})
    Path("in/loop.png").symlink_to("loop.png")
    assert tfcrpn("detect in --draw --out out") == 1
    assert len(capfd.readouterr().err.splitlines()) == 4 and not recwarn
    assert Path("out/z.boxes.jpg").exists()


def test_no_link_in_the_output_folder_leads_to_an_input_being_replaced():
    put({"in/a.png": (original := encoded(bars())), "out/keep": b""})
    Path("out/a.boxes.jpg").hardlink_to("in/a.png")
    assert tfcrpn("detect in --draw --out out") == 0
    assert Path("in/a.png").read_bytes() == original
    put({"in/x/b.png": original})
    Path("out/x").symlink_to("../in/x")
    with pytest.raises(SystemExit, match="2"):
        tfcrpn("detect in --out out")


@pytest.mark.parametrize(
    "options",
    [
        "--redact",
        "--format labelme",
        "--format labelme --out out --crops",
        "--out out.zip",
        "--format icdar --out out.zip --draw",
        "--margin 0.1 --out out",
        "--stages --server localhost:8500 --out out",
    ],
)
def test_options_that_do_not_go_together(options):
    with pytest.raises(SystemExit, match="2"):
        tfcrpn(f"detect a.png {options}")


def test_a_closed_pipe_ends_it_quietly():
    put({"a.png": encoded(bars())})
    script = (
        "import sys, fakes, tfcrpn.cli.detect;"
        "tfcrpn.cli.detect.load_detector = lambda _: fakes.BarDetector();"
        "sys.exit(tfcrpn.cli.main(['detect', 'a.png', 'a.png']))"
    )
    reader, writer = os.pipe()
    os.close(reader)
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])}
    done = subprocess.run(
        [sys.executable, "-c", script], stdout=writer, stderr=subprocess.PIPE, env=env, timeout=60
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
