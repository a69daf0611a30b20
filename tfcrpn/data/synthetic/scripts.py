"""Writing systems, and made-up words in them. A detector needs the look of words, not meaning."""

import string
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from numpy.random import Generator

from tfcrpn.data.synthetic.chance import pick

ASCII = string.ascii_letters + string.digits + string.punctuation
# A part of a syllable: how often it is there, and its spellings. Frequent ones are repeated.
Slot = tuple[float, Sequence[str]]


@dataclass(frozen=True)
class Script:
    """
    >>> georgian = Script("Georgian", 1, [(1, characters("10d0-10f0"))], longest=11)
    """

    name: str
    share: float
    syllable: Sequence[Slot] = field(hash=False)
    longest: int = 5  # syllables in a word
    cased: bool = False  # has capitals, and the punctuation of ASCII
    square: bool = False  # characters fill a square, and may run downwards
    shaped: bool = False  # letters join or stack, so they cannot be drawn one by one
    right_to_left: bool = False
    stops: str = ""  # its own punctuation

    @cached_property
    def alphabet(self) -> str:
        """What a font must hold to write this script."""
        own = "".join("".join(options) for _, options in self.syllable) + self.stops
        return "".join(sorted(set(own + own.upper() + ASCII if self.cased else own)))

    def spell(self, rng: Generator) -> str:
        slots = list(self.syllable) * round(rng.triangular(0.6, 1.5, self.longest))
        word = "".join(
            options[int(roll / chance * len(options))]
            for (chance, options), roll in zip(slots, rng.random(len(slots)).tolist(), strict=True)
            if roll < chance
        )
        # A fifth of the words in prose have one or two letters, and they are the easiest to miss.
        return word[: pick(rng, (1, 2, 2))] if not self.shaped and rng.random() < 0.14 else word


def characters(ranges: str, base: int = 0) -> str:
    """The assigned characters in hexadecimal ranges such as "e01-e2e e32", counted from `base`."""
    bounds = ([base + int(end, 16) for end in stretch.split("-")] for stretch in ranges.split())
    listed = (chr(code) for ends in bounds for code in range(ends[0], ends[-1] + 1))
    return "".join(character for character in listed if unicodedata.category(character) != "Cn")


def brahmic(name: str, share: float, block: int) -> Script:
    """One of the nine Indian scripts whose Unicode blocks share a layout.

    >>> gujarati = brahmic("Gujarati", 1, 0xA80)
    """
    common = "15 17 1c 1f 24 26 28 2a 2c 2e 2f 30 30 32 35 38 39 "
    consonants = characters("15-18 1a-1d 1f-28 2a-30 32 35-39 " + common * 3, block)
    conjuncts = [chr(block + 0x4D) + consonant for consonant in characters(common, block)]
    syllable: list[Slot] = [
        (0.07, characters("05-09 0f 13", block)),
        (1, consonants),
        (0.16, conjuncts),
        (0.62, characters("3e 3e 3e 3e 3f 3f 40 40 41 42 47 47 48 4b 4c", block)),
        (0.07, characters("02", block)),
    ]
    return Script(name, share, syllable, longest=6, shaped=True)


def _alphabetic(name: str, share: float, consonants: str, vowels: str) -> Script:
    syllable = [(0.8, consonants), (0.12, consonants), (1, vowels), (0.5, consonants)]
    return Script(name, share, syllable, longest=4, cased=True)


def _stacking(name: str, share: float, *slots: tuple[float, str]) -> Script:
    """A script that stacks its marks, and spaces phrases rather than words."""
    syllable = [(chance, characters(ranges)) for chance, ranges in slots]
    return Script(name, share, syllable, longest=10, shaped=True)


def _rows(encoding: str, first: int, last: int) -> str:
    """Rows of a national standard, which lists the everyday characters together."""
    codes = (bytes((row, cell)) for row in range(first, last + 1) for cell in range(0xA1, 0xFF))
    return "".join(code.decode(encoding, "ignore")[:1] for code in codes)


_CONSONANTS, _VOWELS = "tttttnnnnsssshhhrrrrdddlllccmmwffggppybbvkjxqz", "eeeeaaaoooiiiuy"
_ARABIC = "ااااللللييممووننررتتببةعدسفهكقأحجشطصىخضزثذغظ"
_JAPANESE = _rows("euc_jp", 0xA4, 0xA4) * 14 + _rows("euc_jp", 0xA5, 0xA5) * 6
_JAPANESE += _rows("euc_jp", 0xB0, 0xBF)

