"""The whole search of a picture: one look at its usual scale, and more where that calls for them.

The network knows text about 8 to 160 px high. At a sign of anything larger, a small overview is
searched too. Where there is fine print, the picture is searched again at a larger scale. Where
there seems to be nothing, a last glance at a thumbnail looks for one word that fills the frame.
"""

from keras import KerasTensor, ops

from tfcrpn.inference.boxes import Words, heights, no_words, together, where
from tfcrpn.inference.orientation import from_top_left
from tfcrpn.inference.pipeline import Pipeline, clipped
from tfcrpn.inference.sizing import scaled, size_of, usual_scale
from tfcrpn.inference.tiles import Sight, tile_by_tile
from tfcrpn.ops import runtime
from tfcrpn.ops.geometry import areas, pairwise_shared_areas

OVERVIEW = 192  # its short side
GLANCE = 64  # likewise
FILLING = 0.4  # of the picture's short side: the least height of a word found at a glance
LARGE = 80  # words at least this high are better seen at a coarser scale
SIGN_OF_TEXT = 0.15  # the score from which a large box calls for the overview
FINE_PRINT = 15  # with its margin; at this height short words get lost, and boxes clip letters
FINE_WORDS = 8  # how many such words call for a closer look
EASY_PRINT = 21  # the height that the closer look aims to give them
STEPS = (1.3, 2.0)  # the least and most that it magnifies by
CLOSEST = 1.5  # the largest scale of a closer look
MOST_PIXELS = 64_000_000  # that a closer look may take in


def search(pipeline: Pipeline, pixels: KerasTensor) -> Words:
    """The words of a uint8 (height, width, 3) picture in the pipeline's mode, strongest first."""
    (mode,), decoding, size = pipeline.modes, pipeline.decoding, size_of(pixels)
    extent = ops.cast(size, "float32")
    usual = overview = glance = finest = usual_scale(size, decoding)
    if not decoding.short_side:  # the papers' recipes fix one size
        overview, glance = OVERVIEW / ops.min(extent), GLANCE / ops.min(extent)
        finest = ops.minimum(ops.sqrt(MOST_PIXELS / ops.prod(extent)), CLOSEST * decoding.scale)

    def look(tile: KerasTensor) -> Sight:
        stages = pipeline.look(tile)
        quads, scores = (batch[0] for batch in stages.detections[mode])
        quads, scores = where(scores > 0, Words(quads, scores))
        if letter_head := pipeline.network.letter_head:
            with runtime.frozen(letter_head):
                quads = from_top_left(letter_head, tile, quads)
        candidates, chances = stages.candidates[mode]
        highest = ops.max(ops.where(chances >= SIGN_OF_TEXT, heights(candidates), 0.0), initial=0)
        return Sight(Words(quads, scores), highest)

    def add_scale(scale: KerasTensor, *earlier: KerasTensor) -> tuple[KerasTensor, ...]:
        image, factors = scaled(pixels, scale)
        (quads, scores), highest = tile_by_tile(image, look)
        old, new = Words(*earlier), Words(quads * factors, scores)
        coarse, fine = runtime.branch(scale < usual, lambda: (new, old), lambda: (old, new))
        closest = ops.maximum(scale, usual)
        is_glance = ops.equal(scale, glance) & (scale < usual)
        least = ops.where(is_glance, FILLING * ops.min(extent), LARGE / closest)
        large = where(heights(coarse.quads) >= least, coarse)
        words = runtime.branch(
            ops.size(large.scores) > 0, lambda: _reconciled(large, fine), lambda: fine
        )

        stand_back = ops.equal(scale, usual) & (highest >= LARGE) & (overview < usual / 2)
        is_blank = ops.equal(ops.shape(words.scores)[0], 0) & (scale > glance)
        otherwise = ops.where(is_blank, glance, _closer_scale(words, closest, finest))
        return ops.where(stand_back, overview, otherwise), *words

    _, quads, scores = runtime.repeat(lambda scale, *_: scale > 0, add_scale, (usual, *no_words()))
    scores, order = ops.top_k(scores, ops.shape(scores)[0])
    return Words(clipped(ops.take(quads, order, axis=0), size), scores)


def _closer_scale(words: Words, scale: KerasTensor, finest: KerasTensor) -> KerasTensor:
    """The scale that the smallest of `words` call for, or 0 if the present one will do."""
    sizes = ops.pad(heights(words.quads) * scale, [(0, FINE_WORDS)], constant_values=FINE_PRINT)
    small = -ops.top_k(-sizes, FINE_WORDS)[0][-1]
    closer = ops.minimum(scale * ops.clip(EASY_PRINT / small, *STEPS), finest)
    return ops.where((small < FINE_PRINT) & (closer >= STEPS[0] * scale), closer, 0.0)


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
