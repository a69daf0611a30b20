"""The system's fonts, as fontconfig lists them."""

import functools
import logging
import re
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator
from PIL import ImageFont, features

from tfcrpn.data.synthetic.chance import pick, pick_weighted
from tfcrpn.data.synthetic.scripts import LATIN, SCRIPTS, Script, characters
from tfcrpn.errors import InputError

INSTALL = (
    "On Debian or Ubuntu: apt install fontconfig libfribidi0 fonts-dejavu fonts-liberation "
    "fonts-noto-core fonts-noto-cjk fonts-urw-base35 fonts-open-sans fonts-lato fonts-lobster "
    "fonts-symbola fonts-material-design-icons-iconfont fonts-indic fonts-dseg fonts-ocr-b "
    "fonts-courier-prime fonts-comic-neue fonts-dkg-handwriting fonts-breip fonts-sjfonts"
)
ENOUGH_FAMILIES = 10
# These draw something else for the letters' codes, next to nothing, or words that overlap.
_UNREADABLE = re.compile(
    r"symbol|dings|dingbat|D050000L|math|emoji|icon|awesome|barcode|hairline|nastaliq|DSEG|^Ani$|"
    # Of the hundreds of Ænigma fonts, these are plainly letters.
    r"^(?!(36 days ago Thick|Alpha Beta|Bobcaygeon|Chumbly|Classic Trash 1|Corpulent Caps.*|"
    r"Crackdown R2|Dynamic|Edit Undo|Extraction|Fatboy Slim BLTC 2|Freak Turbulence|Gesture|"
    r"Fully Completely|Hand Me Down S|Homespun TT|Hyde|Ink Swipes|Jawbreaker|Jekyll|Lamebrain|"
    r"Johnny Mac Scrawl|Mad's Scrawl|Lights Out|Mysterons) BRK).*BRK",
    re.I,
)
_HANDWRITTEN = re.compile(
    r"hand(writing| me)|script|scrawl|comic|breip|chilanka|delphine|domestic manners|abogado|humor|"
    r"junkyard|karumbi|kristi|purisa|steve|yusei|klee|kaiti|Z003|because we|ecolier|tomson|jekyll",
    re.I,
)
_TYPEWRITTEN = re.compile(r"mono\b|courier|typewriter|OCR", re.I)
# Most documents are set in the likes of Helvetica, Times, Courier and Calibri.
_USUAL = re.compile(r"Liberation|Nimbus|Courier Prime$|Carlito")
_SEGMENTS = re.compile(r"DSEG\d+ (Classic|Modern)")
Style = Literal["any", "text", "typed", "handwritten", "segments"]
_BOLD = 180  # on fontconfig's scale
# Stretches of each font's codes whose pictures do not look like letters.
_UNICODE_PICTURES = (
    "2600-2606 260e-261f 2654-2668 2701-2712 2720-2756 2794-27be "
    "1f300-1f3e2 1f400-1f4a1 1f4bb-1f517 1f525-1f53d 1f56d-1f5d1 1f680-1f6c5"
)
_PICTOGRAMS = {
    "Symbola": _UNICODE_PICTURES,
    "Noto Sans Symbols2": _UNICODE_PICTURES,
    "Material Icons": "e0af-e0d9 e145-e159 e2bc-e2c9 e307-e338 e530-e54e e7e9-e80e e84d-e8cd",
}


class Face(NamedTuple):
    family: str
    path: str
    number: int  # within a font collection
    monospaced: bool
    slanted: bool
    bold: bool


@functools.cache
def families(script: Script, style: Style = "any") -> list[list[Face]]:
    """The faces that hold all of the script, by family so that large families do not dominate.

    Where no family has the style, any will do.
    """
    if style == "segments":
        displays = _families("0123456789.:-")
        return [faces for faces in displays if _SEGMENTS.match(faces[0].family)] or families(script)
    if style != "any":
        fitting = [faces for faces in families(script) if _has(faces, style)]
        usual = [faces for faces in fitting if _USUAL.match(faces[0].family)]
        return fitting + 3 * usual or families(script)
    if (script.shaped or script.right_to_left) and not features.check("raqm"):
        return []  # Pillow would leave the letters unjoined, or in the wrong order.
    found = _families(script.alphabet)
    return [faces for faces in found if not _UNREADABLE.search(faces[0].family)]


