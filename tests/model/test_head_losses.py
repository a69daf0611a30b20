"""Expected values are worked out by hand from the papers' equations."""

from math import cos, log

import numpy as np
import pytest
from support import quads_of, words_of

from tfcrpn.config import Objective
from tfcrpn.data.targets import corner_targets, roi_targets, sample_cells
from tfcrpn.model.corner_head import CornerMaps, corner_losses
from tfcrpn.model.dense_head import DenseMaps, dense_losses
from tfcrpn.model.rbox import East
from tfcrpn.model.roi_head import Regions
from tfcrpn.model.roi_loss import RoiSample, roi_losses, sample_rois


def sampled_corner_loss(quads):
    """With P(background) = 0.52 and each of the 24 directions at 0.02, everywhere."""
    targets = corner_targets(words_of(quads), (320, 320))
    targets["corner_mask"] = sample_cells(targets, 32, np.random.default_rng(0))
    logits = np.broadcast_to(np.log(np.float32([0.52] + [0.02] * 24)), (1, 40, 40, 4, 25))
    batch = {name: array[None] for name, array in targets.items()}
    return float(corner_losses(CornerMaps(logits, None), batch, Objective())["corner"][0])


def grid_of_words(count):
    return quads_of(*[(24 + 40 * (i % 7), 20 + 32 * (i // 7), 30, 14, 0) for i in range(count)])


def test_corner_loss_is_equations_6_and_7():
    per_type = -(2 * 30 / 32 * log(0.02) + 30 * 2 / 32 * log(0.52)) / 32
    assert sampled_corner_loss(grid_of_words(2)) == pytest.approx(4 * per_type)


def test_corner_loss_still_teaches_with_no_corners_or_more_than_32():
    assert sampled_corner_loss(grid_of_words(0)) == pytest.approx(-4 * log(0.52) / 32)
    assert sampled_corner_loss(grid_of_words(40)) == pytest.approx(-log(0.02 * 0.52))


def test_every_cell_corner_loss():
    """One corner at probability 0.5, and a neighbour of heat 0.5 also at 0.5. Two directions."""
    targets = {
        "corner_heat": np.float32([1, 0.5]).reshape(1, 1, 2, 1),
        "corner_mask": np.ones((1, 1, 2, 1), np.float32),
        "corner_links": np.ones((1, 1, 2, 1, 2), np.float32),
        "corner_offsets": np.full((1, 1, 2, 1, 2), 0.25, np.float32),
    }
    logits = np.broadcast_to(np.log(np.float32([0.5, 0.4, 0.1])), (1, 1, 2, 1, 3))
    maps = CornerMaps(logits, np.zeros((1, 1, 2, 1, 2), np.float32))
    losses = corner_losses(maps, targets, Objective(corner_loss="every-cell"))
    assert {name: 8 * float(value[0]) for name, value in losses.items()} == pytest.approx(
        {
            "corner": 0.5**2 * log(2) * (1 + 0.5**4),
            "corner_link": 0.08 * 1.5 * -log(0.8),
            "corner_offset": 0.1 * 1.5 * 0.5,
        }
    )


def test_east_loss_is_equations_4_to_9():
    """Of two cells, the first is text. All outputs are 0: distances of 256, angle 0, score 0.5."""
    maps = DenseMaps(np.zeros((1, 1, 2), np.float32), np.zeros((1, 1, 2, 5), np.float32))
    targets = {
        "score": np.float32([[[1, 0]]]),
        "distances": np.float32([[[[300, 20, 100, 30], [0, 0, 0, 0]]]]),
        "angles": np.float32([[[0.3, 0]]]),
    }
    shared = (256 + 100) * 50
    losses = dense_losses(maps, East(), targets, Objective())
    assert {name: 2 * float(value[0]) for name, value in losses.items()} == pytest.approx(
        {
            "score": log(2) + 0.5 * log(2),
            "iou": -log(shared / (512 * 512 + 400 * 50 - shared)),
            "angle": 20 * (1 - cos(0.3)),
        },
        rel=1e-5,
    )


@pytest.mark.parametrize("first", range(4))
def test_roi_loss_is_equations_8_to_11(first):
    """A 40 x 10 positive whose truth lies 2 px right and 3 px down, and a negative."""
    anchors = quads_of((50, 50, 40, 10, 0), (0, 0, 40, 10, 0))[None]
    frames = np.broadcast_to(np.float32([[4, 0], [0, 1]]), (1, 2, 2, 2))
    top_left = np.log(np.float32([[[0.1, 0.2, 0.3, 0.4]] * 2]))
    regions = Regions(anchors, frames, np.log(np.float32([[4, 1 / 9]])), 0 * anchors, top_left)
    truths = np.roll(anchors + np.float32([2, 3]), -first, axis=2)
    positive = np.float32([[1, 0]])
    sample = RoiSample(anchors, truths, np.ones_like(positive), positive, positive)
    losses = roi_losses(regions, sample, Objective())
    assert {name: 2 * float(value[0]) for name, value in losses.items()} == pytest.approx(
        {
            "roi_class": -log(0.8) - log(0.9),
            "roi_corners": 4 * (0.5**2 / 2 + (3 - 0.5)),
            "roi_direction": -log(0.1 * (first + 1)) / 2,
        }
    )


def test_a_quarter_of_the_rois_are_positive_and_none_lies_on_ignored_text():
    words = words_of(quads_of((50, 50, 40, 10, 0), (50, 200, 80, 40, 0)))
    words.ignored[1] = True
    objective = Objective(rois=16)
    targets = roi_targets(words, objective, np.random.default_rng(0))
    rows = [(50 + i, y, 40, 10, 0) for y in (50, 100, 200) for i in range(10)]
    proposals = np.concatenate([quads_of(*rows), np.zeros((10, 4, 2), np.float32)])
    sample = sample_rois(proposals[None], {k: v[None] for k, v in targets.items()}, objective)
    heights = np.mean(sample.proposals[0], axis=1)[:, 1]
    assert heights[np.array(sample.counted[0]) > 0].tolist() == [50] * 4 + [100] * 10
    assert np.array(sample.positive[0]).tolist() == [1] * 4 + [0] * 12
    np.testing.assert_array_equal(sample.truths[0, 0], words.quads[0])
