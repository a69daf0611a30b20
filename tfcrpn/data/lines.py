"""Line labels from outlines, and from words.

A straight line is one quad. A curved one is a chain of quads that overlap, so that their shrunk
regions join. It is made from rungs (K, 2, 2): points on its upper edge, each with one below.
"""

import numpy as np

from tfcrpn.data.labels import Labels
from tfcrpn.data.samples import Sample
from tfcrpn.geometry.chains import link_words
from tfcrpn.geometry.quads import box_corners, enclosing_boxes, signed_areas, start_at

STRAIGHT = 1.45  # a straight line's rectangle is at most this many times as high as its text


def lines_of(sample: Sample, *, link: bool) -> Labels:
    """The sample's labels as lines. With `link` they are words, and neighbours are joined."""
    quads, directed = _along_text(sample.quads, sample.directed)
    rungs, ignored = list(quads[:, [[0, 3], [1, 2]]]), sample.ignored.copy()
    for index in np.flatnonzero(~ignored | sample.is_curved).tolist() if sample.polygons else ():
        if (paired := _rungs_of(sample.polygons[index])) is not None:
            rungs[index], ignored[index] = paired, False

    counted = np.flatnonzero(~ignored)
    chains = [[index] for index in range(len(counted))]
    if link and len(counted):
        ends = np.array([rungs[index][[0, -1]] for index in counted]) @ [1, 1j]
        heights = abs(ends[..., 1] - ends[..., 0]).mean(axis=1)
        starts, stops = ends.mean(axis=2).T
        chains = link_words(starts, stops, heights)

    parts = [Labels(quads[ignored], ignored[ignored], directed[ignored])]
    for members in (counted[chain] for chain in chains):
        chain = _quads_of(np.concatenate([rungs[index] for index in members]))
        flags = np.zeros(len(chain), bool), np.full(len(chain), directed[members].all())
        parts.append(Labels(chain.astype(np.float32), *flags))
    return Labels(*map(np.concatenate, zip(*parts, strict=True)))


def _along_text(quads: np.ndarray, directed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Starts undirected quads along their text. Wide, level text is taken to be upright."""
    sides = (np.roll(quads, -1, axis=1) - quads) @ [1, 1j]
    is_across = abs(sides) < abs(sides).max(axis=1, keepdims=True, initial=0) / 2
    first = np.where(is_across, np.inf, abs(np.angle(sides))).argmin(axis=1)
    turned = start_at(quads, np.where(directed, 0, first))
    along, across = (turned[:, [1, 3]] - turned[:, :1]).swapaxes(0, 1) @ [1, 1j]
    return turned, directed | ((abs(np.angle(along)) < 0.35) & (abs(along) > 1.5 * abs(across)))


def _rungs_of(polygon: np.ndarray) -> np.ndarray | None:
    """The shortest rungs, left to right, that pair up an outline's corners, if any do."""
    half, odd = divmod(len(polygon), 2)
    if odd or half < 3:
        return None
    polygon = polygon[:: 1 if signed_areas(polygon) > 0 else -1]
    turns = np.stack([np.roll(polygon, -first, axis=0) for first in range(half)])
    options = np.stack([turns[:, :half], turns[:, : half - 1 : -1]], axis=2)
    rungs = options[np.linalg.norm(np.diff(options, axis=2), axis=-1).sum(axis=(1, 2)).argmin()]
    if (signed_areas(_between(rungs)) <= 0).any():
        return None
    return rungs if rungs[0, :, 0].sum() <= rungs[-1, :, 0].sum() else rungs[::-1, ::-1]


def _between(rungs: np.ndarray) -> np.ndarray:
    return np.concatenate([rungs[:-1, :1], rungs[1:], rungs[:-1, 1:]], axis=1)


def _quads_of(rungs: np.ndarray) -> np.ndarray:
    if len(rungs) == 2:
        return _between(rungs)
    heights = np.linalg.norm(rungs[:, 1] - rungs[:, 0], axis=-1)
    box = enclosing_boxes(rungs.reshape(1, -1, 2))
    if box[0, 2:4].min() < STRAIGHT * np.median(heights):
        quad = box_corners(box)
        along = (rungs[-1] - rungs[0]).sum(axis=0)
        sides = np.roll(quad, -1, axis=1) - quad
        return start_at(quad, (sides @ along / np.linalg.norm(sides, axis=-1)).argmax(axis=1))

    # Words that touch leave no room for a quad between them.
    steps = np.diff(rungs.mean(axis=1), axis=0)
    lengths = np.linalg.norm(steps, axis=-1)
    is_kept = (signed_areas(_between(rungs)) > 0) & (lengths > heights[1:] / 4)
    overlaps = steps * (heights[1:] / 2 / np.maximum(lengths, 1e-6))[:, None]
    quads = _between(rungs)
    quads[1:, [0, 3]] -= overlaps[1:, None]
    quads[:-1, [1, 2]] += overlaps[:-1, None]
    return quads[is_kept]
