import itertools

import numpy as np
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from tfcrpn.inference.boxes import Boxes, Findings, TextAreas
from tfcrpn.inference.tiles import TILE_PIXELS, tile_by_tile

CORNERS = [[0, 1], [2, 1], [2, 3], [0, 3]]  # of a (left, top, right, bottom) box


@tf.function(
    input_signature=[tf.TensorSpec([None, None, 3], tf.uint8), tf.TensorSpec([None, 4])],
    autograph=False,
)
def search(image, boxes):
    def look(tile):
        """Sees whatever part of each box is in the tile, and scores it with the tile's area."""
        x, y, many = tf.unstack(tf.cast(tile[0, 0], tf.float32))
        origin, size = (
            32 * tf.stack([x, y + 256 * many]),
            tf.cast(tf.shape(tile)[1::-1], tf.float32),
        )
        parts = tf.clip_by_value(boxes - tf.tile(origin, [2]), 0, tf.tile(size, [2]))
        parts = parts[tf.reduce_all(parts[:, 2:] > parts[:, :2], axis=1)]
        areas = tf.reduce_prod(size) + 0 * parts[:, 0]
        found = Boxes(tf.gather(parts, CORNERS, axis=1), areas)
        return Findings(found, found, TextAreas(*found))

    return tile_by_tile(image, look).words


def painted(height, width):
    """A picture whose first pixel in any tile tells where that tile is."""
    image = np.zeros((height, width, 3), np.uint8)
    y, x = np.mgrid[0:height:32, 0:width:32] // 32
    image[::32, ::32] = np.stack([x, y % 256, y // 256], axis=-1)
    return image


@settings(max_examples=20)
@given(
    st.sampled_from([(20_000, 600), (3508, 2480), (2160, 3840), (400, 8000), (4000, 6000)]),
    st.integers(0, 1000),
    st.booleans(),
)
def test_no_word_is_lost_doubled_or_cut_however_long(size, seed, sideways):
    rng, (across, along) = np.random.default_rng(seed), size[:: -1 if sideways else 1]
    boxes = []
    for top in range(rng.integers(30), across - 30, 37):
        edges = np.sort(rng.choice(along // 20, rng.integers(2, 9), replace=False)) * 20
        boxes += [(a + 6, top, b, top + 24) for a, b in itertools.pairwise(edges)]
    boxes = np.array(boxes)[:, [1, 0, 3, 2] if sideways else [0, 1, 2, 3]]

    quads, tile_areas = map(np.asarray, search(painted(*size), np.float32(boxes)))
    assert sorted(quads.tolist()) == sorted(boxes[:, CORNERS].tolist())
    assert tile_areas.max() < 1.05 * TILE_PIXELS


def test_a_full_hd_picture_is_one_tile():
    found = search(painted(1080, 1920), np.float32([(5, 5, 50, 20)]))
    assert found.scores.numpy().tolist() == [1080 * 1920]
