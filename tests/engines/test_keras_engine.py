import pickle

import pytest
from support import SAMPLE

from tfcrpn import Detector
from tfcrpn.engines import keras_engine
from tfcrpn.errors import UsageError


def test_keras_runs_what_the_file_lacks_and_says_so_after_a_fork(monkeypatch):
    detector = Detector.load(proposals="fused", threshold=0.3)
    copy = pickle.loads(pickle.dumps(detector))
    assert (copy.engine.name, copy.proposals, copy.threshold) == ("Keras, float32", "fused", 0.3)
    monkeypatch.setattr(keras_engine, "_IMPORTED_IN", 0)
    with pytest.raises(UsageError, match="spawn"):
        detector(SAMPLE)


def test_a_gpu_is_left_to_keras(monkeypatch):
    monkeypatch.setattr("tfcrpn.detector.has_gpu", lambda: True)
    assert Detector.load().engine.name == "Keras, float32"
