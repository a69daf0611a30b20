"""What `tfcrpn detect` writes, with a stand-in for the network."""

import json
import os
import subprocess
import sys
import time
import zipfile
from pathlib import Path
from threading import Thread

import numpy as np
import pytest
from fakes import QUADS, BarDetector, bars, document, encoded, faint_bars, stored_turned
from PIL import Image
from support import ROOT

from tfcrpn.cli import main
from tfcrpn.data.formats import read_dataset

NOT_UTF8 = os.fsdecode(b"caf\xe9")
ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT / "tests"), str(ROOT)])}


class CountingDetector(BarDetector):
    threads = 4
    most_at_once = 0

    def __init__(self):
        self.busy = []

    def _detect(self, picture):
        self.busy.append(None)
        time.sleep(0.01)  # lets other threads in
        self.most_at_once = max(self.most_at_once, len(self.busy))
        self.busy.pop()
        return super()._detect(picture)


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


def test_crops_are_numbered_in_reading_order_and_replace_only_earlier_ones():
    put({"a.png": encoded(bars()), "out/a.crops/2024.png": encoded(bars())})
    assert tfcrpn("detect a.png --crops --margin 0.25 --out out") == 0
    sizes = [Image.open(crop).size for crop in sorted(Path("out/a.crops").iterdir())]
    assert sizes == [(46, 18), (48, 18), (66, 18), bars().size]
    put({"a.png": encoded(bars(1))})
    assert tfcrpn("detect a.png --crops --out out") == 0
    assert names_in("out/a.crops") == ["0000.png", "2024.png"]


