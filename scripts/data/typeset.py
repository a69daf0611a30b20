"""From the glyphs of a text layer to word and line labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from labels import Box, Label, around_ink, corners, label, window
from scipy.sparse.csgraph import connected_components

from tfcrpn.data.outlines import UNREADABLE

# In font sizes.
MAX_GAP = 1.1  # within a line
WORD_GAP = 0.7  # within a word
MAX_RISE = 0.45  # lets superscripts stay in their line

LEADER = re.compile(r"([.·\u2024‥…⋯_=─━—-])(?: ?\1){3,}")
BULLETS = set("•◦●○■□▪▶►")
CJK = re.compile(r"[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]+")


@dataclass
class Run:
    """Level text on one baseline: a glyph, a word or a line. All lengths are in pixels."""

    text: str
    ink: Box
    baseline: float
    size: float
    spaced: bool = False  # white space comes before it
    block: int = 0  # runs in different blocks never share a line
    maths: float = 0.0  # the share of it that is set in a mathematical font


def joined(runs: Sequence[Run], separator: str) -> Run:
    left, top, right, bottom = zip(*(run.ink for run in runs), strict=True)
    largest = max(runs, key=lambda run: run.size)
    return Run(
        separator.join(run.text for run in runs),
        (min(left), min(top), max(right), max(bottom)),
        largest.baseline,
        largest.size,
        block=largest.block,
        maths=sum(run.maths * len(run.text) for run in runs) / sum(len(run.text) for run in runs),
    )


def without_leaders(glyphs: Sequence[Run]) -> list[Run]:
    spelt = [run.text if len(set(run.text)) == 1 else "x" for run in glyphs]  # "x" is any word
    text, owners = "".join(spelt), [i for i, each in enumerate(spelt) for _ in each]
    leaders = {owners[at] for match in LEADER.finditer(text) for at in range(*match.span())}
    return [run for i, run in enumerate(glyphs) if i not in leaders]


def _continues(before: Run, run: Run) -> bool:
    size = max(before.size, run.size)
    gap = max(run.ink[0] - before.ink[2], before.ink[0] - run.ink[2]) / size
    if run.block != before.block or abs(run.baseline - before.baseline) > MAX_RISE * size:
        return False
    ideographs = [bool(CJK.fullmatch(each)) for each in (before.text[-1], run.text[0])]
    if run.spaced:  # justified CJK is stretched, which a PDF reader reports as spaces
        return all(ideographs) and gap < 0.3
    return gap < (MAX_GAP if any(ideographs) else WORD_GAP)


def to_words(glyphs: Sequence[Run]) -> list[Run]:
    groups: list[list[Run]] = []
    for glyph in without_leaders(glyphs):
        if groups and _continues(groups[-1][-1], glyph):
            groups[-1].append(glyph)
        else:
            groups.append([glyph])
    return [joined(group, "") for group in groups]


def _ruled(grey: np.ndarray, before: Run, after: Run) -> bool:
    """Whether a table's vertical rule stands between two words."""
    top, bottom = (max(0, round(before.baseline + rise * before.size)) for rise in (-0.8, 0.2))
    gap = grey[top:bottom, max(0, int(before.ink[2]) + 2) : max(0, int(after.ink[0]) - 1)]
    return bool(gap.size and (gap.max(axis=0) < int(gap.max()) - 50).any())


def to_lines(words: Sequence[Run], grey: np.ndarray) -> list[list[Run]]:
    left, right, baseline, size, block = np.reshape(
        [(run.ink[0], run.ink[2], run.baseline, run.size, run.block) for run in words], (-1, 5)
    ).T
    gap = (left[None] - right[:, None]) / np.maximum.outer(size, size)
    rise = np.abs(np.subtract.outer(baseline, baseline)) / np.minimum.outer(size, size)
    # Columns can be as close as stretched words, but their words are far apart in the text.
    order = np.arange(len(words))
    reach = np.where(np.abs(np.subtract.outer(order, order)) <= 3, MAX_GAP, WORD_GAP)
    is_text = np.array([run.text not in BULLETS for run in words], bool)
    linked = (
        (left[None] > left[:, None])
        & (gap < reach)
        & (rise < 1.4 * MAX_RISE)
        & np.equal.outer(block, block)
        & is_text[:, None]
    )
    for before, after in np.argwhere(linked):
        linked[before, after] = not _ruled(grey, words[before], words[after])
    count, line = connected_components(linked, directed=False)
    return [[words[i] for i in np.flatnonzero(line == each).tolist()] for each in range(count)]


def all_visible(runs: Sequence[Run], grey: np.ndarray) -> bool:
    """False if letters are hidden, or the colour of their ground. The frame may cut some."""
    patches = (grey[window(run.ink, 1)] for run in runs if run.text.isalnum())
    return all(np.ptp(patch) > 25 for patch in patches if min(patch.shape) > 5)


def to_labels(
    glyphs: Sequence[Run], grey: np.ndarray, ignored: Sequence[Box]
) -> tuple[list[Label], list[Label]]:
    """Words and lines. Maths and text that the frame cuts are ignored."""
    height, width = grey.shape

    def labelled(run: Run, maths: bool) -> list[Label]:
        left, top, right, bottom = run.ink
        if right <= 0 or bottom <= 0 or left >= width or top >= height:
            return []
        whole = min(left, top, width - right, height - bottom) > -1
        counts = whole and not maths
        quad = corners(around_ink(run.ink, run.size))
        return [label(quad, run.text if counts else UNREADABLE, directed=True)]

    words = [label(corners(box)) for box in ignored]
    lines = words.copy()
    for members in to_lines(to_words(glyphs), grey):
        line = joined(members, " ")
        maths = line.maths > 0.3
        lines += labelled(line, maths)
        for word in members:
            words += labelled(word, maths)
    return words, lines
