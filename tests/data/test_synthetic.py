import itertools
import pickle
import subprocess
import sys
import unicodedata
from pathlib import Path

import cv2
import numpy as np
import pytest
import shapely
from numpy.random import default_rng
from PIL import Image, ImageFont

from tfcrpn.cli import main
from tfcrpn.data.formats import read_dataset
from tfcrpn.data.samples import Sample, is_validation
from tfcrpn.data.synthetic import (
    SyntheticText,
    fonts,
    graphics,
    prose,
    stamps,
    strokes,
    tables,
    tokens,
    widgets,
)
from tfcrpn.data.synthetic.arcs import Arc
from tfcrpn.data.synthetic.backgrounds import photo_crop
from tfcrpn.data.synthetic.canvas import SIDE, blank, pose, rectangle, sheet_of
from tfcrpn.data.synthetic.chance import BLACK, WHITE, grey
from tfcrpn.data.synthetic.column import Column
from tfcrpn.data.synthetic.effects import write_decorated
from tfcrpn.data.synthetic.forms import Form
from tfcrpn.data.synthetic.ink import row
from tfcrpn.data.synthetic.legibility import finish
from tfcrpn.data.synthetic.pen import Pen
from tfcrpn.data.synthetic.scanner import scan
from tfcrpn.data.synthetic.scripts import LATIN, SCRIPTS, Script, brahmic, characters
from tfcrpn.data.synthetic.source import KINDS
from tfcrpn.errors import InputError
from tfcrpn.geometry.quads import signed_areas

IN_DEJAVU = ("Latin", "Vietnamese", "Cyrillic", "Greek", "Armenian", "Arabic", "Hebrew", "Lao")


@pytest.fixture(autouse=True, scope="module")
def only_dejavu(tmp_path_factory):
    """Hides every other font, so that the same pictures are drawn on any machine."""
    folder = tmp_path_factory.mktemp("fonts")
    listing = subprocess.check_output(["fc-list", "--format", "%{file}\\n"], text=True)
    installed = {Path(path).stem: path for path in listing.splitlines()}
    for name in ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono", "DejaVuSerif"):
        (folder / f"{name}.ttf").symlink_to(installed[name])
    settings = folder / "fonts.conf"
    settings.write_text(
        f"<fontconfig><dir>{folder}</dir><cachedir>{folder}</cachedir></fontconfig>"
    )

    def forget_fonts():
        fonts.families.cache_clear()
        fonts.pictograms.cache_clear()

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FONTCONFIG_FILE", str(settings))
        forget_fonts()
        yield
    forget_fonts()


def hello(size=30, text="Hello"):
    return Pen(default_rng(0), LATIN, size).write(text)


def labelled(canvas, unit):
    quads = [quad for quad, tag in zip(canvas.quads, canvas.tags, strict=True) if tag.unit == unit]
    return np.float32(quads).reshape(-1, 4, 2)


def on_black(ink):
    sheet = blank(ink.width + 20, ink.height + 20, BLACK)
    sheet.write(ink, 10, 10, WHITE)
    return sheet


def photo(path, quads=()):
    """A sample whose labels are all ignored."""
    quads = np.array(quads, np.float32).reshape(-1, 4, 2)
    return Sample(path, quads, np.ones(len(quads), bool), np.zeros(len(quads), bool))


def assert_labels_fit_ink(canvas, slack, level=60, unit="words"):
    """All ink is in a label, and comes within `slack` pixels of each side of it."""
    inked = np.argwhere(np.asarray(canvas.image.convert("L")) > level)[:, ::-1] + 0.5
    held = np.zeros(len(inked), bool)
    for quad in labelled(canvas, unit):
        inside = np.array([cv2.pointPolygonTest(quad, point, False) >= 0 for point in inked])
        held |= inside
        for start, end in zip(quad, np.roll(quad, -1, axis=0), strict=True):
            inward = (end - start)[::-1] * (-1, 1) / np.linalg.norm(end - start)
            assert ((inked[inside] - start) @ inward).min() < slack
    assert held.all()


