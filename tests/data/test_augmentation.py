import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import quads_of, words_of

from tfcrpn.data.augmentation import Augmentation, augment, visible_part
from tfcrpn.data.labels import Example
from tfcrpn.geometry.quads import signed_areas

WILD = Augmentation(
    crop=160, scale=(0.2, 2), aimed=1, word_height=(8, 40), stretch=1.3, any_angle=1
)


@given(st.integers(0, 2**32 - 1), st.sampled_from([WILD, Augmentation(short_side=(90, 300))]))
def test_labels_stay_on_their_pixels(seed, how):
    image = np.zeros((600, 800, 3), np.uint8)
    image[270:330, 340:460, 0] = 255
    image[270:330, 340:370, 1] = 255  # the word's first letter
    view = augment(
        Example(image, words_of(quads_of((400, 300, 120, 60, 0))), None),
        how,
        np.random.default_rng(seed),
    )
    (quad,) = view.words.quads
    assert signed_areas(quad) > 0 and not view.words.ignored[0]
    if quad.min() > 1 and np.all(quad.max(axis=0) < np.array(view.image.shape[1::-1]) - 1):
        red, green, blue = np.moveaxis(np.float32(view.image), -1, 0)
        for ink, weights in ((red - blue, (1, 1, 1, 1)), (green - blue, (7, 1, 1, 7))):
            moments = cv2.moments(ink)
            centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
            np.testing.assert_allclose(centre, np.average(quad, 0, weights), atol=0.35)


def test_a_cut_word_is_shortened_and_a_fragment_is_ignored():
    quads = quads_of(
        (100, 50, 80, 20, 0), (135, 20, 80, 20, 0), (40, -4, 60, 20, 0), (300, 50, 40, 20, 0)
    )
    seen = visible_part(words_of(quads), (100, 100))
    assert seen.ignored.tolist() == [False, True, True]
    assert seen.quads[0] == pytest.approx(quads_of((80, 50, 40, 20, 0))[0])
