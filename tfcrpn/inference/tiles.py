"""Searching a large picture a tile at a time, so that the network's memory is bounded."""

from collections.abc import Callable

import numpy as np
from keras import KerasTensor, ops

from tfcrpn.config import COARSEST_STRIDE
from tfcrpn.inference.boxes import (
    Boxes,
    Findings,
    TextAreas,
    heights,
    no_boxes,
    reaches,
    together,
    where,
)
from tfcrpn.inference.sizing import size_of
from tfcrpn.ops import runtime
from tfcrpn.ops.geometry import (
    aligned,
    areas,
    pairwise_shared_areas,
)

TILE_PIXELS = 2_600_000
WIDEST_TILE = 2560  # tiles are as wide as may be, because most lines of text are level
OVERLAP = 256  # each tile sees half of this beyond the part that it answers for


def tile_by_tile(
    image: KerasTensor, find: Callable[[KerasTensor], Findings], *, is_usual: bool = False
) -> Findings:
    """What `find` finds in all the tiles of a uint8 (height, width, 3) picture, each box once.

    `is_usual` marks the pass that every picture gets, which is worth a larger graph.
    """
    size = size_of(image)
    columns, x_step = _divided(size[1], WIDEST_TILE)
    rows, y_step = _divided(size[0], TILE_PIXELS // ops.minimum(x_step + OVERLAP, size[1]))
    counts, steps = ops.stack([columns, rows]), ops.stack([x_step, y_step])
    count = rows * columns

    def place_of(number: KerasTensor) -> KerasTensor:
        return ops.stack([number % columns, number // columns])

    def find_in(number: KerasTensor) -> Findings:
        low = place_of(number) * steps
        (left, top), (right, bottom) = runtime.sides(low), runtime.sides(low + steps + OVERLAP)
        return find(image[top:bottom, left:right])

    def own_part(number: KerasTensor, found: Findings) -> Findings:
        place = place_of(number)
        corner, step = ops.cast(place * steps, "float32"), ops.cast(steps, "float32")
        low = ops.where(place > 0, corner + OVERLAP // 2, -np.inf)
        high = ops.where(place < counts - 1, corner + step + OVERLAP // 2, np.inf)
        return found.moved(1.0, corner).each(lambda x: where(reaches(x.quads, low, high), x))

    def add_tile(number: KerasTensor, earlier: Findings) -> tuple[KerasTensor, Findings]:
        found = find_in(number)

        def stitched() -> Findings:
            words, lines, text = own_part(number, found)
            return Findings(
                _joined(earlier.words, words),
                _joined(earlier.lines, lines),
                together(earlier.areas, text),
            )

        return number + 1, runtime.branch(count > 1, stitched, lambda: found)

    def tiles_from(number: int, earlier: Findings) -> Findings:
        start = ops.array(number, "int32"), earlier
        return runtime.repeat(lambda number, _: number < count, add_tile, start)[1]

    if is_usual and runtime.is_for_litert():
        # LiteRT allocates a loop's memory anew on every call, and most pictures are one tile.
        first = find_in(0)
        return runtime.branch(count > 1, lambda: tiles_from(1, own_part(0, first)), lambda: first)
    return tiles_from(0, Findings(no_boxes(), no_boxes(), TextAreas(*no_boxes())))


def _divided(length: KerasTensor, longest: KerasTensor | int) -> tuple[KerasTensor, KerasTensor]:
    """How many equal tiles cover `length`, and the step between them."""
    span = ops.maximum(length - OVERLAP, 1)
    count = -(-span // (longest - OVERLAP))
    # On the network's own grid, so that neighbours see the same thing in their overlap.
    return count, -(-span // (count * COARSEST_STRIDE)) * COARSEST_STRIDE


def _joined(earlier: Boxes, new: Boxes) -> Boxes:
    """Both lists. A word on a seam is in each, whole or in part, and gets one box around both."""
    low = ops.min(new.quads, axis=(0, 1), initial=np.inf)
    is_near = reaches(earlier.quads, low, ops.max(new.quads, axis=(0, 1), initial=-np.inf))
    near = where(is_near, earlier)

    shared = pairwise_shared_areas(new.quads[None], near.quads[None])[0]
    # Parts of a long line share only what lies in the overlap.
    new_part, near_part = (
        ops.minimum(areas(quads), heights(quads) * OVERLAP) for quads in (new.quads, near.quads)
    )
    shared = ops.where(shared > ops.minimum(new_part[:, None], near_part) / 2, shared, 0.0)

    # Column 0 stands for having no twin.
    twins = runtime.argmax(ops.pad(shared, [(0, 0), (1, 0)]))
    twin_quads = ops.take(ops.pad(near.quads, [(1, 0), (0, 0), (0, 0)]), twins, axis=0)
    has_twin = twins > 0
    quads = ops.where(has_twin[:, None, None], _spanning(new.quads, twin_quads), new.quads)
    # Where two new words have the same twin, one box around it is enough.
    is_closest = ops.any((shared > 0) & (shared == ops.max(shared, axis=0, initial=0)), axis=1)
    return together(
        where(~is_near, earlier),
        where(~ops.any(shared > 0, axis=0), near),
        where(is_closest | ~has_twin, Boxes(quads, new.scores)),
    )


def _spanning(quads: KerasTensor, others: KerasTensor) -> KerasTensor:
    """The outer corners of each pair of quads that lie along one line."""
    others = aligned(others, quads)
    middles = ops.mean(quads + others, axis=-2, keepdims=True) / 2
    own, other = (ops.norm(x - middles, axis=-1, keepdims=True) for x in (quads, others))
    return ops.where(own > other, quads, others)
