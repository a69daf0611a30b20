from itertools import groupby

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tfcrpn.data.masks import mask_outline, unpack_runs


@given(arrays(bool, st.tuples(st.integers(1, 9), st.integers(1, 9))).filter(np.any))
def test_outline_reaches_the_outer_edges_of_the_mask(mask):
    runs = [0] * int(mask[0, 0]) + [len(list(run)) for _, run in groupby(mask.flat)]
    points, pixels = mask_outline(runs, *mask.shape[::-1]), np.argwhere(mask)[:, ::-1]
    assert points.min(axis=0).tolist() == pixels.min(axis=0).tolist()
    assert points.max(axis=0).tolist() == (pixels.max(axis=0) + 1).tolist()


def test_compressed_runs():
    assert unpack_runs("`n1X1h=kNU1Q3_A") == [2000, 40, 440, 3, 477, 100, 12]
