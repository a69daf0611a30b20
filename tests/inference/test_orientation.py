import numpy as np
import pytest
from support import quads_of

from tfcrpn.inference.orientation import agreed_starts


def starts(degrees, evidence):
    quads = quads_of(*((0, 0, 60, 20, angle) for angle in degrees)).astype(np.float32)
    return np.asarray(agreed_starts(quads, np.float32(evidence))).tolist()


UNSURE, LEANS_BACK, CLEARLY_BACK = [3, 0, 3, 0], [3, 0, 4, 0], [0, 0, 7, 0]


@pytest.mark.parametrize("degrees", [0, 30, 90, 200])
def test_a_doubtful_word_follows_the_others_at_any_angle(degrees):
    assert starts([degrees] * 5, [CLEARLY_BACK] * 4 + [[4, 0, 3, 0]]) == [2] * 5


def test_a_clear_word_goes_its_own_way():
    assert starts([0] * 21, [[7, 0, 0, 0]] * 20 + [CLEARLY_BACK]) == [0] * 20 + [2]


def test_with_little_evidence_text_is_upright():
    assert starts([5, 185], [LEANS_BACK, UNSURE]) == [0, 2]


@pytest.mark.parametrize(("evidence", "start"), [([3, 0, 3.4, 0], 0), (CLEARLY_BACK, 2)])
def test_only_clear_lines_turn_a_page_however_many_they_are(evidence, start):
    assert starts([0] * 32, [evidence] * 32) == [start] * 32