def synth(out, *options):
    return main(["synth", "--count", "3", "--workers", "1", "--out", str(out), *options])


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_has_clockwise_words_within_lines_unless_it_is_text_free(kind):
    for seed in range(6):
        pixels, words, lines = SyntheticText().compose(default_rng(seed), kind)
        assert (pixels.shape, pixels.dtype) == ((SIDE, SIDE, 3), np.uint8)
        for quads, ignored, texts in (words, lines):
            assert quads.shape == (len(ignored), 4, 2) == (len(texts), 4, 2)
            assert quads.dtype == np.float32 and (signed_areas(quads) > 0).all()
            assert (~ignored).any() == (kind not in ("text-free", "dashboard"))
        assert not any(" " in text for text in words.texts)
        counted = shapely.polygons(words.quads[~words.ignored])
        inside = shapely.intersection(counted, shapely.union_all(shapely.polygons(lines.quads)))
        assert (shapely.area(inside) > 0.6 * shapely.area(counted)).all()


@pytest.mark.parametrize(
    "script", [each for each in SCRIPTS if each.name in IN_DEJAVU], ids=lambda script: script.name
)
@pytest.mark.parametrize("manner", ["plain", "spaced", "downwards", "handwritten", "dots"])
def test_quads_hold_all_the_ink_and_little_else(script, manner):
    if not fonts.families(script):
        pytest.skip(f"Pillow needs FriBiDi for {script.name}")
    rng = default_rng(len(manner))
    style = "handwritten" if manner == "handwritten" else "any"
    pen = Pen(rng, script, 30, style, tracking=0.2 * (manner == "spaced"), dots=manner == "dots")
    ink = pen.join([pen.write(pen.letters(count)) for count in (3, 6, 4)])
    if manner == "downwards":
        ink = pen.spread(pen.letters(5), 36, downwards=True)
    sheet, scene = on_black(ink), blank(SIDE, SIDE, BLACK)
    scene.lay(sheet, pose(rng, sheet.image.size, rng.uniform(0, 7), 1) + SIDE / 2)
    for unit in ("words", "lines"):
        assert_labels_fit_ink(scene, slack=5, unit=unit)


@pytest.mark.parametrize("text", ["1", "I", "-", "."])
def test_a_thin_character_gets_a_box_of_half_a_font_size(text):
    width, height = np.diff(hello(40, text).boxes[0].reshape(2, 2), axis=0)[0]
    assert width >= 20 and height >= 24


@pytest.mark.parametrize(
    "block",
    [tables.grid, prose.listing, tables.table, tables.prices, prose.bullets, "blanks", "boxes"],
    ids=lambda block: getattr(block, "__name__", block),
)
@pytest.mark.parametrize("seed", range(4))
def test_words_and_lines_in_rows_stand_apart(block, seed):
    page, pen = blank(SIDE, SIDE, WHITE), Pen(default_rng(seed), LATIN, 16)
    block = getattr(Form(pen, BLACK), block) if isinstance(block, str) else block
    column = Column(page, pen, WHITE, 10, 600, 10)
    column.leading = 10  # as if the font were much taller than its size
    column.fill({block: 1})
    labels = shapely.polygons(labelled(page, "words"))
    assert len(labels) > 2
    assert shapely.union_all(labels).area > 0.98 * shapely.area(labels).sum()
    # Less their margins, lines are at least 1.3 font sizes apart.
    widened = labelled(page, "lines") + np.outer([-1, 1, 1, -1], [(0.65 - 0.17) * 16, 0])
    lines = shapely.polygons(widened)
    assert shapely.union_all(lines).area > 0.999 * shapely.area(lines).sum()


@pytest.mark.parametrize("tracking", np.linspace(0, 1.8, 19))
def test_spaced_words_stay_whole_and_share_a_line_only_when_close(tracking):
    pen = Pen(default_rng(0), LATIN, 20, tracking=tracking)
    ink = pen.join([pen.write("ANNUAL"), pen.write("REPORT")])
    assert [tag.text for tag in ink.tags if tag.unit == "words"] == ["ANNUAL", "REPORT"]
    lines = [tag.text for tag in ink.tags if tag.unit == "lines"]
    assert lines == (["ANNUAL", "REPORT"] if pen.space > 20 else ["ANNUAL REPORT"])
    assert not 20 < pen.space <= 26


@pytest.mark.parametrize("radius", [250, -250, 2000])
def test_bent_words_keep_their_ink_and_direction(radius):
    sheet = on_black(row([hello()] * 4, 14))
    bent = Arc(sheet.image.size, radius).bend(sheet)
    assert_labels_fit_ink(bent, slack=8)
    across, down = np.transpose([quad[1] - quad[0] for quad in labelled(bent, "words")])
    assert (across > 0).all()
    assert (np.sign(down) == np.sign(radius) * np.array([-1, -1, 1, 1])).all()


