"""The system's fonts, as fontconfig lists them."""

import functools
import logging
import re
import subprocess
from collections import defaultdict
from typing import NamedTuple

from PIL import features

from tfcrpn.data.synthetic.scripts import LATIN, SCRIPTS, Script
from tfcrpn.errors import InputError

INSTALL = (
    "On Debian or Ubuntu: apt install fontconfig libfribidi0 fonts-dejavu fonts-liberation "
    "fonts-noto-core fonts-noto-cjk fonts-urw-base35 fonts-open-sans fonts-lato fonts-lobster "
    "fonts-symbola fonts-material-design-icons-iconfont"
)
ENOUGH_FAMILIES = 10
# These draw something else for the letters' codes, next to nothing, or words that overlap.
_UNREADABLE = re.compile(
    r"symbol|dings|dingbat|D050000L|math|emoji|icon|awesome|barcode|hairline|nastaliq", re.I
)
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
    path: str
    number: int  # within a font collection
    monospaced: bool
    slanted: bool
    bold: bool


@functools.cache
def families(script: Script) -> list[list[Face]]:
    """The faces that hold all of the script, by family so that large families do not dominate."""
    if script.joined and not features.check("raqm"):
        return []  # Pillow would leave the letters unjoined.
    charset = " ".join(f"{ord(character):x}" for character in script.alphabet)
    pattern = f":outline=true:color=false:variable=false:weight=[45 215]:charset={charset}"
    found = defaultdict(list)
    for row in _list_fonts(pattern, "family[0]", "file", "index", "spacing", "slant", "weight"):
        family, path, number, spacing, slant, weight = row
        if not _UNREADABLE.search(family) and path.lower().endswith((".ttf", ".otf", ".ttc")):
            # Regional editions of a CJK font look alike.
            name = re.sub(r" CJK \w+", " CJK", family)
            face = Face(path, int(number), spacing == "100", slant != "0", float(weight) >= _BOLD)
            found[name].append(face)
    return list(found.values())


@functools.cache
def pictograms() -> list[tuple[str, str]]:
    """The file of each icon font that is installed, and the characters to draw with it."""
    return [
        (path, "".join(map(chr, sorted(_codes(wanted) & _codes(held)))))
        for family, wanted in _PICTOGRAMS.items()
        for path, held in _list_fonts(f"{family}:fontformat=TrueType", "file", "charset")[:1]
    ]


def _codes(ranges: str) -> set[int]:
    bounds = ([int(end, 16) for end in stretch.split("-")] for stretch in ranges.split())
    return {code for ends in bounds for code in range(ends[0], ends[-1] + 1)}


def _list_fonts(pattern: str, *fields: str) -> list[list[str]]:
    row = r"\t".join(f"%{{{field}}}" for field in fields) + r"\n"
    try:
        listing = subprocess.check_output(["fc-list", "--format", row, pattern], text=True)
    except FileNotFoundError:
        raise InputError(f"fc-list is needed to find fonts. {INSTALL}") from None
    return [line.split("\t") for line in sorted(listing.splitlines())]


def check_fonts() -> None:
    """Refuses to go on without a Latin font, and warns where variety will suffer."""
    count = len(families(LATIN))
    if not count:
        raise InputError(f"no fonts were found. {INSTALL}")
    gaps = [f"none for {script.name}" for script in SCRIPTS if not families(script)]
    if count < ENOUGH_FAMILIES:
        gaps.append(f"only {count} families for Latin")
    if not pictograms():
        gaps.append("none for icons")
    if gaps:
        logging.getLogger(__name__).warning("Too few fonts: %s. %s", ", ".join(gaps), INSTALL)
