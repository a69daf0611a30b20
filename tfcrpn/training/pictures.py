"""Pictures of what the network makes of a validation sample."""

import math

import cv2
import numpy as np

from tfcrpn.config import CORNER_STRIDE, Proposals
from tfcrpn.data.samples import Sample
from tfcrpn.drawing import BLUE, GREEN, RED, YELLOW, draw_labels, draw_quads
from tfcrpn.model.corner_head import CornerMaps
from tfcrpn.model.pipeline import Stages
from tfcrpn.ops.corners import cornerness

CORNER_COLOURS = np.array([RED, GREEN, BLUE, YELLOW])


def stage_pictures(
    sample: Sample, stages: Stages, mode: Proposals, threshold: float
) -> dict[str, np.ndarray]:
    image, (quads, scores) = sample.read(), stages.detections[mode]
    truth = draw_labels(image, sample.quads, sample.ignored)
    found = draw_quads(image, quads[scores >= threshold], RED)
    pictures = {"detections_and_truth": np.hstack([found, truth])}
    if stages.score_logits is not None:
        pictures["score_map"] = _lit(
            stages.image, 255 * _sigmoid(stages.score_logits[0, ..., None])
        )
    if stages.corner_maps is not None:
        pictures["corners"] = _corners(stages.image, stages.corner_maps)
    return pictures


def _corners(image: np.ndarray, maps: CornerMaps) -> np.ndarray:
    """Each corner type in its colour, with an arrow along the link of every peak."""
    logits = maps.logits[0]
    probability = _sigmoid(np.asarray(cornerness(logits)))
    picture = _lit(image, probability @ CORNER_COLOURS)
    is_peak = (probability > 0.2) & (probability == cv2.dilate(probability, np.ones((3, 3))))
    for y, x, kind in np.argwhere(is_peak):
        links = logits[y, x, kind, 1:]
        angle = (links.argmax() + 0.5) * math.tau / len(links)
        start = (np.array([x, y]) + 0.5 + maps.offsets[0, y, x, kind]) * CORNER_STRIDE
        end = start + 22 * np.array([math.cos(angle), math.sin(angle)])
        tail, tip = np.rint([start, end]).astype(int).tolist()
        cv2.arrowedLine(picture, tail, tip, CORNER_COLOURS[kind].tolist(), 1, cv2.LINE_AA, 0, 0.3)
    return picture


def _lit(image: np.ndarray, light: np.ndarray) -> np.ndarray:
    """The picture dimmed, with a coarser (H, W, 1 or 3) map added."""
    light = cv2.resize(light.astype(np.float32), image.shape[1::-1])
    return (0.4 * image + 0.8 * np.atleast_3d(light)).clip(0, 255).astype(np.uint8)


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(logits / 2)) / 2
