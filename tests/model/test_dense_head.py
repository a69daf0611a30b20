import numpy as np
import pytest
from maps import perfect_maps
from support import quads_of, shapely_iou

from tfcrpn.config import DenseSearch
from tfcrpn.model.dense_head import DenseMaps, dense_proposals
from tfcrpn.model.rbox import ENCODINGS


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
