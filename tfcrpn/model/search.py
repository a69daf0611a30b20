"""The whole search of a picture, from coarse to fine.

The network knows text from about 8 to 160 px high. So a small overview is searched for text that
fills the frame, and then the picture at its usual scale. If that was a reduction, and shows fine
print, the scale doubles until the print is large enough or the picture is at its own size.
"""

from keras import KerasTensor, ops

from tfcrpn.model.pipeline import Pipeline, clipped
from tfcrpn.model.sizing import scaled, size_of, usual_scale
from tfcrpn.model.tiles import tile_by_tile
from tfcrpn.model.words import Words, heights, no_words, together, where
from tfcrpn.ops import runtime
from tfcrpn.ops.geometry import areas, pairwise_shared_areas

OVERVIEW = 160  # its short side
LARGE = 80  # words at least this high are better seen at the scale before
FINE_PRINT = 10  # words under this height are at the edge of what the network can see
FINE_WORDS = 5  # how many of them call for a closer look
MOST_PIXELS = 64_000_000  # that a closer look may take in


def search(pipeline: Pipeline, pixels: KerasTensor) -> Words:
    """The words of a uint8 (height, width, 3) picture in the pipeline's mode, strongest first."""
    (mode,), size = pipeline.modes, size_of(pixels)
    extent = ops.cast(size, "float32")
    usual = first = finest = usual_scale(size, pipeline.decoding)
    if not pipeline.decoding.short_side:  # the papers' recipes fix one size
        overview = OVERVIEW / ops.min(extent)
        first = ops.where(overview < usual / 2, overview, usual)
        finest = ops.minimum(ops.sqrt(MOST_PIXELS / ops.prod(extent)), 1.0)

    def look(tile: KerasTensor) -> Words:
        with runtime.frozen(pipeline.network):
            quads, scores = pipeline.look(tile).detections[mode]
        return where(scores[0] > 0, Words(quads[0], scores[0]))

    def look_closer(scale: KerasTensor, *coarser: KerasTensor) -> tuple[KerasTensor, ...]:
        image, factors = scaled(pixels, scale)
        quads, scores = tile_by_tile(image, look)
        is_fine = ops.sum(ops.cast(heights(quads) < FINE_PRINT, "int32")) >= FINE_WORDS
        closer = ops.where(is_fine & (1.2 * scale < finest), ops.minimum(2 * scale, finest), 0.0)
        words = Words(quads * factors, scores)
        large = where(heights(coarser[0]) * scale >= LARGE, Words(*coarser))
        words = runtime.branch(
            ops.size(large.scores) > 0, lambda: _reconciled(large, words), lambda: words
        )
        return ops.where(scale < usual, usual, closer), *words

    _, quads, scores = runtime.repeat(
        lambda scale, *_: scale > 0, look_closer, (first, *no_words())
    )
    scores, order = ops.top_k(scores, ops.shape(scores)[0])
    return Words(clipped(ops.take(quads, order, axis=0), size), scores)


def _reconciled(coarse: Words, fine: Words) -> Words:
    """One list from what two scales made of the same picture."""
    shared = pairwise_shared_areas(coarse.quads[None], fine.quads[None])[0]
    coarse_areas, fine_areas = areas(coarse.quads)[:, None], areas(fine.quads)
    is_inside = shared > fine_areas / 2
    is_as_high = heights(fine.quads) > 0.4 * heights(coarse.quads)[:, None]
    # Where the finer look accounts for a box, it is the better witness: from afar a paragraph can
    # pass for a word, and two words for one. Otherwise it saw only a letter or two of the word.
    trust = ops.where(is_as_high, 1.0, 2.0) * fine.scores / coarse.scores[:, None]
    is_explained = ops.sum(shared / coarse_areas * trust, axis=1) > 0.65
    is_part = ops.any(is_inside & is_as_high & ~is_explained[:, None], axis=0)
    return together(where(~is_explained, coarse), where(~is_part, fine))
