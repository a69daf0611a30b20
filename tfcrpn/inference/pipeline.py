"""One look at a picture: from its pixels to its quads, all in tensors."""

from typing import NamedTuple

from keras import KerasTensor, ops

from tfcrpn.config import Decoding, Proposals
from tfcrpn.inference.sizing import padded, scaled, size_of, usual_scale
from tfcrpn.model.corner_head import CornerMaps
from tfcrpn.model.dense_head import is_lone_mark, mean_score
from tfcrpn.model.network import Maps, TextNetwork
from tfcrpn.ops import runtime
from tfcrpn.ops.geometry import box_points, enclosing_boxes, start_at
from tfcrpn.ops.nms import quad_nms
from tfcrpn.ops.tensors import ScoredQuads, best_rows, joined

LOWEST_SCORE = 0.05
MOST_DOUBT = 0.75  # the least share of its score that a box keeps for want of a sure one


class Stages(NamedTuple):
    """What the network saw and made of one picture. Quads are in the original picture's pixels."""

    image: KerasTensor
    corner_maps: CornerMaps | None
    score_logits: KerasTensor | None
    proposals: dict[Proposals, ScoredQuads]
    candidates: dict[Proposals, ScoredQuads]  # refined and scored, however low
    detections: dict[Proposals, ScoredQuads]


class Pipeline:
    """Runs the network and decodes in each of `modes`, keeping boxes that score `threshold`.

    A TensorFlow graph holds the weights as they were when it was traced.
    """

    def __init__(
        self,
        network: TextNetwork,
        decoding: Decoding,
        modes: tuple[Proposals, ...],
        threshold: float = LOWEST_SCORE,
    ) -> None:
        self.network, self.decoding, self.modes = network, decoding, modes
        self.threshold = max(threshold, LOWEST_SCORE)
        self._corner_search = decoding.corner
        if "corner" not in modes and decoding.fused_corner:
            self._corner_search = decoding.fused_corner
        self._decode = runtime.compile_per_size(network, self._decode_padded)

    def __call__(self, pixels: KerasTensor) -> Stages:
        """Looks at a whole uint8 (height, width, 3) picture, at its usual scale."""
        size = size_of(pixels)
        image, factors = scaled(pixels, usual_scale(size, self.decoding))
        stages = self.look(image)

        def restore(lists: dict[Proposals, ScoredQuads]) -> dict[Proposals, ScoredQuads]:
            return {
                mode: (clipped(quads[0] * factors, size), scores[0])
                for mode, (quads, scores) in lists.items()
            }

        lists = stages.proposals, stages.candidates, stages.detections
        return Stages(stages.image, stages.corner_maps, stages.score_logits, *map(restore, lists))

    def look(self, image: KerasTensor) -> Stages:
        """Looks at a picture as it is. Quads and scores come as batches of one."""
        with runtime.frozen(self.network):
            return self._decode(padded(image))

    def _decode_padded(self, image: KerasTensor) -> Stages:
        maps = self.network(image[None])
        found = self.network.propose(
            maps,
            None if self.modes == ("dense",) else self._corner_search,
            None if self.modes == ("corner",) else self.decoding.dense,
            fixed=not runtime.is_plain_tensorflow(),
        )
        proposals = {m: joined(*found.values()) if m == "fused" else found[m] for m in self.modes}
        candidates = {mode: self._judge(maps, mode, *proposals[mode]) for mode in self.modes}
        detections = {mode: self._select(*candidates[mode]) for mode in self.modes}
        logits = maps.dense and maps.dense.logits
        return Stages(image, maps.corner, logits, proposals, candidates, detections)

    def _judge(
        self, maps: Maps, mode: Proposals, quads: KerasTensor, scores: KerasTensor
    ) -> ScoredQuads:
        if not self.network.roi_head:
            return box_points(enclosing_boxes(quads)), scores
        regions = self.network.roi_head(maps.features, quads)
        quads = regions.quads()
        if regions.top_left is not None:
            quads = start_at(quads, ops.argmax(regions.top_left, axis=-1))
        verdicts = ops.sigmoid(regions.logits)
        if mode != "corner" and maps.dense:
            score_map = ops.sigmoid(maps.dense.logits)
            if mode == "fused":
                # The score map vetoes corners that were linked across background.
                support = mean_score(score_map, quads)
                verdicts = ops.power(verdicts * support * support, 1 / 3)
            doubted = ops.power(verdicts, self.decoding.lone_doubt)
            verdicts = ops.where(is_lone_mark(score_map, quads), doubted, verdicts)
        return quads, ops.where(scores > 0, verdicts, 0.0)

    def _select(self, quads: KerasTensor, scores: KerasTensor) -> ScoredQuads:
        limit = None if runtime.is_plain_tensorflow() else scores.shape[1]
        if self.decoding.sure_score:
            scores = doubted_together(scores, self.decoding.sure_score)
        scores = ops.where(scores >= self.threshold, scores, 0.0)
        if not self.network.roi_head:
            return best_rows(quads, scores, limit)
        quads, scores = quad_nms(
            quads, scores, self.decoding.overlap, merge=self.decoding.merge, limit=limit
        )
        return _grown(quads, self.decoding.margin), scores


def doubted_together(scores: KerasTensor, sure: float) -> KerasTensor:
    """Lowers a picture's scores (B, N) if none is `sure`. Where there is text, one mostly is."""
    best = ops.max(scores, axis=1, keepdims=True, initial=0)
    return scores * ops.clip(ops.square(best / sure), MOST_DOUBT, 1.0)


def _grown(quads: KerasTensor, margin: float) -> KerasTensor:
    """Moves each corner `margin` further along both of its sides."""
    first, second = (ops.normalize(quads - ops.roll(quads, step, axis=-2)) for step in (1, -1))
    return quads + margin * (first + second)


def clipped(quads: KerasTensor, size: KerasTensor) -> KerasTensor:
    return ops.clip(quads, 0.0, ops.cast(ops.flip(size, 0), "float32"))
