"""Pictures of what the network makes of a validation sample."""

import numpy as np

from tfcrpn.data.samples import Sample
from tfcrpn.inference.pipeline import Stages
from tfcrpn.rendering.drawing import RED, draw_labels, draw_quads
from tfcrpn.rendering.stage_view import draw_corners, draw_score_map


def stage_pictures(sample: Sample, stages: Stages, found: np.ndarray) -> dict[str, np.ndarray]:
    image = sample.read()
    truth = draw_labels(image, sample.quads, sample.ignored)
    pictures = {"detections_and_truth": np.hstack([draw_quads(image, found, RED), truth])}
    if stages.score_logits is not None:
        pictures["score_map"] = draw_score_map(stages.image, stages.score_logits)
    if stages.corner_maps is not None:
        pictures["corners"] = draw_corners(stages.image, stages.corner_maps)
    return pictures
