"""From one picture's pixels to its quads, all in tensors."""

import math
from typing import NamedTuple

from keras import KerasTensor, ops

from tfcrpn.config import COARSEST_STRIDE, PADDING_GREY, Decoding, Proposals
from tfcrpn.model.corner_head import CornerMaps
from tfcrpn.model.dense_head import mean_score
from tfcrpn.model.network import Maps, TextNetwork
from tfcrpn.ops import runtime
from tfcrpn.ops.geometry import box_points, enclosing_boxes, start_at
from tfcrpn.ops.nms import quad_nms
from tfcrpn.ops.tensors import ScoredQuads, best_rows, joined

LOWEST_SCORE = 0.05  # weaker boxes take no part in the final NMS
MOST_ENLARGEMENT = 2.0


class Stages(NamedTuple):
    """What the network saw and made of one picture. Quads are in the original picture's pixels."""

    image: KerasTensor
    corner_maps: CornerMaps | None
    score_logits: KerasTensor | None
    proposals: dict[Proposals, ScoredQuads]
    detections: dict[Proposals, ScoredQuads]  # before the score threshold


class Pipeline:
    """Sizes a uint8 (height, width, 3) picture, runs the network and decodes in each of `modes`."""

    def __init__(
        self, network: TextNetwork, decoding: Decoding, modes: tuple[Proposals, ...]
    ) -> None:
        self.network, self.decoding, self.modes = network, decoding, modes
        self._decode = runtime.compile_per_size(network, self._decode_sized)

    def __call__(self, pixels: KerasTensor) -> Stages:
        size = ops.cast(ops.stack(ops.shape(pixels)[:2]), "int32")
        working_size = network_size(size, self.decoding)
        stages = self._decode(_resized_and_padded(pixels, size, working_size))
        extent = ops.cast(ops.flip(size, 0), "float32")
        scale = extent / ops.cast(ops.flip(working_size, 0), "float32")

        def restore(lists: dict[Proposals, ScoredQuads]) -> dict[Proposals, ScoredQuads]:
            return {
                mode: (ops.clip(quads[0] * scale, 0.0, extent), scores[0])
                for mode, (quads, scores) in lists.items()
            }

        return stages._replace(
            proposals=restore(stages.proposals), detections=restore(stages.detections)
        )

    def _decode_sized(self, image: KerasTensor) -> Stages:
        maps = self.network(image[None])
        found = self.network.propose(
            maps,
            None if self.modes == ("dense",) else self.decoding.corner,
            None if self.modes == ("corner",) else self.decoding.dense,
            fixed=not runtime.is_plain_tensorflow(),
        )
        proposals = {m: joined(*found.values()) if m == "fused" else found[m] for m in self.modes}
        detections = {mode: self._refine(maps, mode, *proposals[mode]) for mode in self.modes}
        return Stages(image, maps.corner, maps.dense and maps.dense.logits, proposals, detections)

    def _refine(
        self, maps: Maps, mode: Proposals, quads: KerasTensor, scores: KerasTensor
    ) -> ScoredQuads:
        limit = None if runtime.is_plain_tensorflow() else scores.shape[1]
        if not self.network.roi_head:
            return best_rows(box_points(enclosing_boxes(quads)), scores, limit)
        regions = self.network.roi_head(maps.features, quads)
        quads = regions.quads()
        if regions.top_left is not None:
            quads = start_at(quads, ops.argmax(regions.top_left, axis=-1))
        verdicts = ops.sigmoid(regions.logits)
        if mode == "fused" and maps.dense:
            # The score map vetoes corners that were linked across background.
            support = mean_score(ops.sigmoid(maps.dense.logits), quads)
            verdicts = ops.power(verdicts * support * support, 1 / 3)
        scores = ops.where((scores > 0) & (verdicts >= LOWEST_SCORE), verdicts, 0.0)
        return quad_nms(
            quads, scores, self.decoding.overlap, merge=self.decoding.merge, limit=limit
        )


def network_size(size: KerasTensor, decoding: Decoding) -> KerasTensor:
    """The (height, width) at which a picture of `size` is searched."""
    size = ops.cast(size, "float32")
    side = ops.sqrt(ops.prod(size))
    if decoding.short_side:
        wanted = decoding.short_side / ops.min(size)
    else:
        wanted = ops.clip(math.sqrt(decoding.min_pixels) / side, 1.0, MOST_ENLARGEMENT)
    scale = decoding.scale * ops.minimum(wanted, math.sqrt(decoding.max_pixels) / side)
    return ops.cast(ops.maximum(ops.round(size * scale), 1), "int32")


def _resized_and_padded(pixels: KerasTensor, size: KerasTensor, wanted: KerasTensor) -> KerasTensor:
    def resized() -> KerasTensor:
        smooth = ops.image.resize(
            ops.cast(pixels, "float32"), runtime.sides(wanted), antialias=True
        )
        return ops.cast(ops.clip(smooth + 0.5, 0, 255), "uint8")

    image = runtime.branch(ops.all(size == wanted), lambda: ops.convert_to_tensor(pixels), resized)
    below, beside = runtime.sides(-wanted % COARSEST_STRIDE)
    return ops.pad(image, [(0, below), (0, beside), (0, 0)], constant_values=PADDING_GREY)