def any_face(rng: Generator, script: Script, style: Style, *, bold: bool = False) -> Face:
    family = pick(rng, families(script, style))
    family = [face for face in family if bold and face.bold] or family
    return pick_weighted(
        rng, {face: (0.08 if face.slanted else 1) * (0.5 if face.bold else 1) for face in family}
    )


def any_script(rng: Generator, scripts: Sequence[Script]) -> Script:
    """One of those that have a font, by their shares; failing that, Latin."""
    shares = {script: script.share for script in scripts if families(script)}
    return pick_weighted(rng, shares or {LATIN: 1})


def load(face: Face, script: Script, size: float) -> ImageFont.FreeTypeFont:
    """The face with letters of the usual height for `size`, which some faces fall far short of."""
    shaped = script.shaped or script.right_to_left
    layout = ImageFont.Layout.RAQM if shaped else ImageFont.Layout.BASIC  # BASIC is faster
    points = round(size * _enlargement(face, script))
    return ImageFont.truetype(face.path, points, face.number, layout_engine=layout)


@functools.cache
def _enlargement(face: Face, script: Script) -> float:
    font = ImageFont.truetype(face.path, 100, face.number)
    if script.cased:
        return 70 / max(-font.getbbox("H", anchor="ls")[1], 35)
    letters = max(script.syllable, key=lambda slot: slot[0])[1][:30:4]
    _, tops, _, bottoms = np.transpose([font.getbbox(letter) for letter in letters])
    return float(np.clip(56 / max(np.median(bottoms - tops), 1), 1, 1.5))


def _has(family: list[Face], style: Style) -> bool:
    first = family[0]
    if _HANDWRITTEN.search(first.family):
        return style == "handwritten"
    if first.monospaced or _TYPEWRITTEN.search(first.family):
        return style == "typed"
    # Families made for running text come with bold faces, and mostly with italic ones.
    complete = len(family) >= 4 or (first.family.startswith("Noto") and len(family) >= 2)
    return style == "text" and complete


def _families(alphabet: str) -> list[list[Face]]:
    charset = " ".join(f"{ord(character):x}" for character in alphabet)
    pattern = f":outline=true:color=false:variable=false:weight=[45 215]:charset={charset}"
    found = defaultdict(list)
    for row in _list_fonts(pattern, "family[0]", "file", "index", "spacing", "slant", "weight"):
        family, path, number, spacing, slant, weight = row
        if path.lower().endswith((".ttf", ".otf", ".ttc")):
            # Regional editions of a CJK font look alike.
            name = re.sub(r" CJK \w+", " CJK", family)
            traits = spacing == "100", slant != "0", float(weight) >= _BOLD
            found[name].append(Face(name, path, int(number), *traits))
    return list(found.values())


@functools.cache
def pictograms() -> list[tuple[str, str]]:
    """The file of each icon font that is installed, and the characters to draw with it."""
    return [
        (path, "".join(sorted(set(characters(wanted)) & set(characters(held)))))
        for family, wanted in _PICTOGRAMS.items()
        for path, held in _list_fonts(f"{family}:fontformat=TrueType", "file", "charset")[:1]
    ]


def _list_fonts(pattern: str, *fields: str) -> list[list[str]]:
    row = r"\t".join(f"%{{{field}}}" for field in fields) + r"\n"
    try:
        listing = subprocess.check_output(["fc-list", "--format", row, pattern], text=True)
    except FileNotFoundError:
        raise InputError(f"fc-list is needed to find fonts. {INSTALL}") from None
    return [line.split("\t") for line in sorted(listing.splitlines())]


def check_fonts(scripts: Sequence[Script] = SCRIPTS) -> None:
    """Refuses to go on without a Latin font, and warns where variety will suffer."""
    count = len(families(LATIN))
    if not count:
        raise InputError(f"no fonts were found. {INSTALL}")
    gaps = [f"none for {script.name}" for script in scripts if not families(script)]
    if count < ENOUGH_FAMILIES:
        gaps.append(f"only {count} families for Latin")
    if not pictograms():
        gaps.append("none for icons")
    if gaps:
        logging.getLogger(__name__).warning("Too few fonts: %s. %s", ", ".join(gaps), INSTALL)
