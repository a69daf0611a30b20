"""Setting words into lines and blocks of ink, and measuring their boxes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from tfcrpn.data.synthetic.chance import pick, pick_weighted
from tfcrpn.data.synthetic.fonts import families
from tfcrpn.data.synthetic.scripts import SCRIPTS, Script, number

Unit = Literal["words", "lines"]

MARGIN = 0.07  # around the ink, as a share of the font size
# Drawing glyphs is most of a page's cost, so each pen repeats a small vocabulary.
VOCABULARY = 80


@dataclass
class Ink:
    mask: np.ndarray  # uint8 (height, width), cropped to the ink
    boxes: np.ndarray  # (N, 4): left, top, right, bottom
    texts: list[str]
    rise: int = 0  # rows above the baseline

    @property
    def width(self) -> int:
        return self.mask.shape[1]

    @property
    def height(self) -> int:
        return self.mask.shape[0]


def arrange(inks: Sequence[Ink], lefts: Sequence[int], tops: Sequence[int]) -> Ink:
    """Joins inks into one. `tops` are measured from its baseline."""
    rise = -min(tops)
    places = [(ink, x, y + rise) for ink, x, y in zip(inks, lefts, tops, strict=True)]
    height = max(y + ink.height for ink, _, y in places)
    mask = np.zeros((height, max(x + ink.width for ink, x, _ in places)), np.uint8)
    for ink, x, y in places:
        mask[y : y + ink.height, x : x + ink.width] = ink.mask
    boxes = np.concatenate([ink.boxes + np.array([x, y, x, y]) for ink, x, y in places])
    return Ink(mask, boxes, [text for ink in inks for text in ink.texts], rise)


def row(inks: Sequence[Ink], gap: int) -> Ink:
    lefts = np.cumsum([0] + [ink.width + gap for ink in inks[:-1]]).tolist()
    return arrange(inks, lefts, [-ink.rise for ink in inks])


def stack(inks: Sequence[Ink], gap: int, align: float) -> Ink:
    """`align` runs from 0, flush left, to 1, flush right."""
    width = max(ink.width for ink in inks)
    tops = np.cumsum([0] + [ink.height + gap for ink in inks[:-1]]).tolist()
    return arrange(inks, [int(align * (width - ink.width)) for ink in inks], tops)


def any_script(rng: Generator, unit: Unit) -> Script:
    """Scripts that do not space their words matter most to a detector of lines."""
    boost = 4 if unit == "lines" else 1
    shares = {script: script.share * (boost if script.square else 1) for script in SCRIPTS}
    return pick_weighted(rng, {script: shares[script] for script in SCRIPTS if families(script)})


class Pen:
    """Writes made-up text in one random face.

    `tracking` spaces letters out, in font sizes. `compounds` is the share of words as in a program.
    """

    def __init__(
        self,
        rng: Generator,
        unit: Unit,
        script: Script,
        size: float,
        *,
        prose: bool = False,
        monospaced: bool = False,
        bold: bool = False,
        tracking: float = 0,
        compounds: float = 0,
    ) -> None:
        self.rng, self.unit, self.script, self.prose = rng, unit, script, prose
        self.size, self.compounds = round(size), compounds
        fixed = [family for family in families(script) if monospaced and family[0].monospaced]
        # Families made for running text come with bold and italic faces.
        plain = prose and rng.random() < 0.7
        complete = [family for family in families(script) if plain and len(family) >= 4]
        family = pick(rng, fixed or complete or families(script))
        family = [face for face in family if bold and face.bold] or family
        face = pick_weighted(rng, {face: 0.15 if face.slanted else 1 for face in family})
        self.font = ImageFont.truetype(face.path, self.size, face.number)
        cases: Sequence[Callable[[str], str]] = (str.upper, str.upper, str.title, str.lower)
        self.case = str.lower if prose and rng.random() < 0.9 else pick(rng, cases)
        self.tracking = 0 if script.joined else round(tracking * size)
        own = self.font.getlength(" ") / self.size
        space = own * rng.uniform(1.1, 1.5) if own > 0.45 else rng.uniform(0.23, 0.42)
        # Runs of square characters read as one unless they stand well apart.
        self.space = round(size * (space + 0.4 * script.square)) + 2 * self.tracking
        self._words: dict[int, Ink] = {}

    def word(self) -> Ink:
        slot = int(self.rng.integers(VOCABULARY))
        if slot not in self._words:
            self._words[slot] = self.write(self._text())
        return self._words[slot]

    def number(self) -> Ink:
        return self.word() if self.script.joined else self.write(number(self.rng))

    def line(self, width: float, most: int = 100) -> Ink:
        """Up to `most` words that fit in `width`. A lone word may be wider."""
        words = [self.word()]
        width -= words[0].width
        while len(words) < most and (width := width - self.space - (word := self.word()).width) > 0:
            words.append(word)
        line = row(words[::-1] if self.script.joined else words, self.space)
        if self.unit == "words":
            return line
        return self._label(line, " ".join(word.texts[0] for word in words))

    def column(self) -> Ink:
        """A word of upright letters, running downwards."""
        text = "".join(filter(str.isalnum, self._text().upper()))[:8]
        gap = round(self.size * self.rng.uniform(0.1, 0.45))
        return self._label(stack([*map(self._draw, text)], gap, 0.5), text)

    def write(self, text: str) -> Ink:
        if self.tracking:
            return self._label(row([*map(self._draw, text)], self.tracking + self.size // 10), text)
        return self._draw(text)

    def _text(self) -> str:
        if self.rng.random() < self.compounds:
            return self.script.compound(self.rng)
        return self.script.word(self.rng, self.case, self.prose)

    def _draw(self, text: str) -> Ink:
        # No glyph is twice the font size wide, and measuring costs as much as drawing.
        sheet = Image.new("L", (self.size * 2 * (len(text) + 1), self.size * 3))
        baseline = self.size * 2
        ImageDraw.Draw(sheet).text((self.size, baseline), text, 255, self.font, "ls")
        box = sheet.getbbox() or (0, 0, 1, 1)
        ink = Ink(np.asarray(sheet.crop(box)), np.empty((0, 4)), [], baseline - box[1])
        return self._label(ink, text)

    def _label(self, ink: Ink, text: str) -> Ink:
        margin = MARGIN * self.size
        box = [-margin, -margin, ink.width + margin, ink.height + margin]
        return Ink(ink.mask, np.array([box]), [text], ink.rise)
