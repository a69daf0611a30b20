"""What each head should output for one crop. Maps cover the crop at the head's stride.

Dense head
    score            (H, W)        1 inside a shrunk word, -1 where ignored, else 0
    distances        (H, W, 4)     to the right, bottom, left and top of the word's rotated box
    angles           (H, W)        of that box, within ±45°
Corner head
    corner_heat      (H, W, 4)     1 at a corner of each type, less in the cells around it
    corner_links     (H, W, 4, 2)  from the corner to the opposite one
    corner_offsets   (H, W, 4, 2)  from the cell's centre to the corner, in cells
    corner_mask      (H, W, 4)     1 where the loss looks
RoI head
    truths           (T, 4, 2)     labels, padded, with truths_ignored and truths_directed (T,)
    given_proposals  (G, 4, 2)     trained on beside the model's own, with given_directed (G,)
    roi_lots         (lots,)       random numbers that decide which RoIs are drawn

All chance is drawn here, so that a training step depends on its batch alone.
"""

from typing import NamedTuple

import cv2
import numpy as np

from tfcrpn.config import CORNER_STRIDE, DENSE_STRIDE, SHRINK, Architecture, Objective
from tfcrpn.geometry.quads import enclosing_boxes, in_corner_order

Arrays = dict[str, np.ndarray]
Size = tuple[int, int]  # height, width

MOST_TRUTHS = 512


class Words(NamedTuple):
    quads: np.ndarray
    ignored: np.ndarray
    directed: np.ndarray


def make_targets(
    words: Words,
    size: Size,
    architecture: Architecture,
    objective: Objective,
    rng: np.random.Generator,
) -> Arrays:
    is_small = enclosing_boxes(words.quads)[:, 2:4].min(axis=1) < max(objective.min_side, 1)
    words = words._replace(ignored=words.ignored | is_small)
    targets: Arrays = {}
    if architecture.dense:
        targets |= dense_targets(words, size)
    if architecture.corner:
        targets |= corner_targets(words, size)
        if objective.corner_loss == "sampled":
            targets["corner_mask"] = sample_cells(targets, objective.corner_samples, rng)
    if architecture.roi:
        targets |= roi_targets(words, objective, rng)
    return targets


