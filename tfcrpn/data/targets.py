"""What each head should output for one crop. Maps cover the crop at the head's stride.

Dense head
    score            (H, W)        1 inside a shrunk word, -1 where ignored, else 0
    distances        (H, W, 4)     to the right, bottom, left and top of the word's rotated box
    angles           (H, W)        of that box, within ±45°
    weights          (H, W)        of each cell in the "dice" loss: more in small or short words
Line head
    line_score, line_distances, line_angles, line_weights
                                   the same for lines, with distances capped near the cell
    text             (H, W)        1 in a whole line, however small, -1 where ignored, else 0
    text_heights     (H, W)        the logarithm of that line's height
    text_weights     (H, W)        of each cell in the loss: more in short lines
Corner head
    corner_heat      (H, W, 4)     1 at a corner of each type, less in the cells around it
    corner_links     (H, W, 4, 2)  from the corner to the opposite one
    corner_offsets   (H, W, 4, 2)  from the cell's centre to the corner, in cells
    corner_mask      (H, W, 4)     1 where the loss looks
RoI head
    truths           (T, 4, 2)     labels, padded, with truths_ignored and truths_directed (T,)
    given_proposals  (G, 4, 2)     trained on beside the model's own
    roi_lots         (lots,)       random numbers that decide which RoIs are drawn
Orientation classifier
    patches          (P, 4)        x, y, text height and reading angle; padding has no height

All chance is drawn here, so that a training step depends on its batch alone.
"""

import cv2
import numpy as np

from tfcrpn.config import (
    CORNER_STRIDE,
    DENSE_STRIDE,
    SHRINK,
    TEXT_STRIDE,
    Architecture,
    Objective,
)
from tfcrpn.data.cells import Size, cells_inside, half_planes
from tfcrpn.data.labels import Example, Labels
from tfcrpn.geometry.quads import box_corners, enclosing_boxes, in_corner_order, start_at

Arrays = dict[str, np.ndarray]

MOST_TRUTHS = 512
LINE_REACH = 1.5  # in heights: how far along its line a cell measures
FINEST_PRINT = 2.0  # pixels; the text map is taught nothing about lower lines
LEGIBLE = 7.0  # pixels; lower letters do not show which way is up


def make_targets(
    example: Example,
    size: Size,
    architecture: Architecture,
    objective: Objective,
    rng: np.random.Generator,
) -> Arrays:
    lines = example.lines or _all_ignored(size)
    # Lines alone teach the word heads only the background, unless there is no line head to teach.
    words = example.words or lines._replace(ignored=lines.ignored | bool(architecture.lines))
    words = _ignoring_small(words, objective.min_side)
    targets: Arrays = {}
    if architecture.dense:
        targets |= dense_targets(words, size)
    if architecture.lines:
        maps = dense_targets(_ignoring_small(lines, objective.min_side), size, local=True)
        targets |= {f"line_{name}": target for name, target in maps.items()}
        targets |= text_targets(_ignoring_small(lines, FINEST_PRINT), size)
    if architecture.corner:
        targets |= corner_targets(words, size)
        if objective.corner_loss == "sampled":
            targets["corner_mask"] = sample_cells(targets, objective.corner_samples, rng)
    if architecture.roi:
        targets |= roi_targets(words, objective, rng)
    if architecture.letters:
        targets["patches"] = patch_places(example.lines or words, size, objective.patches, rng)
    return targets


def _all_ignored(size: Size) -> Labels:
    frame = np.multiply([[[-1, -1], [2, -1], [2, 2], [-1, 2]]], size[::-1], dtype=np.float32)
    return Labels(frame, np.ones(1, bool), np.zeros(1, bool))


def _ignoring_small(labels: Labels, least: float) -> Labels:
    is_small = enclosing_boxes(labels.quads)[:, 2:4].min(axis=1) < max(least, 1)
    return labels._replace(ignored=labels.ignored | is_small)


