"""Multi-scale inference: one pass at a picture's usual scale, and more where that calls for them.

Where the text map shows large text, a small overview is searched too. Where it shows print that is
too fine to box, that region is searched at a larger scale. Where there seems to be nothing, a
thumbnail pass looks for one word that fills the frame.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from keras import KerasTensor, ops

from tfcrpn.config import Decoding
from tfcrpn.inference import orientation
from tfcrpn.inference.boxes import (
    Boxes,
    Findings,
    Text,
    TextAreas,
    heights,
    no_boxes,
    reaches,
    together,
    where,
)
from tfcrpn.inference.lines import words_in_lines
from tfcrpn.inference.pipeline import Pipeline, clipped
from tfcrpn.inference.sizing import scaled, size_of, usual_scale
from tfcrpn.inference.tiles import tile_by_tile
from tfcrpn.ops import runtime
from tfcrpn.ops.geometry import areas, bounds, pairwise_shared_areas, start_at

OVERVIEW = 192  # its short side
THUMBNAIL = 64  # likewise
FILLING = 0.4  # of the picture's short side: the least height of a word found in a thumbnail
LARGE = 80  # pixels; text at least this high may be better seen at a coarser scale
TOO_LARGE = 100  # likewise; such text is often broken up
FINE_LETTERS = (8.0, 80.0)  # that call for a closer pass which adds detail, or only enlarges
REDUCED_PRINT = 1.4  # multiplies `fine_print` where the picture has more detail to show
LEAST_STEP = 1.3  # that a closer pass magnifies by
CLOSEST = 2.0  # the largest scale of a closer pass
CONTEXT = 48  # pixels that a closer pass sees round its region
MOST_PIXELS = 64_000_000  # that a closer pass may take in
REDACTION_THRESHOLD = 0.2  # a word left showing costs more than a needless black patch
TOKEN_LINE = np.array([[[0, 0], [8, 0], [8, 8], [0, 8]]], np.float32)


class Passes(NamedTuple):
    """Passes yet to be made, each over the part of the picture between two corners."""

    scales: KerasTensor  # (N,), 0 for a pass that is not wanted
    lows: KerasTensor  # (N, 2)
    highs: KerasTensor  # (N, 2)


class View(NamedTuple):
    """A picture at some scale."""

    image: KerasTensor
    factor: KerasTensor  # that leads back to the picture's own pixels


def find_text(
    pipeline: Pipeline,
    pixels: KerasTensor,
    threshold: KerasTensor,
    scale: KerasTensor,
    redact: KerasTensor = False,
    upright: KerasTensor = False,
) -> Text:
    """The words and lines of a uint8 (height, width, 3) picture.

    Args:
        scale: Multiplies the size that the picture is searched at.
        redact: Also search at full resolution and a low threshold, and return `regions`.
        upright: Never turn text.
    """
    redact, upright = (ops.convert_to_tensor(flag, "bool") for flag in (redact, upright))
    threshold = ops.where(redact, ops.minimum(threshold, REDACTION_THRESHOLD), threshold)
    words, lines, regions, view = _at_every_scale(pipeline, pixels, threshold, scale, redact)
    size = size_of(pixels)
    lines = Boxes(clipped(lines.quads, size), lines.scores)  # or words would be added outside
    words, line, lines = words_in_lines(words, lines, threshold, pipeline.decoding.line_fill)

    starts = orientation.upright_starts(lines.quads)
    if classifier := pipeline.network.orientation:
        # A branch would copy the picture. So with nothing to read, it reads one token line.
        count = ops.where(upright, 0, ops.shape(starts)[0])
        quads = ops.concatenate([lines.quads[:count] / view.factor, TOKEN_LINE])
        with runtime.frozen(classifier):
            read = orientation.read_starts(classifier, view.image, quads[: ops.maximum(count, 1)])
        starts = ops.concatenate([read[:count], starts[count:]])
    line_quads = start_at(lines.quads, starts)
    if pipeline.decoding.unit == "lines":
        quads, scores = line_quads, lines.scores
        line = ops.arange(ops.shape(scores)[0], dtype="int32")
    else:
        starts = orientation.starts_like(words.quads, runtime.take(line_quads, line))
        quads, scores = start_at(words.quads, starts), words.scores
    return Text(
        clipped(quads, size), scores, line, clipped(line_quads, size), lines.scores, regions
    )


def _at_every_scale(
    pipeline: Pipeline,
    pixels: KerasTensor,
    threshold: KerasTensor,
    factor: KerasTensor,
    redact: KerasTensor,
) -> tuple[Boxes, Boxes, KerasTensor, View]:
    """The words, the lines, what `redact` is to cover, and a view that shows them all clearly."""
    decoding, size = pipeline.decoding, size_of(pixels)
    extent = ops.cast(ops.flip(size, 0), "float32")
    usual, side = factor * usual_scale(size, decoding), ops.min(extent)
    overview, thumbnail = OVERVIEW / side, THUMBNAIL / side
    is_multiscale = not decoding.short_side  # the papers' recipes fix one size
    forward = runtime.traced_once(pipeline.find, "float32")

    def find(tile: KerasTensor) -> Findings:
        return forward(tile, threshold)

    def whole(scale: KerasTensor, is_wanted: KerasTensor) -> Passes:
        return _one_pass(scale, 0 * extent, extent, is_wanted)

    def closer(found: Findings, scale: KerasTensor) -> Passes:
        # Redaction goes on to full resolution whatever this pass shows.
        is_allowed = (scale >= usual) & ~(redact & (scale < 1)) & is_multiscale
        return _closer_pass(found.areas, scale, CLOSEST * factor, is_allowed, decoding)

    def with_regions(regions: KerasTensor, found: Findings, least: KerasTensor) -> KerasTensor:
        return runtime.branch(
            redact, lambda: ops.concatenate([regions, _regions(found, least)]), lambda: regions
        )

    reduced = View(*scaled(pixels, usual))
    first = _in_pixels(tile_by_tile(reduced.image, find, is_usual=True), reduced.factor, 0.0)
    is_large = ops.max(first.areas.heights, initial=0) * usual >= LARGE
    is_blank = ~ops.any(together(first.words, first.lines).scores >= threshold)
    passes = together(
        whole(1.0, redact & (usual < 1)),
        whole(overview, (is_large | redact) & (overview < usual / 2) & is_multiscale),
        whole(thumbnail, (is_blank | redact) & (thumbnail < usual) & is_multiscale),
        closer(first, usual),
    )
    # Coarser passes need not go back to what may be a very large picture.
    view = runtime.branch(
        ops.any(passes.scales > usual), lambda: View(pixels, ops.array(1.0)), lambda: reduced
    )

    def add_pass(passes: Passes, words: Boxes, lines: Boxes, regions: KerasTensor) -> tuple:
        scale, low, high = (field[0] for field in passes)
        found = _search_region(view, find, scale, low, high, lines)
        is_coarser = scale < usual
        is_thumbnail = is_coarser & ops.equal(scale, thumbnail)
        finer = ops.maximum(scale, usual)
        least = ops.where(is_thumbnail, FILLING * side, LARGE / finer)

        def merged(old: Boxes, new: Boxes) -> Boxes:
            is_near = reaches(old.quads, low, high)
            near, new = where(is_near, old), where(reaches(new.quads, low, high), new)
            coarse, fine = runtime.branch(is_coarser, lambda: (new, near), lambda: (near, new))
            coarse = where(heights(coarse.quads) >= least, coarse)
            return together(where(~is_near, old), reconciled(coarse, fine, TOO_LARGE / finer))

        return (
            together(Passes(*(field[1:] for field in passes)), _wanted(closer(found, scale))),
            merged(words, found.words),
            merged(lines, found.lines),
            with_regions(regions, found, ops.where(is_coarser, least, 0.0)),
        )

    def add_passes() -> tuple:
        start = _wanted(passes), *so_far
        return runtime.repeat(lambda left, *_: ops.shape(left.scales)[0] > 0, add_pass, start)[1:]

    # LiteRT prepares a loop even for no steps.
    so_far = first.words, first.lines, with_regions(no_boxes().quads, first, 0.0)
    words, lines, regions = runtime.branch(ops.any(passes.scales > 0), add_passes, lambda: so_far)
    return words, lines, regions, view


def _one_pass(
    scale: KerasTensor, low: KerasTensor, high: KerasTensor, is_wanted: KerasTensor
) -> Passes:
    scale = ops.where(is_wanted, scale, 0.0)
    return Passes(*(ops.expand_dims(ops.cast(x, "float32"), 0) for x in (scale, low, high)))


def _wanted(passes: Passes) -> Passes:
    return where(passes.scales > 0, passes)


def _search_region(
    view: View,
    find: Callable[[KerasTensor], Findings],
    scale: KerasTensor,
    low: KerasTensor,
    high: KerasTensor,
    known: Boxes,
) -> Findings:
    """One pass over a region, widened so that it cuts no `known` line. Results are in pixels."""
    lows, highs = bounds(where(reaches(known.quads, low, high), known).quads)
    low = ops.minimum(low, ops.min(lows, axis=0, initial=np.inf)) - CONTEXT / scale
    high = ops.maximum(high, ops.max(highs, axis=0, initial=0)) + CONTEXT / scale
    low, high = (
        ops.cast(x, "int32") for x in (ops.relu(low) / view.factor, high / view.factor + 1)
    )
    (left, top), (right, bottom) = runtime.sides(low), runtime.sides(high)
    image, factor = scaled(view.image[top:bottom, left:right], scale * view.factor)
    shift = ops.cast(low, "float32") * view.factor
    return _in_pixels(tile_by_tile(image, find), factor * view.factor, shift)


def _in_pixels(found: Findings, factor: KerasTensor, shift: KerasTensor) -> Findings:
    text = found.areas._replace(heights=found.areas.heights * factor)
    return found._replace(areas=text).moved(factor, shift)


def _closer_pass(
    text: TextAreas,
    scale: KerasTensor,
    closest: KerasTensor,
    is_allowed: KerasTensor,
    decoding: Decoding,
) -> Passes:
    """The pass that the fine print among `text` calls for, if any."""
    adds_detail = scale * LEAST_STEP <= 1
    fine_print = decoding.fine_print * ops.where(adds_detail, REDUCED_PRINT, 1.0)
    quads, sizes = where(text.heights * scale < fine_print, text)
    lows, highs = bounds(quads)
    letters = ops.max(highs - lows, axis=1, initial=0) / sizes
    count = ops.sum(letters)
    low, high = ops.min(lows, axis=0, initial=1e9), ops.max(highs, axis=0, initial=0)

    wanted = 2 * decoding.fine_print * count / (ops.sum(letters * sizes) + 1e-6)
    affordable = ops.sqrt(MOST_PIXELS / (ops.prod(ops.abs(high - low)) + 1))
    closer = ops.minimum(ops.minimum(wanted, ops.where(adds_detail, 1.0, closest)), affordable)
    is_wanted = (count >= ops.where(adds_detail, *FINE_LETTERS)) & (closer >= LEAST_STEP * scale)
    return _one_pass(closer, low, high, is_allowed & is_wanted)


def _regions(found: Findings, least: KerasTensor) -> KerasTensor:
    """Every box and text area whose text is at least that high."""
    quads = together(found.words, found.lines).quads
    everything = together(TextAreas(quads, heights(quads)), found.areas)
    return where(everything.heights >= least, everything).quads


def reconciled(coarse: Boxes, fine: Boxes, too_large: KerasTensor) -> Boxes:
    """One list from what two scales made of the same picture.

    Fine boxes that are `too_large` pixels high may be fragments, so they displace no coarse one.
    """
    shared = pairwise_shared_areas(*(ops.expand_dims(x.quads, 0) for x in (coarse, fine)))[0]
    coarse_areas, coarse_heights = (
        ops.expand_dims(measure(coarse.quads), 1) for measure in (areas, heights)
    )
    fine_heights = heights(fine.quads)
    is_as_high = fine_heights > 0.4 * coarse_heights
    # Where the finer pass accounts for a box, it is right: from afar a paragraph can pass for a
    # word, and two words for one. Otherwise it saw only a letter or two of the word.
    weights = ops.where(is_as_high, 1.0, 2.0) * fine.scores / ops.expand_dims(coarse.scores, 1)
    weights *= ops.cast(fine_heights < too_large, "float32")
    is_explained = ops.sum(shared / coarse_areas * weights, axis=1) > 0.65
    is_part = (shared > areas(fine.quads) / 2) & is_as_high & ~ops.expand_dims(is_explained, 1)
    return together(where(~is_explained, coarse), where(~ops.any(is_part, axis=0), fine))
