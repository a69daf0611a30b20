"""Setting made-up words and lines in one face."""

import math
from collections.abc import Callable, Sequence

from numpy.random import Generator
from PIL import ImageFont

from tfcrpn.data.synthetic import strokes, tokens
from tfcrpn.data.synthetic.chance import log_uniform, pick
from tfcrpn.data.synthetic.fonts import Style, any_face, load
from tfcrpn.data.synthetic.ink import LEAST_GAP, WIDEST_SPACE, Ink, arrange, row
from tfcrpn.data.synthetic.scripts import LATIN, Script

# Drawing glyphs is most of a page's cost, so each pen repeats a small vocabulary.
VOCABULARY = 40


class Pen:
    """Writes in one random face of a style.

    `tracking` is the gap between letters, in font sizes. `compounds` is the share of words as in a
    program. `dots` makes letters as a dot-matrix printer or display does.
    """

    def __init__(
        self,
        rng: Generator,
        script: Script,
        size: float,
        style: Style = "any",
        *,
        prose: bool = False,
        capitals: bool = False,
        bold: bool = False,
        dots: bool = False,
        tracking: float = 0,
        compounds: float = 0,
    ) -> None:
        self.rng, self.script, self.size, self.style = rng, script, round(size), style
        self.prose, self.compounds = prose, compounds
        self._face = any_face(rng, script, style, bold=bold)
        self._fonts: dict[Script, ImageFont.FreeTypeFont] = {}
        self._words: dict[int, Ink] = {}
        self._drawn: dict[str, Ink] = {}

        self._dot = rng.uniform(0.3, 0.6) if dots else 0
        # Small print is drawn large and reduced, as a scanner sees it, unless it is on a screen.
        self._drawn_size = self.size * (2 if size < 11 or (size < 16 and rng.random() < 0.6) else 1)
        if dots:
            self._drawn_size = int(rng.integers(9, 14)) + 6 * (not script.cased)
        self._stretch = log_uniform(rng, 0.7, 1.3) if size > 10 and rng.random() < 0.3 else 1
        self._slant = rng.uniform(-0.1, 0.35)
        self._tails = rng.uniform(1.2, 2.6) if style == "handwritten" and rng.random() < 0.4 else 1
        # Few fonts for other scripts are as heavy as a sign painter's strokes.
        heavy = bold and script.shaped and not dots and rng.random() < 0.6
        self._fattening = round(size * rng.uniform(0.005, 0.03)) if heavy else 0

        cases: Sequence[Callable[[str], str]] = (str.upper, str.upper, str.title, str.lower)
        self._case = str if prose and rng.random() < 0.88 else pick(rng, cases)
        if capitals:
            self._case = str.upper
        self._tracking = 0 if script.shaped or script.right_to_left else round(tracking * size)
        fixed = style == "typed" and script.cased
        space = rng.uniform(0.55, 0.9) if fixed else rng.uniform(0.27, 0.48)
        # Runs of square characters read as one unless they stand well apart.
        space += 0.4 * script.square + 0.15 * (style == "handwritten" or dots)
        self.space = round(size * min(space, 0.9)) + round(1.6 * self._tracking)
        if self.space > WIDEST_SPACE * self.size:
            self.space = max(self.space, math.ceil(LEAST_GAP * self.size))

    def word(self) -> Ink:
        slot = int(self.rng.random() * VOCABULARY)
        if slot not in self._words:
            self._words[slot] = self.write(self._text())
        return self._words[slot]

    def number(self, forms: str = tokens.NUMBERS) -> Ink:
        return self.write(tokens.filled_in(self.rng, forms))

    def line(self, width: float, most: int = 100) -> Ink:
        """Up to `most` words that fit in `width`. A lone word may be wider."""
        words = [self.word()]
        if words[0].width > width:
            words = [self.word()]
        width -= words[0].width
        while len(words) < most and (width := width - self.space - (word := self.word()).width) > 0:
            words.append(word)
        return self.join(words[::-1] if self.script.right_to_left else words)

    def join(self, words: Sequence[Ink]) -> Ink:
        """The words side by side: one line, unless they are spaced too far apart for that."""
        if len(words) == 1:
            return words[0]
        joined = row(words, self.space)
        if self.space > WIDEST_SPACE * self.size:
            return joined
        return joined.as_line(self.size, right_to_left=self.script.right_to_left)

    def write(self, text: str) -> Ink:
        """One word."""
        if self._tracking:
            return row([*map(self._draw, text)], self._tracking).as_word(text, self.size)
        return self._draw(text).as_word(text, self.size)

    def spread(self, text: str, pitch: int, *, downwards: bool = False) -> Ink:
        """One word of upright characters whose middles are `pitch` apart."""
        inks = [*map(self._draw, text)]
        lefts = [(0 if downwards else i * pitch) - ink.width // 2 for i, ink in enumerate(inks)]
        tops = [(i * pitch if downwards else 0) - ink.rise for i, ink in enumerate(inks)]
        return arrange(inks, lefts, tops).as_word(text, self.size)

    def letters(self, count: int) -> str:
        """Capitals, or characters that have no case."""
        text = ""
        while len(text) < count:
            text += self.script.spell(self.rng).upper()
        return text[:count]

    def _text(self) -> str:
        if self.rng.random() < self.compounds:
            return tokens.compound(self.rng)
        return self._case(tokens.word(self.rng, self.script, prose=self.prose))

    def _font(self, text: str) -> ImageFont.FreeTypeFont:
        """Many fonts for scripts without case have no digits, so those come from a Latin one."""
        script = LATIN if text.isascii() and not self.script.cased else self.script
        if script not in self._fonts:
            own = script is self.script
            face = self._face if own else any_face(self.rng, LATIN, "text", bold=self._face.bold)
            self._fonts[script] = load(face, script, self._drawn_size)
        return self._fonts[script]

    def _draw(self, text: str) -> Ink:
        if text not in self._drawn:
            ink = strokes.rasterise(self._font(text), text, smooth=not self._dot)
            zoom = self.size / self._drawn_size
            if self._dot:
                ink, zoom = strokes.dotted(ink, self._dot), zoom / strokes.DOT_PITCH
            elif self.style == "handwritten":
                ink = strokes.lengthened(ink, self._drawn_size, self._tails)
                ink = strokes.wobbled(self.rng, ink, self._drawn_size, self._slant)
            if self._fattening:
                ink = strokes.fattened(ink, self._fattening)
            self._drawn[text] = strokes.scaled(ink, zoom * self._stretch, zoom)
        return self._drawn[text]
