from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfcrpn.data.outlines import Outline, make_sample
from tfcrpn.geometry.quads import signed_areas

QUAD = np.array([[10, 20], [50, 22], [52, 32], [10, 30]])


def sample_of(points):
    return make_sample(Path("a.jpg"), [Outline(points, directed=True)], apply_exif=False)


@given(st.permutations(range(4)))
def test_any_order_of_corners_gives_the_same_box(order):
    sample = sample_of(QUAD[order])
    np.testing.assert_array_equal(sample.quads[0], np.roll(QUAD, -order[0], axis=0))
    assert sample.directed[0] == np.array_equal(sample.quads[0], QUAD[order])


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), min_size=1, max_size=9))
def test_any_outline_is_clockwise_or_ignored(points):
    sample = sample_of(points)
    assert (sample.quads.shape, sample.quads.dtype) == ((1, 4, 2), np.float32)
    assert sample.ignored[0] == sample.degenerate + sample.curved
    assert sample.ignored[0] or signed_areas(sample.quads)[0] >= 1


def test_closed_ring_keeps_its_corners():
    np.testing.assert_array_equal(sample_of(QUAD[[0, 1, 2, 3, 0]]).quads, [QUAD])


@pytest.mark.parametrize(("sweep", "ignored"), [(0.5, False), (np.pi, True)])
def test_arc_is_ignored_when_its_rectangle_is_mostly_background(sweep, ignored):
    angles = np.linspace(0, sweep, 7)
    arc = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    sample = sample_of(np.concatenate([100 * arc, 85 * arc[::-1]]))
    assert (sample.ignored[0], sample.curved) == (ignored, ignored)


@pytest.mark.parametrize("points", [[[1, 1]], [[1, 1], [9, 9]], [[0, 0], [1, 1], [2, 2], [9, 9]]])
def test_outline_without_area_is_ignored_and_counted(points):
    sample = sample_of(points)
    assert (sample.ignored[0], sample.degenerate) == (True, 1)


def test_polygons_and_texts_are_kept_beside_the_quads():
    arch = [0, 90, 0, 0, 90, 0, 90, 90, 80, 90, 80, 10, 10, 10, 10, 90]
    outlines = [Outline(QUAD), Outline(arch, text="ARCH"), Outline(arch, text="###")]
    sample = make_sample(Path("a.jpg"), outlines, apply_exif=False)
    assert [len(polygon) for polygon in sample.polygons] == [4, 8, 8]
    assert sample.texts == ("", "ARCH", "")
    assert sample.ignored.tolist() == [False, True, True]
    assert sample.is_curved.tolist() == [False, True, False]
    plain = make_sample(Path("a.jpg"), outlines[:1], apply_exif=False)
    assert (plain.polygons, plain.texts, plain.is_curved.tolist()) == ((), (), [False])