def dense_targets(words: Words, size: Size) -> Arrays:
    score = -_covered(words.quads[words.ignored], size, DENSE_STRIDE)
    distances, angles = np.zeros((*score.shape, 4), np.float32), np.zeros_like(score)
    quads = words.quads[~words.ignored]
    boxes = enclosing_boxes(quads)
    for index in np.argsort(-boxes[:, 2] * boxes[:, 3]):  # small words go on top
        quad, (*centre, width, height, angle) = quads[index], boxes[index]
        left, top = np.maximum(quad.min(axis=0) // DENSE_STRIDE, 0).astype(int)
        right, bottom = np.maximum(quad.max(axis=0) // DENSE_STRIDE + 1, 0).astype(int)
        window = np.s_[top:bottom, left:right]
        rows, columns = np.indices(score[window].shape)
        points = (np.stack([columns + left, rows + top], axis=-1) + 0.5) * DENSE_STRIDE

        inward = (np.roll(quad, -1, axis=0) - quad)[:, ::-1] * (-1, 1)
        inward /= np.linalg.norm(inward, axis=1, keepdims=True) + 1e-9
        depth = (points @ inward.T - (quad * inward).sum(axis=1)).min(axis=-1)
        # However thin the word, a band one cell wide is left.
        short = min(width, height)
        inside = depth >= max(min(SHRINK * short, (short - DENSE_STRIDE) / 2), 0)

        cos, sin = np.cos(angle), np.sin(angle)
        shift = (points[inside] - centre) @ [[cos, -sin], [sin, cos]]
        score[window][inside] = 1
        distances[window][inside] = np.tile([width / 2, height / 2], 2) + np.hstack([-shift, shift])
        angles[window][inside] = angle
    return {"score": score, "distances": distances, "angles": angles}


def corner_targets(words: Words, size: Size) -> Arrays:
    ignored = cv2.dilate(_covered(words.quads[words.ignored], size, CORNER_STRIDE), np.ones((3, 3)))
    heat = np.zeros((*ignored.shape, 4), np.float32)
    links, offsets = np.zeros((2, *heat.shape, 2), np.float32)
    last_cell = np.array(ignored.shape[::-1]) - 1

    quads = in_corner_order(words.quads[~words.ignored]) / CORNER_STRIDE
    # Corners outside the crop are dropped, but a word cut at the edge has corners just on it.
    word, kind = np.nonzero(((quads > -0.5) & (quads < last_cell + 1.5)).all(axis=-1))
    corners, partners = quads[word, kind], quads[word, (kind + 2) % 4]
    around = np.stack(np.meshgrid([-1, 0, 1], [-1, 0, 1]), axis=-1).reshape(9, 1, 2)
    cells = np.clip(np.clip(corners.astype(int), 0, last_cell) + around, 0, last_cell)
    steps = corners - (cells + 0.5)
    warmth = 0.95 * np.exp(-(steps**2).sum(axis=-1) / 2)
    warmth[4] = 1

    # Written coolest first, so that a contested cell ends up with its nearest corner.
    place, corner = np.unravel_index(np.argsort(warmth, axis=None), warmth.shape)
    at = cells[place, corner, 1], cells[place, corner, 0], kind[corner]
    heat[at], offsets[at] = warmth[place, corner], steps[place, corner]
    links[at] = (partners - corners)[corner]
    return {
        "corner_heat": heat,
        "corner_links": links,
        "corner_offsets": offsets,
        "corner_mask": np.maximum(1 - ignored[..., None], heat >= 1),
    }


def sample_cells(targets: Arrays, count: int, rng: np.random.Generator) -> np.ndarray:
    """CRPN's mini-batch for each type: every corner, and random background up to `count` cells."""
    is_corner = targets["corner_heat"] >= 1
    sampled = is_corner.astype(np.float32)
    for kind in range(4):
        corners = is_corner[..., kind].sum()
        background = np.argwhere((targets["corner_mask"] > sampled)[..., kind])
        # With no background in the sample, eq. 7 would give the corners no weight.
        wanted = min(count - corners if corners < count else corners, len(background))
        rows, columns = rng.choice(background, wanted, replace=False).T
        sampled[rows, columns, kind] = 1
    return sampled


def roi_targets(words: Words, objective: Objective, rng: np.random.Generator) -> Arrays:
    def padded(rows: np.ndarray, count: int = MOST_TRUTHS) -> np.ndarray:
        result = np.zeros((count, *rows.shape[1:]), np.float32)
        result[: len(rows)] = rows[:count]
        return result

    chosen = np.flatnonzero(~words.ignored)
    given = words.quads[chosen]
    if objective.jittered_truths and len(chosen):
        chosen = rng.choice(chosen, min(objective.jittered_truths, 3 * len(chosen)))
        given = jittered(words.quads[chosen], rng)
    given = padded(given, objective.jittered_truths or objective.rois)
    proposals = objective.corner_search.after_nms + objective.dense_search.boxes + len(given)
    # Past the cap, a word would pass for background. Lots of 0 draw no RoI from such a crop.
    lots = rng.uniform(0.01, 1, proposals) * (len(words.quads) <= MOST_TRUTHS)
    return {
        "truths": padded(words.quads),
        "truths_ignored": padded(words.ignored),
        "truths_directed": padded(words.directed),
        "given_proposals": given,
        "given_directed": padded(words.directed[chosen], len(given)),
        "roi_lots": lots.astype(np.float32),
    }


def jittered(quads: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Moves each side in or out, as a rough proposal would."""
    width, height = quads[:, 1] - quads[:, 0], quads[:, 3] - quads[:, 0]
    right, down, left, up = rng.normal(0, 0.12, (4, len(quads), 1))
    along, across = np.stack([left, right, right, left], 1), np.stack([up, up, down, down], 1)
    return quads + along * width[:, None] + across * height[:, None]


def _covered(quads: np.ndarray, size: Size, stride: int) -> np.ndarray:
    mask = np.zeros((size[0] // stride, size[1] // stride), np.float32)
    for quad in quads:
        cv2.fillPoly(mask, [np.round((quad / stride - 0.5) * 16).astype(np.int32)], (1,), shift=4)
    return mask
