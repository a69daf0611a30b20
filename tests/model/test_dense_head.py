import numpy as np
import pytest
from support import quads_of, shapely_iou, words_of

from tfcrpn.config import DenseSearch
from tfcrpn.data.targets import dense_targets
from tfcrpn.model.dense_head import DenseMaps, dense_proposals
from tfcrpn.model.rbox import ENCODINGS


def logit(p):
    p = np.clip(p, 1e-6, 1 - 1e-6)
    return np.log(p / (1 - p))


def east_channels(distances, angles):
    return logit(np.concatenate([distances / 512, angles[..., None] / (np.pi / 2) + 0.5], -1))


def seamless_channels(distances, angles):
    right, down, left, up = np.moveaxis(np.log(np.maximum(distances, 1e-3) / 16), -1, 0)
    shift = (right - left + 1j * (down - up)) / 2 * np.exp(1j * angles)
    stretch = (right + left - down - up) / 4 * np.exp(2j * angles)
    pairs = np.stack([shift, stretch, np.exp(4j * angles)], -1).astype(np.complex64)
    return np.concatenate([(right + down + left + up)[..., None] / 4, pairs.view(np.float32)], -1)


CHANNELS = {"east": east_channels, "seamless": seamless_channels}


def perfect_maps(quads, geometry, size):
    targets = dense_targets(words_of(quads), size)
    channels = CHANNELS[geometry](targets["distances"], targets["angles"])
    return DenseMaps(logit(targets["score"])[None], np.float32(channels)[None])


@pytest.mark.parametrize(
    ("geometry", "merge"), [("east", "locality-aware"), ("seamless", "parallel")]
)
def test_perfect_maps_decode_to_the_labels_at_every_angle(geometry, merge):
    labels = [quads_of((61, 59, 100, 20, d), (121, 131, 50, 11, -d)) for d in range(0, 360, 3)]
    maps = [perfect_maps(quads, geometry, (160, 160)) for quads in labels]
    maps = DenseMaps(*map(np.concatenate, zip(*maps, strict=True)))
    quads, scores = dense_proposals(
        maps, ENCODINGS[geometry], DenseSearch(merge=merge), fixed=False
    )
    assert scores.shape == (120, 2) and np.min(scores) > 0.5
    for truth, found in zip(labels, quads, strict=True):
        assert shapely_iou(truth, found).max(axis=1).min() > 0.999


def test_seamless_geometry_reaches_lines_that_east_cuts():
    line = quads_of((1500, 32, 2900, 40, 0))
    maps = perfect_maps(line, "seamless", (64, 3008))
    quads, _ = dense_proposals(maps, ENCODINGS["seamless"], DenseSearch(), fixed=False)
    np.testing.assert_allclose(quads[0], line, atol=0.1)


def test_seamless_channels_do_not_jump_at_45_degrees():
    before, after = (
        perfect_maps(quads_of((64, 64, 100, 30, degrees)), "seamless", (128, 128)).geometry[
            0, 18, 19
        ]
        for degrees in (44.9, 45.1)
    )
    assert np.abs(before).max() > 0.5
    np.testing.assert_allclose(before, after, atol=0.02)
