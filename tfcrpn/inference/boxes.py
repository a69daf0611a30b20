"""One picture's words as tensors, with no padding."""

from typing import NamedTuple

from keras import KerasTensor, ops

from tfcrpn.ops.geometry import areas


class Words(NamedTuple):
    quads: KerasTensor  # (N, 4, 2)
    scores: KerasTensor  # (N,)


class Text(NamedTuple):
    """Everything that is found in one picture, in its pixels."""

    quads: KerasTensor  # (N, 4, 2): the words
    scores: KerasTensor  # (N,)
    line: KerasTensor  # int32 (N,): the row of `line_quads` that each word lies in
    line_quads: KerasTensor  # (M, 4, 2)
    line_scores: KerasTensor  # (M,)
    regions: KerasTensor  # (K, 4, 2): what redaction fills. Empty unless it was asked for


def no_words() -> Words:
    return Words(ops.zeros((0, 4, 2), "float32"), ops.zeros((0,), "float32"))


def where(is_kept: KerasTensor, words: Words) -> Words:
    rows = ops.nonzero(is_kept)[0]
    return Words(*(ops.take(field, rows, axis=0) for field in words))


def together(*lists: Words) -> Words:
    return Words(*(ops.concatenate(list(field)) for field in zip(*lists, strict=True)))


def heights(quads: KerasTensor) -> KerasTensor:
    """The size of each quad across its longest side."""
    sides = ops.norm(quads - ops.roll(quads, 1, axis=-2), axis=-1)
    return ops.divide_no_nan(areas(quads), ops.max(sides, axis=-1, initial=0))
