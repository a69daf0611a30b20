import cv2
import numpy as np
import tensorflow as tf
from hypothesis import example, given
from hypothesis import strategies as st

from tfcrpn.ops.components import connected_components

traced = tf.function(connected_components, [tf.TensorSpec([None, None], tf.bool)], autograph=False)


def partition(labels):
    """Labels renumbered in the order in which they first appear."""
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return first.argsort().argsort()[inverse].tolist()


@given(st.integers(0, 2**32 - 1), st.integers(1, 40), st.integers(1, 40), st.floats(0, 1))
@example(0, 5, 5, 0)
@example(0, 300, 300, 0.42)  # near percolation, where components wind the most
def test_components_are_those_of_opencv(seed, height, width, density):
    mask = np.random.default_rng(seed).random((height, width)) < density
    cells, owners, count = map(np.asarray, traced(mask))
    expected_count, expected = cv2.connectedComponents(np.uint8(mask), connectivity=8)
    assert cells.tolist() == np.flatnonzero(mask).tolist() and count == expected_count - 1
    assert owners.tolist() == partition(expected[mask])
