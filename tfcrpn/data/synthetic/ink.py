"""Drawn text with the boxes of its words and lines, and ways to put it together."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

Unit = Literal["words", "lines"]

# In font sizes:
MARGIN = 0.07  # of a box, around its ink
LEAST_WIDTH, LEAST_HEIGHT = 0.5, 0.6  # of a box
WIDEST_SPACE = 1.0  # between the words of a line
LEAST_GAP = 1.35  # between two lines on one baseline


class Tag(NamedTuple):
    """What a label says besides its place."""

    text: str
    unit: Unit
    size: float  # the font size as a share of the label's height, which scaling leaves alone
    ignored: bool = False


@dataclass
class Ink:
    mask: np.ndarray  # uint8 (height, width), cropped to the ink
    rise: int = 0  # rows above the baseline
    boxes: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))  # left, top, right, bottom
    tags: list[Tag] = field(default_factory=list)

    @property
    def width(self) -> int:
        return self.mask.shape[1]

    @property
    def height(self) -> int:
        return self.mask.shape[0]

    def as_word(self, text: str, size: float) -> "Ink":
        """Labelled as one word, which is also a line."""
        x = max(MARGIN * size, (LEAST_WIDTH * size - self.width) / 2)
        y = max(MARGIN * size, (LEAST_HEIGHT * size - self.height) / 2)
        box, share = [-x, -y, self.width + x, self.height + y], size / (self.height + 2 * y)
        tags = [Tag(text, "words", share), Tag(text, "lines", share)]
        return Ink(self.mask, self.rise, np.array([box, box]), tags)

    def as_line(self, size: float, *, right_to_left: bool = False) -> "Ink":
        """With all of its words labelled as one line."""
        kept = [index for index, tag in enumerate(self.tags) if tag.unit == "words"]
        boxes, tags = self.boxes[kept], [self.tags[index] for index in kept]
        box = [*boxes[:, :2].min(axis=0), *boxes[:, 2:].max(axis=0)]
        text = " ".join(tag.text for tag in (tags[::-1] if right_to_left else tags))
        line = Tag(text, "lines", size / (box[3] - box[1]))
        return replace(self, boxes=np.vstack([boxes, box]), tags=[*tags, line])


def arrange(inks: Sequence[Ink], lefts: Sequence[int], tops: Sequence[int]) -> Ink:
    """Joins inks into one. `tops` are measured from its baseline."""
    rise, start = -min(tops), min(lefts)
    places = [(ink, x - start, y + rise) for ink, x, y in zip(inks, lefts, tops, strict=True)]
    height = max(y + ink.height for ink, _, y in places)
    mask = np.zeros((height, max(x + ink.width for ink, x, _ in places)), np.uint8)
    for ink, x, y in places:
        mask[y : y + ink.height, x : x + ink.width] |= ink.mask
    shifts = np.repeat([(x, y, x, y) for _, x, y in places], [len(ink.tags) for ink in inks], 0)
    boxes = np.concatenate([ink.boxes for ink in inks]) + shifts
    return Ink(mask, rise, boxes, [tag for ink in inks for tag in ink.tags])


def row(inks: Sequence[Ink], gap: int) -> Ink:
    lefts = np.cumsum([0] + [ink.width + gap for ink in inks[:-1]]).tolist()
    return arrange(inks, lefts, [-ink.rise for ink in inks])


def stack(inks: Sequence[Ink], gap: int, align: float) -> Ink:
    """`align` runs from 0, flush left, to 1, flush right."""
    width = max(ink.width for ink in inks)
    tops = np.cumsum([0] + [ink.height + gap for ink in inks[:-1]]).tolist()
    return arrange(inks, [int(align * (width - ink.width)) for ink in inks], tops)
