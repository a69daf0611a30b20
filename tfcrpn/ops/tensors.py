"""Checking, gathering and selecting rows of batched tensors."""

import numpy as np
from keras import KerasTensor, ops, tree

from tfcrpn.ops.runtime import take

ScoredQuads = tuple[KerasTensor, KerasTensor]
Tensors = dict[str, KerasTensor]


def as_numpy[Nest](tensors: Nest) -> Nest:
    return tree.map_structure(lambda x: None if x is None else np.asarray(x), tensors)


def checked(name: str, tensor: KerasTensor, *expected: int | None) -> KerasTensor:
    """`tensor` as float32, if its shape is `expected`. None matches any size."""
    tensor = ops.cast(tensor, "float32")
    shape = tuple(tensor.shape)
    if len(shape) != len(expected) or any(
        None not in sizes and sizes[0] != sizes[1] for sizes in zip(shape, expected, strict=True)
    ):
        raise ValueError(f"{name} must have shape {expected}, got {shape}")
    return tensor


def gather_rows(rows: KerasTensor, indices: KerasTensor) -> KerasTensor:
    """Picks from (B, N, ...) by `indices` (B, ...), each picture from its own rows."""
    batch, count, *rest = ops.shape(rows)
    starts = ops.reshape(
        ops.arange(batch, dtype="int32") * count, (-1,) + (1,) * (indices.ndim - 1)
    )
    return take(ops.reshape(rows, (batch * count, *rest)), indices + starts)


def flat_cells(maps: KerasTensor) -> KerasTensor:
    """(B, H, W, ...) as (B, H * W, ...)."""
    batch, height, width, *rest = ops.shape(maps)
    return ops.reshape(maps, (batch, height * width, *rest))


def cell_centres(cells: KerasTensor, width: KerasTensor) -> KerasTensor:
    """Positions (..., 2), in cells, of indices into a flattened map."""
    return ops.cast(ops.stack([cells % width, cells // width], axis=-1), "float32") + 0.5


def strongest(
    scores: KerasTensor, limit: int | None, floor: float = 0.0
) -> tuple[KerasTensor, KerasTensor]:
    """The highest of `scores` (B, N) and their indices, in order.

    There are `limit` of them, or with None, which needs free shapes, as many as any picture
    has above `floor`.
    """
    count = ops.shape(scores)[1]
    if limit is None:
        above = ops.sum(ops.cast(scores > floor, "int32"), axis=1)
        return ops.top_k(scores, ops.max(above, initial=0))
    return ops.top_k(
        scores, min(limit, count) if isinstance(count, int) else ops.minimum(limit, count)
    )


def best_rows(quads: KerasTensor, scores: KerasTensor, limit: int | None) -> ScoredQuads:
    """Sorts by score, and keeps exactly `limit` rows, or with None as few as drop nothing."""
    if limit is None:
        scores, order = strongest(scores, None)
    else:
        quads = pad_rows(quads, limit)
        scores, order = ops.top_k(pad_rows(scores, limit), limit)
    return blank_unless(scores > 0, gather_rows(quads, order), scores)


def pad_rows(rows: KerasTensor, extra: int) -> KerasTensor:
    return ops.pad(rows, [(0, 0), (0, extra)] + [(0, 0)] * (rows.ndim - 2))


def blank_unless(keep: KerasTensor, quads: KerasTensor, scores: KerasTensor) -> ScoredQuads:
    """Turns the rows where `keep` is false into padding."""
    return ops.where(keep[..., None, None], quads, 0.0), ops.where(keep, scores, 0.0)


def joined(*lists: ScoredQuads) -> ScoredQuads:
    quads, scores = zip(*lists, strict=True)
    return ops.concatenate(list(quads), axis=1), ops.concatenate(list(scores), axis=1)