@pytest.mark.parametrize(
    ("options", "name", "content"),
    [
        ("", "a.json", b'{"images": [], "annotations": [], "categories": []}'),
        ("", "a.json", b'{"image": "a.png", "caption": "three bars"}'),
        ("", "a.json", b""),
        ("--format icdar", "res_a.txt", b"1,1,9,1,9,9,1,9,word\n"),
        ("--draw", "a.boxes.jpg", encoded(bars(), "JPEG")),
        ("--crops", "a.crops/0000.png", encoded(bars())),
        ("--redact", "a.redacted.png", encoded(bars())),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_only_its_own_earlier_results_are_replaced(options, name, content, capsys):
    put({"a.png": encoded(bars()), f"out/{name}": content})
    assert tfcrpn(f"detect a.png --out out {options}") == 1
    assert f"{name} is not known to be an earlier result" in capsys.readouterr().err
    assert names_in("out") == [name] and Path("out", name).read_bytes() == content

    Path("out", name).unlink()
    assert tfcrpn(f"detect a.png --out out {options}") == 0
    earlier = Path("out", name).read_bytes()
    put({"a.png": encoded(bars().rotate(180))})
    assert tfcrpn(f"detect a.png --out out {options}") == 0
    assert name.startswith("a.crops") or Path("out", name).read_bytes() != earlier


def test_a_full_disk_leaves_the_earlier_results_whole(monkeypatch):
    def fill_disk(pixels, path):
        path.write_bytes(b"half")
        raise OSError("No space left on device")

    put({"a.png": encoded(bars())})
    assert tfcrpn("detect a.png --draw --out out") == 0
    earlier = {path: path.read_bytes() for path in Path("out").iterdir()}
    put({"a.png": encoded(bars(1))})
    monkeypatch.setattr("tfcrpn.cli.detect.outputs.save_picture", fill_disk)
    assert tfcrpn("detect a.png --draw --out out") == 1
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == earlier


@pytest.mark.parametrize("member", ["gt_a.txt", "res_a.txt"])
def test_another_zip_is_never_replaced(member):
    put({"a.png": encoded(bars())})
    with zipfile.ZipFile("gt.zip", "w") as archive:
        archive.writestr(member, "1,1,9,1,9,9,1,9\n")
    assert tfcrpn("detect a.png --format icdar --out gt.zip") == 1
    assert zipfile.ZipFile("gt.zip").read(member) == b"1,1,9,1,9,9,1,9\n"


def test_a_submission_is_replaced_only_by_a_whole_one():
    put({"a.png": encoded(bars()), "b.png": encoded(bars())})
    assert tfcrpn("detect mistyped.png --format icdar --out s.zip") == 1
    assert not Path("s.zip").exists()
    for inputs, status, held in [("a.png", 0, "a"), ("b.png c.png", 1, "a"), ("b.png", 0, "b")]:
        assert tfcrpn(f"detect {inputs} --format icdar --out s.zip") == status
        assert zipfile.ZipFile("s.zip").namelist() == [f"res_{held}.txt"]


def test_a_redacted_photo_holds_no_trace_of_its_text_or_metadata():
    put({"a.jpg": stored_turned(bars().convert("L"), 6, "JPEG", quality=30, comment="private")})
    assert tfcrpn("detect a.jpg --redact --out out") == 0
    redacted = Image.open("out/a.redacted.png")
    pixels = np.asarray(redacted)
    assert b"private" not in Path("out/a.redacted.png").read_bytes() and not redacted.info
    assert np.unique(pixels).tolist() == [0, pixels[-1, -1, 0]]  # so not even JPEG's ringing
    assert not any(pixels[y, x].any() for x, y in QUADS.reshape(-1, 2).astype(int))


def test_redaction_covers_what_is_not_detected_and_writes_nothing_else():
    put({"private/a.png": encoded(faint_bars())})
    assert len(BarDetector()(faint_bars())) == 0
    assert tfcrpn("detect private --redact --out out") == 0
    assert [path.name for path in Path("out").iterdir()] == ["a.redacted.png"]
    assert np.unique(Image.open("out/a.redacted.png")).tolist() == [0, 255]


def test_a_detector_that_cannot_redact_refuses(monkeypatch):
    monkeypatch.delattr(BarDetector, "_regions")
    put({"a.png": encoded(bars())})
    with pytest.raises(SystemExit, match="2"):
        tfcrpn("detect a.png --redact --out out")
    assert not any(Path("out").iterdir())


@pytest.mark.parametrize("file", ["a.png", "a.pdf"])
@pytest.mark.parametrize("options", ["", "--draw", "--crops"])
def test_redacted_files_never_share_a_folder_with_other_results(file, options):
    put({"a.png": encoded(bars()), "a.pdf": document("PDF", resolution=200)})
    assert tfcrpn(f"detect {file} --out found {options}") == 0
    assert tfcrpn(f"detect {file} --out public --redact") == 0
    for result in Path("found").glob("*.json") if options else ():
        result.unlink()
    for command in ("--out found --redact", f"--out public {options}"):
        with pytest.raises(SystemExit, match="2"):
            tfcrpn(f"detect {file} {command}")


def test_large_pictures_are_worked_on_alone(monkeypatch):
    monkeypatch.setattr("tfcrpn.detector.PIXELS_IN_FLIGHT", 120 * 80 * 1.5)
    monkeypatch.setattr("tfcrpn.cli.detect.load_detector", lambda _: detector)
    detector = CountingDetector()
    put({f"in/{number}.png": encoded(bars()) for number in range(4)})
    assert tfcrpn("detect in --redact --out out") == 0
    assert len(list(detector.map(Path("in").iterdir()))) == 4
    assert detector.most_at_once == 1


def test_plain_detection_imports_no_more_than_it_needs():
    put({"a.png": encoded(bars())})
    script = (
        "import sys, numpy as np, tfcrpn.cli.detect, tfcrpn.detector as d\n"
        "class Blind(d.BaseDetector):\n"
        "    def _detect(self, _): return d.Detections(np.zeros((0, 4, 2)), np.zeros(0), 1, 1)\n"
        "tfcrpn.cli.detect.load_detector = lambda _: Blind()\n"
        "tfcrpn.cli.main(['detect', 'a.png', '--draw', '--crops', '--out', 'out'])\n"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], env=ENVIRONMENT, text=True)
    unwanted = {"cv2", "scipy", "keras", "tqdm", "pikepdf", "pypdfium2", "tfcrpn.data.formats"}
    assert names_in("out") and not unwanted & set(loaded.split())


@pytest.mark.parametrize(
    ("option", "names"),
    [("--draw", ["pipe.boxes.jpg", "pipe.json"]), ("--redact", ["pipe.redacted.png"])],
)
def test_a_pipe_is_read_once_whatever_is_written(option, names):
    os.mkfifo("pipe.png")
    Thread(target=Path("pipe.png").write_bytes, args=[encoded(bars())], daemon=True).start()
    assert tfcrpn(f"detect pipe.png {option} --out out") == 0
    assert names_in("out") == names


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
    assert tfcrpn("detect in --draw --out out") == 1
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
        "--redact --out out --draw",
        "--redact --out out --crops",
        "--redact --out out --text",
        "--redact --out out --format pdf",
        "--format pdf",
        "--format pdf --out out.pdf",
        "--format icdar --text",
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
    done = subprocess.run(
        [sys.executable, "-c", script],
        stdout=writer,
        stderr=subprocess.PIPE,
        env=ENVIRONMENT,
        timeout=60,
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
