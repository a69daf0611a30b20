"""Linking neighbouring words. Points and directions are complex numbers, x + iy."""

import numpy as np
import shapely

WORD_GAP = 0.9  # in heights: the widest space within a line; gutters start at about 1
MOST_SIZE_RATIO = 2.5  # between neighbours
MOST_BEND = np.radians(30)


def link_words(starts: np.ndarray, ends: np.ndarray, heights: np.ndarray) -> list[list[int]]:
    """Chains of words. Each has one word before it and one after, so lines cannot merge."""
    reach = (1 + 1j) * WORD_GAP * MOST_SIZE_RATIO * heights
    low, high = ends - reach, ends + reach
    tree = shapely.STRtree(shapely.points(starts.real, starts.imag))
    one, other = tree.query(shapely.box(low.real, low.imag, high.real, high.imag))

    vectors = ends - starts
    # The longer word's direction is the surer.
    gap = (starts[other] - ends[one]) * np.exp(-1j * np.angle(vectors[one] + vectors[other]))
    taller = np.maximum(heights[one], heights[other])
    fits = (
        (one != other)
        & (gap.real < WORD_GAP * taller)
        & (gap.real > -np.minimum(abs(vectors[one]), abs(vectors[other])))
        & (abs(gap.imag) < taller / 2)
        & (taller < MOST_SIZE_RATIO * np.minimum(heights[one], heights[other]))
        & (abs(np.angle(vectors[one] * vectors[other].conj())) < MOST_BEND)
    )
    nearest = (gap.real + 2 * abs(gap.imag))[fits].argsort()

    following: dict[int, int] = {}
    preceded: set[int] = set()
    for before, after in zip(
        one[fits][nearest].tolist(), other[fits][nearest].tolist(), strict=True
    ):
        if before not in following and after not in preceded:
            following[before] = after
            preceded.add(after)

    chains, seen = [], set()
    for word in sorted(range(len(starts)), key=preceded.__contains__):  # a ring has no first word
        chain = []
        while word not in seen:
            chain.append(word)
            seen.add(word)
            word = following.get(word, word)
        if chain:
            chains.append(chain)
    return chains