def _largest_first(labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """The quads that count and their boxes, in the order that draws small ones on top."""
    quads = labels.quads[~labels.ignored]
    boxes = enclosing_boxes(quads)
    order = np.argsort(-boxes[:, 2] * boxes[:, 3])
    return quads[order], boxes[order]


def dense_targets(labels: Labels, size: Size, *, local: bool = False) -> Arrays:
    """`local` measures to the label's own sides, up to `LINE_REACH`, and not to its box's."""
    score = -_covered(labels.quads[labels.ignored], size, DENSE_STRIDE)
    distances, angles = np.zeros((*score.shape, 4), np.float32), np.zeros_like(score)
    quads, boxes = _largest_first(labels)
    short, long = np.sort(boxes[:, 2:4], axis=1).T

    weights, whole = np.ones_like(score), cells_inside(quads, 0 * short, size, DENSE_STRIDE)
    importance = 45 / np.sqrt(short * np.minimum(long, 6 * short) + 1)
    weights[whole.at] = (importance.clip(0.3, 4) * _shortness(short, long) ** 0.5)[whole.owners]

    # However thin the label, a band one cell wide is left.
    insets = np.minimum(SHRINK * short, (short - DENSE_STRIDE) / 2).clip(0)
    cells = cells_inside(quads, insets, size, DENSE_STRIDE)
    outlines = _from_right_side(quads if local else box_corners(boxes), boxes[:, 4])
    inward, offsets = (each[cells.owners] for each in half_planes(outlines))
    depths = np.einsum("nsi,ni->ns", inward, cells.centres(DENSE_STRIDE)) - offsets
    reach = LINE_REACH * short[cells.owners, None] if local else np.inf
    score[cells.at], angles[cells.at] = 1, boxes[cells.owners, 4]
    distances[cells.at] = depths.clip(0, reach)
    return {"score": score, "distances": distances, "angles": angles, "weights": weights}


def _shortness(short: np.ndarray, long: np.ndarray) -> np.ndarray:
    """From 1 for a long label to 3 for a letter or two, which have few cells to learn from."""
    return (6 * short / long).clip(1, 3)


def _from_right_side(quads: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Renumbers quads so that their sides are the right, bottom, left and top at these angles."""
    inward, _ = half_planes(quads)
    return start_at(quads, (inward @ [1, 1j] * np.exp(-1j * angles)[:, None]).real.argmin(axis=1))


def text_targets(lines: Labels, size: Size) -> Arrays:
    text = -_covered(lines.quads[lines.ignored], size, TEXT_STRIDE)
    quads, boxes = _largest_first(lines)
    short, long = np.sort(boxes[:, 2:4], axis=1).T
    # A line that is thinner than a cell would fall between two rows of them.
    cells = cells_inside(quads, np.minimum((short - TEXT_STRIDE) / 2, 0) - 1, size, TEXT_STRIDE)
    heights, weights = np.zeros_like(text), np.ones_like(text)
    text[cells.at], heights[cells.at] = 1, np.log(short)[cells.owners]
    weights[cells.at] = _shortness(short, long)[cells.owners]
    return {"text": text, "text_heights": heights, "text_weights": weights}


def patch_places(labels: Labels, size: Size, count: int, rng: np.random.Generator) -> np.ndarray:
    """Random places along directed labels, jittered as the model's own boxes would be."""
    places = np.zeros((count, 4), np.float32)
    known = labels.quads[labels.directed & ~labels.ignored]
    if not len(known):
        return places
    a, b, c, d = (rng.choice(known, 2 * count) @ [1, 1j]).T
    along, across = (b - a + c - d) / 2, (d - a + c - b) / 2
    is_wide, heights = abs(along) > abs(across), np.minimum(abs(along), abs(across))
    spines = np.where(is_wide, along, across)
    room = 1 - heights / np.maximum(abs(spines), 1)
    centres = (a + b + c + d) / 4 + spines * room * rng.uniform(-0.5, 0.5, len(a))
    centres += heights * (rng.normal(0, 0.07, (len(a), 2)) @ [1, 1j])
    # A slanted word's short sides lean, so the angle is taken from its long ones.
    angles = np.angle(np.where(is_wide, along, across / 1j)) + rng.normal(0, 0.03, len(a))
    drawn = np.stack(
        [centres.real, centres.imag, heights * rng.uniform(0.9, 1.4, len(a)), angles], 1
    )
    is_inside = ((drawn[:, :2] > 0) & (drawn[:, :2] < size[::-1])).all(axis=1)
    drawn = drawn[is_inside & (heights >= LEGIBLE)][: min(count, 8 * len(known))]
    places[: len(drawn)] = drawn
    return places


def corner_targets(words: Labels, size: Size) -> Arrays:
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
        corners = int(is_corner[..., kind].sum())
        background = np.argwhere((targets["corner_mask"] > sampled)[..., kind])
        # With no background in the sample, eq. 7 would give the corners no weight.
        wanted = min(count - corners if corners < count else corners, len(background))
        rows, columns = rng.choice(background, wanted, replace=False).T
        sampled[rows, columns, kind] = 1
    return sampled


def roi_targets(words: Labels, objective: Objective, rng: np.random.Generator) -> Arrays:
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
