import pickle
import subprocess
import sys

import cv2
import numpy as np
import pytest
import shapely
from numpy.random import default_rng
from PIL import Image

from tfcrpn.cli import main
from tfcrpn.data.formats import read_dataset
from tfcrpn.data.samples import Sample, is_validation
from tfcrpn.data.synthetic import SyntheticText, fonts, graphics
from tfcrpn.data.synthetic.arcs import Arc
from tfcrpn.data.synthetic.backgrounds import photo_crop
from tfcrpn.data.synthetic.canvas import SIDE, blank, pose, rectangle
from tfcrpn.data.synthetic.effects import write_decorated
from tfcrpn.data.synthetic.pages import Column
from tfcrpn.data.synthetic.scripts import LATIN, SCRIPTS
from tfcrpn.data.synthetic.source import KINDS, finish
from tfcrpn.data.synthetic.typesetting import Pen, row
from tfcrpn.errors import InputError
from tfcrpn.geometry.quads import signed_areas

BLACK, WHITE = (0, 0, 0), (255, 255, 255)


def hello(size=30):
    return Pen(default_rng(0), "words", LATIN, size).write("Hello")


def photo(path, quads=()):
    """A sample whose labels are all ignored."""
    quads = np.array(quads, np.float32).reshape(-1, 4, 2)
    return Sample(path, quads, np.ones(len(quads), bool), np.zeros(len(quads), bool))


def assert_labels_fit_ink(canvas, slack, level=60):
    """All ink is in a label, and comes within `slack` pixels of each side of it."""
    inked = np.argwhere(np.asarray(canvas.image.convert("L")) > level)[:, ::-1] + 0.5
    held = np.zeros(len(inked), bool)
    for quad in np.float32(canvas.quads):
        inside = np.array([cv2.pointPolygonTest(quad, point, False) >= 0 for point in inked])
        held |= inside
        for start, end in zip(quad, np.roll(quad, -1, axis=0), strict=True):
            inward = (end - start)[::-1] * (-1, 1) / np.linalg.norm(end - start)
            assert ((inked[inside] - start) @ inward).min() < slack
    assert held.all()


def synth(out, *options):
    return main(["synth", "--count", "3", "--workers", "1", "--out", str(out), *options])


