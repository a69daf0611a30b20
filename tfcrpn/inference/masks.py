"""Boxes from the connected components of a score map. They have no length limit and need no NMS."""

import numpy as np
from keras import KerasTensor, ops
from scipy.special import logit

from tfcrpn.config import DENSE_STRIDE, TEXT_STRIDE
from tfcrpn.inference.boxes import Boxes, TextAreas, upright_quads
from tfcrpn.model.dense_head import DenseMaps
from tfcrpn.model.line_head import LineMaps
from tfcrpn.model.rbox import Seamless
from tfcrpn.ops.components import connected_components, find_runs
from tfcrpn.ops.geometry import axes
from tfcrpn.ops.runtime import take
from tfcrpn.ops.tensors import cell_centres

# In heights of the text.
STIFFNESS = 0.8  # much shorter components keep the predicted angle, and longer ones fit their own
END_REACH = 0.2  # how far from an end the cells are that place it
WOBBLE = 0.25  # cells further than this from a straight centre line mean that the text is curved


def component_boxes(
    maps: DenseMaps, threshold: float, text_logits: KerasTensor | None = None
) -> Boxes:
    """A quad for each component of one picture's cells above `threshold`, along its long side.

    Every cell says where the sides of its text are. The upper and lower edge are least-squares
    lines through those points, and each end is where the cells nearest to it say.

    `maps` mark only a thin core of each box, so they score small but plain print low. Where there
    is a text map, which marks all of the text, the score is the geometric mean of the two.
    """
    logits, encoding = maps.logits[0], Seamless()
    cells, owners, count = connected_components(logits > float(logit(threshold)))
    chances = ops.sigmoid(take(ops.reshape(logits, (-1,)), cells))
    geometry = maps.geometry_at(cells)
    points = cell_centres(cells, ops.shape(logits)[1]) * DENSE_STRIDE

    def sums(*values: KerasTensor) -> list[KerasTensor]:
        return _columns(ops.segment_sum(ops.stack(values, axis=1), owners, count))

    def maxima(*values: KerasTensor) -> list[KerasTensor]:
        return _columns(ops.segment_max(ops.stack(values, axis=1), owners, count))

    def spread(values: KerasTensor) -> KerasTensor:
        return take(values, owners)

    # The score leans to the highest cells, since half of a thin component's cells are its rim.
    cubes = chances * chances * chances
    mass, score, score_mass = sums(chances, cubes * chances, cubes)
    scores, shares = score / score_mass, chances / spread(mass)
    if text_logits is not None:
        (text,) = sums(shares * ops.sigmoid(_text_map_at(text_logits, points)))
        scores = ops.sqrt(scores * text)

    means = ops.segment_sum(
        ops.concatenate([points, geometry], 1) * ops.expand_dims(shares, 1), owners, count
    )
    centres, channels = means[:, :2], means[:, 2:]
    x, y = _columns(points - spread(centres))
    # Where the text curves, its cells disagree on the angle, and the component's own axis is taken.
    cos, sin = sums(shares * (x * x - y * y), shares * 2 * x * y)
    is_agreed = encoding.angle_agreement(channels) > 0.5
    angles = ops.where(is_agreed, encoding.long_angles(channels), ops.arctan2(sin, cos) / 2)
    along, across = axes(angles)

    # From here on, u runs along each component from its centre, and v across it.
    cos, sin = _columns(spread(along))
    u, v = x * cos + y * sin, y * cos - x * sin
    right, down, left, up = _columns(encoding.distances(geometry, spread(angles)))
    middles, spans = v + (down - up) / 2, down + up
    terms = middles, spans, u * middles, u * spans, u * u
    middle, height, tilt, taper, variance = sums(*(shares * term for term in terms))
    variance += ops.square(STIFFNESS * height)
    tilt, taper = tilt / variance, taper / variance

    bends = middles - spread(middle) - spread(tilt) * u
    last, first, sag, rise = maxima(u, -u, bends, -bends)
    reach = spread(END_REACH * height + 1)
    near_end, near_start = (
        chances * ops.exp((x - spread(most)) / reach) for x, most in ((u, last), (-u, first))
    )
    end, end_mass, start, start_mass = sums(
        near_end * (u + right), near_end, near_start * (u - left), near_start
    )
    start, end = start / start_mass, end / end_mass
    rise, sag = (ops.minimum(2 * ops.relu(x - WOBBLE * height), x) for x in (rise, sag))

    height, middle, tilt, taper = (ops.expand_dims(x, 1) for x in (height, middle, tilt, taper))
    corner_u = ops.stack([start, end, end, start], axis=1)
    corner_heights = ops.minimum(ops.maximum(height + taper * corner_u, height / 2), 2 * height)
    halves = np.array([-0.5, -0.5, 0.5, 0.5], np.float32)
    corner_v = middle + tilt * corner_u + corner_heights * halves
    corner_v += ops.stack([-rise, -rise, sag, sag], axis=1)
    quads = ops.expand_dims(centres, 1) + sum(
        ops.expand_dims(distances, 2) * ops.expand_dims(axis, 1)
        for distances, axis in ((corner_u, along), (corner_v, across))
    )
    return Boxes(quads, scores)


def _text_map_at(logits: KerasTensor, points: KerasTensor) -> KerasTensor:
    column, row = _columns(ops.cast(points / TEXT_STRIDE, "int32"))
    return take(ops.reshape(logits, (-1,)), row * ops.shape(logits)[2] + column)


def text_areas(maps: LineMaps) -> TextAreas:
    """An upright quad for each run of one picture's text map."""
    logits = maps.text_logits[0]
    cells, runs, starts = find_runs(logits > 0)
    heights = take(ops.reshape(maps.text_heights, (-1,)), cells)
    pairs = ops.stack([heights, ops.ones_like(heights)], axis=1)
    total, length = _columns(ops.segment_sum(pairs, runs, ops.shape(starts)[0]))
    low = cell_centres(take(cells, starts), ops.shape(logits)[1]) - 0.5
    high = low + ops.stack([length, ops.ones_like(length)], axis=1)
    return TextAreas(upright_quads(low, high) * TEXT_STRIDE, ops.exp(total / length))


def _columns(table: KerasTensor) -> list[KerasTensor]:
    return [table[:, index] for index in range(table.shape[1])]
