"""Text, searchable PDFs and redacted PDFs, with stand-ins for the network and the recogniser."""

import io
import json
import os
from pathlib import Path

import numpy as np
import pikepdf
import pypdfium2
import pytest
from fakes import BARS, BarDetector, bars, document, encoded, stored_turned
from pikepdf import Dictionary, Name
from PIL import Image

from tfcrpn import InputError, pages
from tfcrpn.cli import main
from tfcrpn.cli.options import load_detector
from tfcrpn.images import read_image

WORDS = ["Größe", "发票", "third"]


class BarReader(BarDetector):
    def _detect(self, picture):
        found = super()._detect(picture).in_reading_order()
        return found.with_texts(WORDS[: len(found)], WORDS[: len(found)])


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "tfcrpn.cli.detect.load_detector", lambda args: BarReader() if args.text else BarDetector()
    )
    monkeypatch.chdir(tmp_path)


def detect(options):
    return main(["detect", *options.split()])


def texts(path):
    return [page.get_textpage().get_text_range().split() for page in pypdfium2.PdfDocument(path)]


def sizes(path):
    return [page.get_size() for page in pypdfium2.PdfDocument(path)]


def scan():
    return pikepdf.open(io.BytesIO(document("PDF", resolution=200, title="private title")))


def add_text(pdf, page):
    font = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica)
    page.add_resource(font, Name.Font, Name.F1)
    page.contents_add(pdf.make_stream(b"q BT /F1 6 Tf 2 2 Td (private) Tj ET Q\n"), prepend=True)


def test_text_is_added_to_json_or_printed(capsys):
    for count in (0, 1, 2):
        bars(count).save(f"{count}.png")
    assert detect("2.png --text") == 0
    found = json.loads(capsys.readouterr().out)
    assert [row["text"] for row in found["detections"] + found["lines"]] == WORDS[:2] * 2
    assert detect("2.png 0.png 1.png --format text") == 0
    assert capsys.readouterr().out == "Größe\n发票\n\f\n\f\nGröße\n"


def test_the_direction_of_reading_reaches_the_detector(monkeypatch, capsys):
    monkeypatch.setattr("tfcrpn.cli.detect.load_detector", load_detector)
    monkeypatch.setattr(
        "tfcrpn.Detector.load", lambda _, text, direction, **rest: BarDetector(text, direction)
    )
    bars(2).save("a.png")
    assert detect("a.png --direction rtl --format icdar") == 0
    assert [row[:2] for row in capsys.readouterr().out.split()] == ["58", "10"]


def test_corrected_text_is_never_replaced():
    bars(2).save("a.png")
    assert detect("a.png --format text --out out") == detect("a.png --format text --out out") == 0
    assert Path("out/a.txt").read_text("utf-8") == "Größe\n发票\n"
    Path("out/a.txt").write_text("corrected")
    assert detect("a.png --format text --out out") == 1
    assert Path("out/a.txt").read_text() == "corrected"


def test_every_input_becomes_one_searchable_pdf():
    Path("in/sub").mkdir(parents=True)
    Path("in/a.jpg").write_bytes(stored_turned(bars(), 6, "JPEG"))
    Path("in/a.tif").write_bytes(document("TIFF", dpi=(144, 144)))
    Path("in/sub/-[店].pdf").write_bytes(b"leading bytes\n" + document("PDF", resolution=200))
    bars(0).convert("1").save("in/blank.png")
    assert detect("in --format pdf --out out") == 0
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "a-2.pdf",
        "a.pdf",
        "blank.pdf",
        "sub",
    ]
    assert (texts("out/a.pdf"), texts("out/blank.pdf")) == ([WORDS], [[]])
    assert texts("out/a-2.pdf") == texts("out/sub/-[店].pdf") == [WORDS[:1], WORDS[:2], WORDS]
    assert sizes("out/a-2.pdf") == [(60, 40)] * 3
    np.testing.assert_allclose(read_image("out/a.pdf"), np.asarray(bars(), float), atol=30)


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_words_lie_on_their_ink_on_a_turned_and_cropped_page(turn):
    stored = bars().rotate(turn, expand=True)
    with pikepdf.open(io.BytesIO(encoded(stored, "PDF", resolution=200))) as pdf:
        page = pdf.pages[0]
        page.Rotate = turn
        page.CropBox = [1.8, 0.72, 0.36 * stored.width - 0.72, 0.36 * stored.height - 1.8]
        page.contents_add(pdf.make_stream(b"q 3 0 0 3 9 9 cm"))  # left unbalanced, as some are
        pdf.save("a.pdf")
    assert detect("a.pdf --format pdf --out out") == 0
    np.testing.assert_array_equal(read_image("out/a.pdf"), read_image("a.pdf"))
    assert sorted(texts("out/a.pdf")[0]) == sorted(WORDS)

    # Painting the text shows where it is.
    with pikepdf.open("out/a.pdf") as pdf:
        layer = pdf.pages[0].Contents[0].read_bytes()
        pdf.pages[0].Contents = pdf.make_stream(layer.replace(b"3 Tr", b"0 Tr"))
        pdf.save("painted.pdf")
    found = BarDetector()("painted.pdf").quads
    np.testing.assert_allclose(found, BarDetector()("a.pdf").quads, atol=1)
    assert len(found) == len(BARS)