@pytest.mark.parametrize("unit", ["words", "lines"])
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_has_clockwise_labels_unless_it_is_text_free(kind, unit):
    for seed in range(3):
        pixels, quads, ignored, texts = SyntheticText(unit=unit).compose(default_rng(seed), kind)
        assert (pixels.shape, pixels.dtype, quads.dtype) == ((SIDE, SIDE, 3), np.uint8, np.float32)
        assert quads.shape == (len(ignored), 4, 2) == (len(texts), 4, 2)
        assert (signed_areas(quads) > 0).all()
        assert (~ignored).any() == (kind not in ("text-free", "dashboard"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)
@pytest.mark.parametrize("seed", range(4))
def test_quads_hold_all_the_ink_and_little_else(script, seed):
    if not fonts.families(script):
        pytest.skip(f"no font for {script.name}")
    rng = default_rng(seed)
    pen = Pen(rng, "words", script, 30, tracking=0.2 * (seed == 1))
    ink = pen.column() if seed == 2 else pen.line(400)
    sheet, scene = blank(ink.width + 20, ink.height + 20, BLACK), blank(SIDE, SIDE, BLACK)
    sheet.write(ink, 10, 10, WHITE)
    scene.lay(sheet, pose(rng, sheet.image.size, rng.uniform(0, 7), 1) + SIDE / 2)

    assert_labels_fit_ink(scene, slack=5)


@pytest.mark.parametrize("block", [Column.grid, Column.listing])
@pytest.mark.parametrize("seed", range(4))
def test_words_in_grids_and_listings_stand_apart(block, seed):
    page = blank(SIDE, SIDE, WHITE)
    block(Column(page, Pen(default_rng(seed), "words", LATIN, 16), WHITE, 10, 600, 10))
    labels = shapely.polygons(np.array(page.quads))
    assert len(labels) > 2
    assert shapely.union_all(labels).area > 0.98 * shapely.area(labels).sum()


@pytest.mark.parametrize("radius", [250, -250, 2000])
def test_bent_words_keep_their_ink_and_direction(radius):
    ink = row([hello()] * 4, 14)
    sheet = blank(ink.width + 20, ink.height + 20, BLACK)
    sheet.write(ink, 10, 10, WHITE)
    bent = Arc(sheet.image.size, radius).bend(sheet)
    assert_labels_fit_ink(bent, slack=8)
    across, down = np.transpose([quad[1] - quad[0] for quad in bent.quads])
    assert (across > 0).all()
    assert (np.sign(down) == np.sign(radius) * np.array([-1, -1, 1, 1])).all()


@pytest.mark.parametrize("seed", range(12))
def test_decorated_lettering_stays_in_its_label(seed):
    ink = hello(60)
    sheet = blank(ink.width + 40, ink.height + 40, BLACK)
    write_decorated(default_rng(seed), sheet, ink, 20, WHITE, 60)
    assert_labels_fit_ink(sheet, slack=8, level=128)


@pytest.mark.parametrize("installed", [True, False])
def test_icons_are_drawn_with_or_without_icon_fonts(monkeypatch, installed):
    if not installed:
        monkeypatch.setattr(graphics, "pictograms", list)
    masks = [graphics.icon(default_rng(seed), 24) for seed in range(30)]
    assert all(mask.shape == (24, 24) and mask.any() for mask in masks)


@pytest.mark.parametrize("degrees", [0, 40, 90, 180, 270])
def test_the_first_edge_follows_the_text(degrees):
    sheet, scene, angle = blank(200, 60, WHITE), blank(SIDE, SIDE, WHITE), np.radians(degrees)
    sheet.write(hello(), 10, 10, BLACK)
    scene.lay(sheet, pose(default_rng(0), (200, 60), angle, 0) + SIDE / 2)
    edge = scene.quads[0][1] - scene.quads[0][0]
    assert edge / np.linalg.norm(edge) == pytest.approx([np.cos(angle), np.sin(angle)], abs=1e-4)


def test_a_line_label_spans_its_words():
    words, line = (Pen(default_rng(0), unit, LATIN, 20).line(500) for unit in ("words", "lines"))
    assert len(words.texts) > 1
    assert line.texts == [" ".join(words.texts)]
    assert line.boxes[0] == pytest.approx([*words.boxes.min(0)[:2], *words.boxes.max(0)[2:]])


def test_cut_faint_and_tiny_words_are_ignored_and_unseen_ones_dropped():
    page, ink = blank(SIDE, SIDE, WHITE), hello()
    page.write(ink, 50, 50, BLACK)
    page.write(ink, SIDE - ink.width / 4, 100, BLACK)
    page.write(ink, 50, 150, (245, 245, 245))
    page.write(hello(5), 50, 200, BLACK)
    page.write(ink, SIDE + 10, 250, BLACK)
    ignored = finish(default_rng(0), page, photographed=False).ignored
    assert ignored.tolist() == [False, True, True, True]


@pytest.mark.parametrize("seed", range(3))
def test_text_in_a_background_is_painted_out(tmp_path, seed):
    pixels = np.full((300, 400, 3), 200, np.uint8)
    pixels[130:170, 100:300] = 0
    Image.fromarray(pixels).save(tmp_path / "a.png")
    labelled = photo(tmp_path / "a.png", rectangle(200, 40) + np.array([100, 130]))
    assert photo_crop(default_rng(seed), photo(tmp_path / "a.png")).min() == 0
    assert photo_crop(default_rng(seed), labelled).min() > 180


def test_validation_photos_are_never_backgrounds(tmp_path):
    photos = [photo(tmp_path / f"{index}.jpg") for index in range(50)]
    used = SyntheticText(photos).backgrounds
    assert 0 < len(used) < len(photos)
    assert not any(is_validation(sample.name) for sample in used)


def test_a_pickled_source_renders_the_same():
    source = SyntheticText()
    copy = pickle.loads(pickle.dumps(source))
    np.testing.assert_equal(copy.render(default_rng(1)), source.render(default_rng(1)))


def test_symbol_fonts_are_left_out_and_few_fonts_bring_advice(monkeypatch, caplog):
    listing = "Dingbats\t/a.ttf\t0\t\t0\t80\nPlain\t/b.ttf\t0\t\t0\t80\n"
    monkeypatch.setattr(fonts, "pictograms", list)
    monkeypatch.setattr(fonts, "families", fonts.families.__wrapped__)
    monkeypatch.setattr(subprocess, "check_output", lambda *_, **__: listing)
    assert [[face.path for face in family] for family in fonts.families(LATIN)] == [["/b.ttf"]]
    fonts.check_fonts()
    assert "apt install" in caplog.text
    listing = ""
    with pytest.raises(InputError, match=r"no fonts.*apt install"):
        fonts.check_fonts()


def test_the_command_writes_what_the_live_source_renders(tmp_path):
    assert synth(tmp_path, "--seed", "5", "--workers", "2") == 0
    samples = read_dataset(tmp_path / "Label.txt")
    assert len(samples) == 3
    for index, sample in enumerate(samples):
        pixels, (quads, ignored, _), _ = SyntheticText().render(default_rng((5, index)))
        assert cv2.PSNR(sample.read(), pixels) > 22
        np.testing.assert_allclose(sample.quads[~ignored], quads[~ignored], atol=0.06)
        np.testing.assert_equal(sample.ignored, ignored)
        assert sample.directed[~ignored].all()


def test_an_existing_data_set_is_not_overwritten(tmp_path, capsys):
    (tmp_path / "Label.txt").write_text("mine")
    assert synth(tmp_path) == 1
    assert "not empty" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("option", ["--count=0", "--workers=0", "--seed=-1"])
def test_impossible_numbers_are_wrong_usage(tmp_path, option):
    with pytest.raises(SystemExit, match="2"):
        synth(tmp_path, option)


def test_no_deep_learning_framework_is_imported():
    code = "import sys, tfcrpn.data.synthetic; print({'keras', 'tensorflow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