# Letters only. Their variety keeps the orientation classifier from misreading unseen scripts.
_RARE = {
    "Balinese": "1b13-1b33",
    "Cham": "aa06-aa28",
    "Cherokee": "13a0-13f4",
    "Javanese": "a98f-a9b2",
    "Kaithi": "1108d-110af",
    "Lepcha": "1c00-1c23",
    "Limbu": "1901-191c",
    "Meetei Mayek": "abc0-abe2",
    "Modi": "1160e-1162f",
    "New Tai Lue": "1980-19ab",
    "Ol Chiki": "1c5a-1c77",
    "Tai Tham": "1a20-1a4c",
}

LATIN = _alphabetic("Latin", 38, _CONSONANTS, _VOWELS)
SCRIPTS = (
    LATIN,
    _alphabetic("accented Latin", 3, _CONSONANTS + "çñčšžłß", _VOWELS * 2 + "áàâãäåéèêíóöøúü"),
    _alphabetic("Vietnamese", 1.5, "tnnhhcgmđlbvr", _VOWELS * 4 + characters("1ea1-1ef9").lower()),
    _alphabetic("Cyrillic", 3, "нннтттсссррввллккммддппгзбчйхжшцщфь", "оооееааииуыяюэ"),
    _alphabetic("Greek", 2, "τττννσσςρρππκκμμλλγδθχφβξζψ", "αααοοεειιηυωάέίόή"),
    _alphabetic("Armenian", 1, characters("562-564 566 569-56a 56c-577 579-586"), "աաաեեիոոէ"),
    Script("Arabic", 4, [(1, _ARABIC), (0.9, _ARABIC)], longest=4, shaped=True, right_to_left=True),
    Script("Hebrew", 2.5, [(1, characters("5d0-5ea")), (0.8, "יוהלמאתרב")], 4, right_to_left=True),
    Script("Ethiopic", 1, [(1, characters("1200-1206 1208-1246 1260-1286 1290-12ae"))], longest=7),
    Script("Chinese", 7, [(1, _rows("gb2312", 0xB0, 0xD6))], 16, square=True, stops="\uff0c。、"),
    Script("Japanese", 3.5, [(1, _JAPANESE)], 16, square=True, stops="。、"),
    Script("Korean", 2.5, [(1, _rows("euc_kr", 0xB0, 0xC8))], 6, square=True),
    brahmic("Devanagari", 11, 0x900),
    brahmic("Bengali", 2.5, 0x980),
    brahmic("Gurmukhi", 1.2, 0xA00),
    brahmic("Odia", 1, 0xB00),
    brahmic("Tamil", 1.8, 0xB80),
    brahmic("Telugu", 1.5, 0xC00),
    brahmic("Kannada", 1.2, 0xC80),
    brahmic("Malayalam", 1.2, 0xD00),
    Script(
        "Sinhala",
        1,
        [(1, characters("d9a-d9c da0-da2 da7-db1 db4-dbb dbd dc0-dc6")), (0.6, "්්ාාැිිීුෙො")],
        longest=7,
        shaped=True,
    ),
    _stacking("Thai", 3, (0.25, "e40-e44"), (1, "e01-e2e"), (0.5, "e31 e34-e39"), (0.2, "e48-e49"),
              (0.3, "e32"), (0.4, "e01 e07 e19 e21-e23 e27")),
    _stacking("Lao", 0.8, (0.25, "ec0-ec4"), (1, "e81-e84 e87-e88 e94-e97 e99-e9f ea1-ea3 eaa-eab"),
              (0.5, "eb1 eb4-eb9"), (0.2, "ec8-ec9"), (0.3, "eb2")),
    _stacking("Khmer", 1, (0.2, "1780 178f 1793 1794 179f"), (1, "1780-179c 179f-17a2"),
              (0.7, "17b6 17b6-17c5")),
    _stacking("Myanmar", 1, (1, "1000-1008 1010-1021"), (0.2, "103b-103e"), (0.7, "102c-1032 103a"),
              (0.2, "1037-1038")),
    _stacking("Tibetan", 0.7, (1, "f40-f42 f44-f47 f4f-f51 f53-f56 f58-f5b f5e-f64 f66"),
              (0.3, "f90 f92 fb1-fb3"), (0.5, "f72 f74 f7a f7c"), (0.6, "f42 f44 f51 f53 f66"),
              (1, "f0b")),
    *(Script(name, 0.25, [(1, characters(codes))], longest=8) for name, codes in _RARE.items()),
)  # fmt: skip
