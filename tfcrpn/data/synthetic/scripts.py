"""Writing systems, and made-up words in them. A detector needs the look of words, not meaning."""

import string
from collections.abc import Callable
from dataclasses import dataclass

from numpy.random import Generator

from tfcrpn.data.synthetic.chance import pick, pick_weighted

ASCII = string.ascii_letters + string.digits + string.punctuation
# Each 0 becomes a digit, each A a capital and each * a word.
_NUMBERS = (
    "0 0 0 00 00 00 000 0000 0.0 0.00 00.00 000.00 0,000.00 $0.00 $00 00% -0.0 +00 00:00 0,000 "
    "00/00/0000 0000-00-00 00.00.00 000-0000 (00) [0] 0. A A0 A00 AA0000"
)
_COMPOUNDS = (
    'www.*.com *@*.org *.* *_* *_*_* *-* *\'s (*) "*" #* */* *() *(*) *[*] *=* <*> *::* '
    "*.*(*) *_*(*, *(*(*)): *.*.* */*/*.*"
)


@dataclass(frozen=True)
class Script:
    name: str
    share: float
    letters: str  # frequent ones are repeated
    vowels: str = ""  # where given, they roughly alternate with the letters
    longest: int = 11
    square: bool = False  # characters fill a square, and may run downwards
    joined: bool = False  # cursive and right to left

    @property
    def alphabet(self) -> set[str]:
        """What a font must hold to write this script."""
        own = self.letters + self.vowels
        return set(own + own.upper() + (string.digits if self.joined else ASCII))

    def word(self, rng: Generator, case: Callable[[str], str], prose: bool) -> str:
        """A word or a number; in `prose`, sometimes with punctuation."""
        if self.joined:
            return self._spell(rng)
        roll = rng.random()
        if roll < 0.1:
            return number(rng)
        if roll < 0.15 and self.vowels:
            return case(self.compound(rng))
        word = case(self._spell(rng))
        if prose and self.vowels:
            word = word.title() if rng.random() < 0.1 else word
            word += pick_weighted(rng, {"": 85, ",": 6, ".": 6, ":": 1, "?": 1, "!": 1})
        return word

    def compound(self, rng: Generator) -> str:
        """Words joined by marks, as in an address or a program."""
        first, *rest = pick(rng, _COMPOUNDS.split()).split("*")
        return first + "".join(self._spell(rng) + part for part in rest)

    def _spell(self, rng: Generator) -> str:
        # A fifth of the words in prose have one or two letters, and they are the easiest to miss.
        is_short = rng.random() < 0.17
        length = pick(rng, (1, 2, 2)) if is_short else round(rng.triangular(1, 3, self.longest))
        vowel, word = rng.random() < 0.3, ""
        for _ in range(length):
            word += pick(rng, self.vowels if vowel and self.vowels else self.letters)
            vowel ^= rng.random() < (0.9 if vowel else 0.7)
        return word


def number(rng: Generator) -> str:
    """A count, price, date or code."""
    return filled_in(rng, pick(rng, _NUMBERS.split()))


def filled_in(rng: Generator, form: str) -> str:
    fillers = {"0": string.digits, "A": string.ascii_uppercase}
    return "".join(pick(rng, fillers.get(mark, mark)) for mark in form)


def _rows(encoding: str, first: int, last: int) -> str:
    """Rows of a national standard, which lists the everyday characters together."""
    codes = (bytes((row, cell)) for row in range(first, last + 1) for cell in range(0xA1, 0xFF))
    return "".join(code.decode(encoding, "ignore")[:1] for code in codes)


LATIN = Script("Latin", 80, "tttttnnnnsssshhhrrrrdddlllccmmwffggppybbvkjxqz", "eeeeaaaoooiiiuy")
SCRIPTS = (
    LATIN,
    Script("Cyrillic", 4, "нннтттсссррввллккммддппгзбчйхжшцщфь", "оооееааииуыяюэ"),
    Script("Arabic", 3, "ااااللللييممووننررتتببةعدسفهكقأحجشطصىخضزثذغظ", longest=8, joined=True),
    Script("Chinese", 9, _rows("gb2312", 0xB0, 0xD6), longest=14, square=True),
    Script(
        "Japanese",
        2,
        _rows("euc_jp", 0xA4, 0xA5) * 8 + _rows("euc_jp", 0xB0, 0xBF),
        longest=14,
        square=True,
    ),
    Script("Korean", 2, _rows("euc_kr", 0xB0, 0xC8), longest=6, square=True),
)