@pytest.mark.parametrize("radius", [90, -90])
def test_a_tight_curve_gives_pieces_of_a_word_and_a_chain_for_its_line(radius):
    sheet = on_black(hello(text="HARBOURMASTER"))
    bent = Arc(sheet.image.size, radius).bend(sheet)
    pieces = [tag.text for tag in bent.tags if tag.unit == "words"]
    assert "".join(pieces) == "HARBOURMASTER" and {*map(len, pieces)} <= {2, 3, 4}
    chain = shapely.polygons(labelled(bent, "lines"))
    assert len(chain) > 3
    assert all(a.intersection(b).area > 0.25 * a.area for a, b in itertools.pairwise(chain))
    assert_labels_fit_ink(bent, slack=12, unit="lines")


@pytest.mark.parametrize("seed", range(4))
def test_a_seal_reads_clockwise_above_and_anticlockwise_below(seed):
    quads = labelled(stamps.seal(default_rng(seed), LATIN, 200, BLACK), "words")
    outwards, down = quads.mean(axis=1) - 200, quads[:, 3] - quads[:, 0]
    distances = np.linalg.norm(outwards, axis=1)
    on_ring = distances > 110
    cosines = (outwards * down).sum(axis=1) / distances / np.linalg.norm(down, axis=1)
    assert on_ring.sum() > 2 and (abs(cosines[on_ring]) > 0.98).all()
    assert (cosines[on_ring & (outwards[:, 1] < -60)] < 0).all()
    assert (outwards[on_ring & (cosines > 0), 1] > 0).all()


@pytest.mark.parametrize("seed", range(4))
def test_a_badge_is_an_opaque_disc_that_holds_its_labels(seed):
    disc = stamps.badge(default_rng(seed), LATIN, 120)
    alpha = np.asarray(disc.image)[..., 3]
    assert alpha[0, 0] == 0 and alpha[60:180, 60:180].min() > 180
    distances = np.linalg.norm(labelled(disc, "words").mean(axis=1) - 120, axis=1)
    assert len(distances) > 1 and distances.max() < 110


def test_only_descenders_are_lengthened():
    font = ImageFont.truetype("DejaVuSans.ttf", 40)
    level, hanging = (strokes.rasterise(font, text) for text in ("once", "gypsy"))
    np.testing.assert_array_equal(strokes.lengthened(level, 40, 2).mask, level.mask)
    longer = strokes.lengthened(hanging, 40, 2)
    assert longer.rise == hanging.rise and longer.height >= hanging.height + 4
    np.testing.assert_array_equal(longer.mask[: longer.rise], hanging.mask[: hanging.rise])


def test_an_overprint_is_ignored_only_where_it_crosses_text():
    page, mark = blank(SIDE, SIDE, WHITE), sheet_of(hello(), BLACK)
    page.write(hello(), 50, 50, BLACK)
    for corner in (55, 300):
        page.overprint(mark, rectangle(*mark.image.size) + corner)
    _, words, lines = finish(default_rng(0), page, "screen")
    assert words.ignored.tolist() == lines.ignored.tolist() == [False, True, False]


@pytest.mark.parametrize("seed", range(12))
def test_scanning_keeps_thin_print_beside_heavy_print(seed):
    page = blank(SIDE, SIDE, WHITE)
    page.draw.rectangle((0, 0, SIDE, 100), BLACK)
    page.write(thin := hello(12), 200, 300, grey(130))
    scanned = scan(default_rng(seed), np.array(page.image.convert("RGB")), 12)[..., 0]
    darkness = np.median(scanned) - scanned[300 : 300 + thin.height, 200 : 200 + thin.width]
    assert np.mean(darkness[thin.mask > 160] > 25) > 0.6


def test_indic_marks_follow_a_consonant():
    devanagari = brahmic("Devanagari", 1, 0x900)
    words = [devanagari.spell(default_rng(seed)) for seed in range(300)]
    assert any("\N{DEVANAGARI SIGN VIRAMA}" in word for word in words)
    for word in words:
        for before, mark in itertools.pairwise(" " + word):
            if "VOWEL SIGN" in unicodedata.name(mark) or "VIRAMA" in unicodedata.name(mark):
                assert before in characters("915-939")


def test_a_script_outside_the_mix_can_be_written():
    georgian = Script("Georgian", 1, [(1, characters("10d0-10f0"))], longest=11)
    assert not set(georgian.alphabet) & set("".join(script.alphabet for script in SCRIPTS))
    texts = SyntheticText(scripts=[georgian]).compose(default_rng(0), "notebook").words.texts
    assert np.mean([set(text) <= set(georgian.alphabet) for text in texts]) > 0.8


