import numpy as np

from tfcrpn.inference.pipeline import doubted_together


def test_scores_fall_only_in_a_picture_that_has_no_sure_box():
    scores = np.float32([[0.9, 0.4, 0], [0.72, 0.4, 0], [0.2, 0.1, 0]])
    expected = scores * [[1], [0.81], [0.75]]
    np.testing.assert_allclose(doubted_together(scores, 0.8), expected, rtol=1e-5)


def test_no_boxes_stay_none():
    assert doubted_together(np.zeros((1, 0), np.float32), 0.8).shape == (1, 0)
