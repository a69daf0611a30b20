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
    "fonts-noto-core fonts-noto-cjk fonts-urw-base35 fonts-open-sans fonts-lato fonts-lobster"
)
ENOUGH_FAMILIES = 10
# These draw something else for the letters' codes, next to nothing, or words that overlap.
_UNREADABLE = re.compile(
    r"symbol|dings|dingbat|D050000L|math|emoji|icon|awesome|barcode|hairline|nastaliq", re.I
)


class Face(NamedTuple):
    path: str
    number: int  # within a font collection
    monospaced: bool
    slanted: bool


@functools.cache
def families(script: Script) -> list[list[Face]]:
    """The faces that hold all of the script, by family so that large families do not dominate."""
    if script.joined and not features.check("raqm"):
        return []  # Pillow would leave the letters unjoined.
    charset = " ".join(f"{ord(character):x}" for character in script.alphabet)
    pattern = f":outline=true:color=false:variable=false:weight=[45 215]:charset={charset}"
    fields = r"%{family[0]}\t%{file}\t%{index}\t%{spacing}\t%{slant}\n"
    try:
        listing = subprocess.check_output(["fc-list", "--format", fields, pattern], text=True)
    except FileNotFoundError:
        raise InputError(f"fc-list is needed to find fonts. {INSTALL}") from None
    found = defaultdict(list)
    for row in sorted(listing.splitlines()):
        family, path, number, spacing, slant = row.split("\t")
        if not _UNREADABLE.search(family) and path.lower().endswith((".ttf", ".otf", ".ttc")):
            # Regional editions of a CJK font look alike.
            name = re.sub(r" CJK \w+", " CJK", family)
            found[name].append(Face(path, int(number), spacing == "100", slant != "0"))
    return list(found.values())


def check_fonts() -> None:
    """Refuses to go on without a Latin font, and warns where variety will suffer."""
    count = len(families(LATIN))
    if not count:
        raise InputError(f"no fonts were found. {INSTALL}")
    gaps = [f"none for {script.name}" for script in SCRIPTS if not families(script)]
    if count < ENOUGH_FAMILIES:
        gaps.append(f"only {count} families for Latin")
    if gaps:
        logging.getLogger(__name__).warning("Too few fonts: %s. %s", ", ".join(gaps), INSTALL)