def test_a_pdf_keeps_what_it_has_and_pages_with_text_are_left_alone(caplog):
    with scan() as pdf:
        add_text(pdf, pdf.pages[1])
        pdf.attachments["notes.txt"] = b"attached"
        pdf.save("a.pdf", encryption=pikepdf.Encryption(owner="secret", user=""))
        image = pdf.pages[2].Resources.XObject.image.read_raw_bytes()
    assert detect("a.pdf --format pdf --out out") == 0
    assert texts("out/a.pdf") == [WORDS[:1], ["private"], WORDS] and "1 of 3" in caplog.text
    with pikepdf.open("out/a.pdf") as pdf:
        assert pdf.docinfo.Title == "private title" and pdf.is_encrypted and pdf.attachments
        assert pdf.pages[2].Resources.XObject.image.read_raw_bytes() == image
        assert pdf.check_pdf_syntax() == []


def test_a_redacted_pdf_is_nothing_but_redacted_pixels():
    with scan() as pdf:
        add_text(pdf, pdf.pages[0])
        pdf.pages[1].Rotate = 90
        pdf.pages[2].MediaBox = [0, 0, 61.3, 40.7]
        pdf.pages[2].Annots = [Dictionary(Subtype=Name.Text, Rect=[0, 0, 0, 0], Contents="private")]
        pdf.attachments["private.txt"] = b"private"
        with pdf.open_metadata() as metadata:
            metadata["dc:creator"] = ["private"]
        pdf.save("private.pdf")
    assert detect("private.pdf --redact --out out") == 0
    (path,) = Path("out").iterdir()
    assert path.name == "private.redacted.pdf" and texts(path) == [[], [], []]
    np.testing.assert_allclose(sizes(path), sizes("private.pdf"), atol=1e-3)
    assert b"private" not in path.read_bytes() and b"p\0r\0i" not in path.read_bytes()
    with pikepdf.open(path) as pdf:
        assert set(pdf.Root.keys()) == {"/Type", "/Pages"} and "/Info" not in pdf.trailer
        assert pdf.check_pdf_syntax() == []
    for page, original in zip(pages(path), pages("private.pdf"), strict=True):
        np.testing.assert_allclose(read_image(page), 1.0 * BarDetector().redact(original), atol=40)


@pytest.mark.parametrize(("option", "name"), [("--redact", "a.redacted"), ("--format pdf", "a")])
@pytest.mark.parametrize("bad_page", [1, 3])
def test_if_a_page_fails_no_pdf_is_written(option, name, bad_page, monkeypatch, capsys):
    def render(stream, index):
        if index + 1 == bad_page and stream.name == "a.pdf":
            raise InputError("damaged")
        return np.asarray(bars())

    for file in ("a.pdf", "b.pdf"):
        scan().save(file)
    assert detect(f"a.pdf {option} --out again") == 0
    earlier = Path(f"again/{name}.pdf").read_bytes()
    monkeypatch.setattr("tfcrpn.images.pdf.render", render)
    assert detect(f"a.pdf b.pdf {option} --out out") == detect(f"a.pdf {option} --out again") == 1
    assert f"a.pdf, page {bad_page}: damaged" in capsys.readouterr().err
    assert [path.name[0] for path in Path("out").iterdir()] == ["b"]
    assert Path(f"again/{name}.pdf").read_bytes() == earlier


@pytest.mark.parametrize(("option", "name"), [("--redact", "a.redacted"), ("--format pdf", "a")])
def test_a_pdf_is_replaced_only_until_someone_edits_it(option, name, capsys):
    scan().save("a.pdf")
    assert detect(f"a.pdf {option} --out out") == 0
    bars().save("a.pdf", resolution=200)
    assert detect(f"a.pdf {option} --out out") == 0
    with pikepdf.open(path := f"out/{name}.pdf", allow_overwriting_input=True) as pdf:
        pdf.add_blank_page()
        pdf.save()
    assert detect(f"a.pdf {option} --out out") == 1
    assert len(sizes(path)) == 2 and len(capsys.readouterr().err.splitlines()) == 1


def test_a_long_document_needs_few_open_files():
    resource = pytest.importorskip("resource")
    bars().save("a.pdf", save_all=True, append_images=[bars()] * 59, resolution=200)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    os.close(next_file := os.open(os.devnull, os.O_RDONLY))
    resource.setrlimit(resource.RLIMIT_NOFILE, (next_file + 40, limits[1]))
    try:
        assert detect("a.pdf --redact --out out") == 0
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert len(sizes("out/a.redacted.pdf")) == 60


@pytest.mark.parametrize("option", ["--redact", "--format pdf"])
def test_an_input_may_have_a_name_that_is_not_utf8(option):
    name = os.fsdecode(b"caf\xe9")
    Path(f"{name}.pdf").write_bytes(document("PDF", resolution=200))
    assert detect(f"{name}.pdf {option} --out 店") == 0
    (result,) = Path("店").iterdir()
    assert len(pages(result)) == 3
    with pytest.raises(SystemExit, match="2"):
        detect(f"{name}.pdf {option} --out {name}")


def test_a_scroll_too_long_for_one_jpeg_becomes_a_pdf():
    scroll = np.full((66_000, 8, 3), 200, np.uint8)
    Path("a.png").write_bytes(encoded(Image.fromarray(scroll)))
    assert detect("a.png --format pdf --out out") == 0
    assert sizes("out/a.pdf")[0][1] <= 14_400  # the most that Acrobat opens
