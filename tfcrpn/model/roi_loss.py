"""Choosing the RoIs to train on, and their losses (CRPN, section 3.4)."""

from typing import NamedTuple

from keras import KerasTensor, ops

from tfcrpn.config import Objective
from tfcrpn.model.roi_head import OFFSET_UNIT, Regions
from tfcrpn.ops.geometry import areas, closest_start, iou, pairwise_shared_areas, start_at
from tfcrpn.ops.tensors import Tensors, gather_rows

# The "quality" loss also refines looser proposals, and scores them by how well that went.
POSITIVE_IOU = {"paper": 0.5, "quality": 0.35}


class RoiSample(NamedTuple):
    """(B, R) RoIs. Masks are 0 or 1."""

    proposals: KerasTensor
    truths: KerasTensor  # the label that each overlaps most
    counted: KerasTensor  # 0 where a picture had fewer than R to choose from
    positive: KerasTensor
    directed: KerasTensor  # positives whose label starts at the text's top-left


def sample_rois(proposals: KerasTensor, targets: Tensors, objective: Objective) -> RoiSample:
    """Draws up to `positive_share` of R from the positives, and the rest from the negatives."""
    truths, ignored = targets["truths"], targets["truths_ignored"][:, None]
    shared = pairwise_shared_areas(proposals, truths)
    overlaps = iou(proposals[:, :, None], truths[:, None], shared) * (1 - ignored)
    is_positive = ops.max(overlaps, axis=2) >= POSITIVE_IOU[objective.roi_loss]
    # Padding has no area, so it fails this test too.
    is_negative = ~is_positive & (ops.sum(shared * ignored, axis=2) < areas(proposals) / 2)

    lots = targets["roi_lots"][:, : proposals.shape[1]]
    positive_lots = ops.where(is_positive, lots, 0.0)
    count = min(objective.rois, proposals.shape[1])
    quota = min(max(round(objective.rois * objective.positive_share), 1), count)
    is_drawn = (positive_lots > 0) & (positive_lots >= ops.top_k(positive_lots, quota)[0][:, -1:])
    priority, drawn = ops.top_k(ops.where(is_drawn, 2.0, ops.where(is_negative, lots, 0.0)), count)

    matches = gather_rows(ops.argmax(overlaps, axis=2), drawn)
    positive = ops.cast(priority > 1, "float32")
    return RoiSample(
        gather_rows(proposals, drawn),
        gather_rows(truths, matches),
        ops.cast(priority > 0, "float32"),
        positive,
        positive * gather_rows(targets["truths_directed"], matches),
    )


def roi_losses(regions: Regions, sample: RoiSample, objective: Objective) -> Tensors:
    """Each picture's losses, (B,), averaged over its RoIs."""
    first = closest_start(sample.truths, regions.anchors)
    errors = ops.abs(regions.offsets - regions.offsets_to(start_at(sample.truths, first)))
    labels = sample.positive
    if objective.roi_loss == "paper":
        misplacement = ops.where(errors < 1, errors * errors / 2, errors - 0.5)  # eq. 9
    else:
        misplacement = errors * OFFSET_UNIT  # in box sizes, which puts it on a par with IoU loss
        labels *= ops.clip(2 * iou(ops.stop_gradient(regions.quads()), sample.truths) - 0.6, 0, 1)

    entropy = ops.binary_crossentropy(labels, regions.logits, from_logits=True)  # eq. 8
    losses = {
        "roi_class": sample.counted * entropy,
        "roi_corners": sample.positive * ops.sum(misplacement, axis=(-2, -1)),
    }
    if regions.top_left is not None:
        entropy = ops.sparse_categorical_crossentropy(
            -first % 4, regions.top_left, from_logits=True
        )
        losses["roi_direction"] = sample.directed * entropy / 2
    count = ops.maximum(ops.sum(sample.counted, axis=1), 1)
    if objective.roi_loss == "quality":
        count = objective.rois  # or a picture's lone false proposal would outweigh a busy picture
    return {name: objective.roi_weight * ops.sum(x, axis=1) / count for name, x in losses.items()}