def test_passport_lines_have_their_length_and_alphabet():
    lines = [tokens.passport_line(default_rng(seed), 44) for seed in range(50)]
    assert all(len(line) == 44 and line.replace("<", "").isalnum() for line in lines)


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


@pytest.mark.parametrize("seed", range(6))
def test_a_row_of_icons_stays_in_its_column_and_has_no_label(seed):
    page = blank(SIDE, SIDE, BLACK)
    widgets.icons(Column(page, Pen(default_rng(seed), LATIN, 20), BLACK, 100, 300))
    left, _, right, _ = page.image.convert("L").getbbox()
    assert 100 <= left < right <= 400 and not page.tags


@pytest.mark.parametrize("degrees", [0, 40, 90, 180, 270])
def test_the_first_edge_follows_the_text(degrees):
    sheet, scene, angle = blank(200, 60, WHITE), blank(SIDE, SIDE, WHITE), np.radians(degrees)
    sheet.write(hello(), 10, 10, BLACK)
    scene.lay(sheet, pose(default_rng(0), (200, 60), angle, 0) + SIDE / 2)
    edge = scene.quads[0][1] - scene.quads[0][0]
    assert edge / np.linalg.norm(edge) == pytest.approx([np.cos(angle), np.sin(angle)], abs=1e-4)


def test_a_line_label_spans_its_words():
    ink = Pen(default_rng(0), LATIN, 20).line(500)
    *words, line = ink.tags
    assert len(words) > 1 and line.unit == "lines"
    assert line.text == " ".join(word.text for word in words)
    assert ink.boxes[-1] == pytest.approx([*ink.boxes[:-1].min(0)[:2], *ink.boxes[:-1].max(0)[2:]])


def test_cut_faint_and_tiny_words_are_ignored_and_unseen_ones_dropped():
    page, ink = blank(SIDE, SIDE, WHITE), hello()
    page.write(ink, 50, 50, BLACK)
    page.write(ink, SIDE - ink.width / 4, 100, BLACK)
    page.write(ink, 50, 150, (245, 245, 245))
    page.write(hello(5), 50, 200, BLACK)
    page.write(ink, SIDE + 10, 250, BLACK)
    ignored = finish(default_rng(0), page, "screen").words.ignored
    assert ignored.tolist() == [False, True, True, True]


def test_pale_print_small_print_and_a_long_code_that_leaves_the_frame_count():
    page = blank(SIDE, SIDE, WHITE)
    page.write(hello(), 50, 50, grey(240))
    page.write(hello(7, "some"), 50, 100, BLACK)
    page.write(hello(text="0123456789" * 3), SIDE - 150, 150, BLACK)
    for quads, ignored, _ in finish(default_rng(0), page, "screen")[1:]:
        assert ignored.tolist() == [False] * 3
        assert quads.max() == pytest.approx(SIDE, abs=3)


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
    files = {"Dingbats": "a", "Plain": "b", "Faux Snow BRK": "c", "DSEG7 Classic": "d"}
    listing = "".join(f"{family}\t/{file}.ttf\t0\t\t0\t80\n" for family, file in files.items())
    monkeypatch.setattr(fonts, "pictograms", list)
    monkeypatch.setattr(fonts, "families", fonts.families.__wrapped__)
    monkeypatch.setattr(subprocess, "check_output", lambda *_, **__: listing)
    assert [[face.path for face in family] for family in fonts.families(LATIN)] == [["/b.ttf"]]
    fonts.check_fonts()
    assert "apt install" in caplog.text
    listing = ""
    with pytest.raises(InputError, match=r"no fonts.*apt install"):
        fonts.check_fonts()


@pytest.mark.parametrize("unit", ["words", "lines"])
def test_the_command_writes_what_the_live_source_renders(tmp_path, unit):
    assert synth(tmp_path, "--seed", "5", "--workers", "2", "--unit", unit) == 0
    for name, held in (("Label.txt", unit), ("Lines.txt", "lines"), ("", unit)):
        samples = read_dataset(tmp_path / name)
        assert len(samples) == 3
        for index, sample in enumerate(samples):
            example = SyntheticText().render(default_rng((5, index)))
            quads, ignored, _ = getattr(example, held)
            assert cv2.PSNR(sample.read(), example.image) > 22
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
