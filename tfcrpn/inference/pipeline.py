"""One forward pass: from a picture's pixels to its boxes, all in tensors."""

from collections.abc import Callable
from typing import NamedTuple

from keras import KerasTensor, ops

from tfcrpn.config import Decoding, Proposals
from tfcrpn.inference.boxes import Boxes, Findings, TextAreas, heights, no_boxes, where
from tfcrpn.inference.masks import component_boxes, text_areas
from tfcrpn.inference.sizing import padded, scaled, size_of, usual_scale
from tfcrpn.model.corner_head import CornerMaps, corner_proposals
from tfcrpn.model.dense_head import dense_proposals, mean_score
from tfcrpn.model.network import Maps, TextNetwork
from tfcrpn.ops import runtime
from tfcrpn.ops.geometry import TURNS, box_points, enclosing_boxes, start_at
from tfcrpn.ops.nms import quad_nms
from tfcrpn.ops.tensors import ScoredQuads, best_rows, joined

LOWEST_SCORE = 0.05
LIKELY = 0.5  # the score from which a word is kept, in case its line scores higher
SIGN_OF_TEXT = 0.15  # the score from which a box stands in for a text map


class Stages(NamedTuple):
    """What the network made of one picture."""

    image: KerasTensor
    corner_maps: CornerMaps | None
    score_logits: KerasTensor | None
    proposals: dict[Proposals, Boxes]
    detections: dict[Proposals, Boxes]
    lines: Boxes


class Pipeline:
    """Runs the network and decodes in each of `modes`, by default the model's own.

    A TensorFlow graph holds the weights as they were when it was traced.
    """

    def __init__(
        self, network: TextNetwork, decoding: Decoding, modes: tuple[Proposals, ...] = ()
    ) -> None:
        self.network, self.decoding = network, decoding
        self.modes = modes or (decoding.proposals,)
        self._forward = runtime.compile_per_size(network, network)
        self._words: Callable = self._decode_words
        if decoding.dense.merge != "components":  # whose shapes depend on the data
            self._words = runtime.compile_per_size(network, self._decode_words)

    def __call__(self, pixels: KerasTensor) -> Stages:
        """One pass over a whole uint8 (height, width, 3) picture. Quads are in its pixels."""
        size = size_of(pixels)
        image, factors = scaled(pixels, self.decoding.scale * usual_scale(size, self.decoding))
        maps, *lists = self._run(image)

        def restored(boxes: Boxes) -> Boxes:
            return Boxes(clipped(boxes.quads * factors, size), boxes.scores)

        proposals, words = ({mode: restored(each[mode]) for mode in each} for each in lists)
        logits = maps.dense and maps.dense.logits
        lines = restored(self._lines(maps))
        return Stages(maps.images[0], maps.corner, logits, proposals, words, lines)

    def find(self, image: KerasTensor, threshold: KerasTensor) -> Findings:
        """One pass over a picture as it is, keeping the boxes that may reach `threshold`."""
        maps, _, detections = self._run(image)
        words, lines = detections[self.decoding.proposals], self._lines(maps)
        least = threshold = ops.maximum(threshold, LOWEST_SCORE)
        if maps.line:
            areas, least = text_areas(maps.line), ops.minimum(threshold, LIKELY)
        else:
            quads, _ = where(words.scores >= SIGN_OF_TEXT, words)
            areas = TextAreas(quads, heights(quads))
        return Findings(
            where(words.scores >= least, words), where(lines.scores >= threshold, lines), areas
        )

    def _run(
        self, image: KerasTensor
    ) -> tuple[Maps, dict[Proposals, Boxes], dict[Proposals, Boxes]]:
        with runtime.frozen(self.network):
            maps = self._forward(padded(image))
            return maps, *self._words(maps)

    def _lines(self, maps: Maps) -> Boxes:
        if not maps.line:
            return no_boxes()
        lines, text, _ = maps.line
        quads, scores = component_boxes(lines, self.decoding.line_threshold, text)
        return Boxes(_grown(quads, self.decoding.margin), scores)

    def _decode_words(self, maps: Maps) -> tuple[dict[Proposals, Boxes], dict[Proposals, Boxes]]:
        """Each mode's proposals, and its detections."""
        found = self._propose(maps)
        proposals = {m: joined(*found.values()) if m == "fused" else found[m] for m in self.modes}
        detections = {mode: self._detect(maps, mode, *proposals[mode]) for mode in self.modes}
        return _unbatched(proposals), _unbatched(detections)

    def _propose(self, maps: Maps) -> dict[Proposals, ScoredQuads]:
        decoding, fixed = self.decoding, not runtime.has_free_shapes()
        found: dict[Proposals, ScoredQuads] = {}
        if maps.dense and self.modes != ("corner",):
            if decoding.dense.merge == "components":
                text = maps.line and maps.line.text_logits
                quads, scores = component_boxes(maps.dense, decoding.dense.threshold, text)
                found["dense"] = ops.expand_dims(quads, 0), ops.expand_dims(scores, 0)
            else:
                encoding = self.network.dense_head.encoding
                found["dense"] = dense_proposals(maps.dense, encoding, decoding.dense, fixed=fixed)
        if maps.corner and self.modes != ("dense",):
            search = ("corner" not in self.modes and decoding.fused_corner) or decoding.corner
            found["corner"] = corner_proposals(maps.corner, search, fixed=fixed)
        return found

    def _detect(
        self, maps: Maps, mode: Proposals, quads: KerasTensor, scores: KerasTensor
    ) -> ScoredQuads:
        decoding = self.decoding
        limit = None if runtime.has_free_shapes() else scores.shape[1]
        if self.network.roi_head and (mode != "dense" or decoding.refine_dense):
            quads, scores = self._refined(maps, mode, quads, scores)
            quads, scores = quad_nms(
                quads, scores, decoding.overlap, merge=decoding.merge, limit=limit
            )
        elif decoding.dense.merge != "components":
            quads, scores = best_rows(box_points(enclosing_boxes(quads)), scores, limit)
        return _grown(quads, decoding.margin), scores

    def _refined(
        self, maps: Maps, mode: Proposals, quads: KerasTensor, scores: KerasTensor
    ) -> ScoredQuads:
        regions = self.network.roi_head(maps.features, quads)
        quads = regions.quads()
        if regions.top_left is not None:
            quads = start_at(quads, ops.argmax(regions.top_left, axis=-1))
        refined = ops.sigmoid(regions.logits)
        if mode == "fused" and maps.dense:
            # The score map vetoes corners that were linked across background.
            support = mean_score(ops.sigmoid(maps.dense.logits), quads)
            refined = ops.power(refined * support * support, 1 / 3)
        return quads, ops.where((scores > 0) & (refined >= LOWEST_SCORE), refined, 0.0)


def _unbatched(lists: dict[Proposals, ScoredQuads]) -> dict[Proposals, Boxes]:
    return {mode: Boxes(quads[0], scores[0]) for mode, (quads, scores) in lists.items()}


def _grown(quads: KerasTensor, margin: float) -> KerasTensor:
    """Moves each corner `margin` further along both of its sides."""
    sides = (quads - runtime.take(quads, TURNS[step], axis=-2) for step in (1, 3))
    first, second = (x * ops.rsqrt(ops.sum(x * x, axis=-1, keepdims=True) + 1e-9) for x in sides)
    return quads + margin * (first + second)


def clipped(quads: KerasTensor, size: KerasTensor) -> KerasTensor:
    return ops.minimum(ops.relu(quads), ops.cast(ops.flip(size, 0), "float32"))
