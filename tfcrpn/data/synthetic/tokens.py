"""Made-up words, numbers and codes. None holds a space, so each is one label."""

import re
import string

from numpy.random import Generator

from tfcrpn.data.synthetic.chance import log_uniform, pick, pick_weighted
from tfcrpn.data.synthetic.scripts import LATIN, Script

# Forms, in which each 0 becomes a digit, each A a capital, each ? either and each * a word.
NUMBERS = (
    "0 0 0 00 00 00 000 0000 0.0 0.00 00.00 000.00 0,000.00 $0.00 $00 00% -0.0 +00 00:00 0,000 "
    "00/00/0000 0000-00-00 00.00.00 000-0000 (00) [0] 0. A A0 A00 AA0000 0/00/00 #000 00000 & - "
    "00:00:00 0000000000"
)
AMOUNTS = (
    "0.00 00.00 000.00 0,000.00 00,00 $0.00 $000.00 -0.00 -000.00 +0.0 (00.00) (0,000) 00.00- "
    "00.0% -0.0% +00.0% -$00.00 ($000) 0.000 000 0,000,000 .00 <0.00 0.0e-0"
)
LONE = "0 0 0 0 0 1 1 A A ? 00 I x -"
SHORT = "0 0 00 00 00 000 00% A A0 0A AA 0.00 $0"  # as on doors, buses and price tags
_COMPOUNDS = (
    'www.*.com *@*.org *.* *_* *_*_* *-* *\'s (*) "*" #* */* *() *(*) *[*] *=* <*> *::* '
    "*.*(*) *_*(*, *(*(*)): *.*.* */*/*.*"
)
_ADDRESSES = (
    "https://www.*.com/*/*-*-*/000000 http://*.*.org/*_*/*.html#* *.*00@*-*.co.uk /*/*/*_*/*/*.* "
    "????????-????-????-????-???????????? 000.000.0.00:0000 ??:??:??:??:??:?? C:\\*\\*\\*.* "
    "AA00000000000000000000 AA00AAAA00000000000000 0000-0000-0000-0000 *.*.*.*(*=*)"
)
_FILLERS = {
    "0": string.digits,
    "A": string.ascii_uppercase,
    "?": string.digits + string.ascii_uppercase,
}


def filled_in(rng: Generator, forms: str) -> str:
    """One of the `forms`, which are parted by spaces, with its blanks filled."""
    return re.sub(
        r"[0A?*]",
        lambda blank: LATIN.spell(rng) if blank[0] == "*" else pick(rng, _FILLERS[blank[0]]),
        pick(rng, forms.split()),
    )


def word(rng: Generator, script: Script, *, prose: bool) -> str:
    """A word or a number; in `prose`, sometimes with punctuation."""
    roll = rng.random()
    if roll < (0.1 if script.cased else 0.05):
        return filled_in(rng, NUMBERS)
    if roll < 0.14 and script == LATIN:
        return compound(rng)
    text = script.spell(rng)
    if prose and script.cased:
        text = text.title() if rng.random() < 0.12 else text
        text += pick_weighted(rng, {"": 85, ",": 6, ".": 6, ":": 1, "?": 1, "!": 1})
    return text + pick(rng, script.stops) if prose and script.stops else text


def compound(rng: Generator) -> str:
    """Words joined by marks, as in a program."""
    return filled_in(rng, _COMPOUNDS)


def long_code(rng: Generator) -> str:
    """An address, a hash, a key or a serial number."""
    if rng.random() < 0.5:
        return filled_in(rng, _ADDRESSES)
    symbols = pick(rng, ("0123456789abcdef", string.ascii_letters + "0123+/", *_FILLERS.values()))
    return "".join(rng.choice(list(symbols), round(log_uniform(rng, 14, 90))))


def passport_line(rng: Generator, length: int) -> str:
    """A line of a machine-readable zone."""
    forms = "P<AAA*<<*<* I<AAA?????????0 *<<* ?????????0AAA0000000A0000000 0000000A0000000AAA ?*?*?"
    tail = filled_in(rng, "<< << 00 <0")
    return filled_in(rng, forms).upper().ljust(length, "<")[: length - 2] + tail
