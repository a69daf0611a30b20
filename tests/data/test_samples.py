import pickle
from pathlib import Path

import pytest

from tfcrpn.data.checking import require_trainable
from tfcrpn.data.outlines import Outline, make_sample, upright
from tfcrpn.data.samples import is_validation, split
from tfcrpn.errors import InputError


def test_validation_split_never_changes():
    held_out = [number for number in range(1, 60) if is_validation(f"img_{number}.jpg")]
    assert held_out == [1, 9, 24, 30]
    assert all(is_validation(f"img_{number}.webp") for number in held_out)


def test_split_is_a_partition_that_pickles():
    samples = [make_sample(Path(f"{i}.jpg"), [], apply_exif=False) for i in range(500)]
    training, validation = pickle.loads(pickle.dumps(split(samples)))
    assert [s.name for s in validation] == [s.name for s in samples if is_validation(s.name)]
    assert [s.name for s in training] == [s.name for s in samples if not is_validation(s.name)]
    assert [s.name for s in training[-2:]] == [training[-2].name, training[-1].name]


@pytest.mark.parametrize(("ignored", "message"), [(True, "nothing to learn"), (False, "gone.jpg")])
def test_set_that_cannot_train_is_refused(tmp_path, ignored, message):
    outlines = [Outline(upright(0, 0, 9, 9), ignored)]
    with pytest.raises(InputError, match=message):
        require_trainable([make_sample(tmp_path / "gone.jpg", outlines, apply_exif=False)], "set")
