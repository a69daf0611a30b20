"""Pictures of the stages between a picture and its boxes."""

import math

import cv2
import numpy as np

from tfcrpn.config import CORNER_STRIDE
from tfcrpn.inference.pipeline import Stages
from tfcrpn.model.corner_head import CornerMaps
from tfcrpn.ops.corners import cornerness
from tfcrpn.rendering.drawing import BLUE, GREEN, RED, YELLOW, draw_quads, scaled

CORNER_COLOURS = np.array([RED, GREEN, BLUE, YELLOW])


def draw_stages(image: np.ndarray, stages: Stages, quads: np.ndarray) -> np.ndarray:
    """Three panels, as in the CRPN paper's Figure 1: the maps, the proposals and final `quads`."""
    ((mode, (proposals, scores)),) = stages.proposals.items()
    if mode != "dense" and stages.corner_maps is not None:
        maps = draw_corners(stages.image, stages.corner_maps)
    else:
        assert stages.score_logits is not None
        maps = draw_score_map(stages.image, stages.score_logits)
    # Wide pictures go one below another, and tall ones side by side.
    axis = int(image.shape[0] > image.shape[1])
    scale = maps.shape[1 - axis] / image.shape[1 - axis]
    panel = scaled(image, scale)
    proposed = draw_quads(panel, proposals[scores > 0] * scale, YELLOW)
    return np.concatenate([maps, proposed, draw_quads(panel, quads * scale)], axis)


def draw_score_map(image: np.ndarray, logits: np.ndarray) -> np.ndarray:
    return _lit(image, 255 * _sigmoid(logits[0, ..., None]))


def draw_corners(image: np.ndarray, maps: CornerMaps) -> np.ndarray:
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
