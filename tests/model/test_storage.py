import numpy as np
import pytest
import safetensors.numpy

from tfcrpn.errors import InputError
from tfcrpn.model.storage import MODEL_FILE, SHIPPED, load_model, locate, save_model


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_model_is_small_trained_and_round_trips(name, tmp_path):
    model = load_model(name)
    assert locate(name).stat().st_size <= 8e6
    assert model.description.decoding.thresholds.keys() == {"corner", "dense", "fused"}
    save_model(tmp_path, model)
    description, weights = load_model(tmp_path)
    assert description == model.description
    np.testing.assert_equal(weights, model.weights)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such model"),
        (b"", "damaged"),
        (locate("words").read_bytes()[:100_000], "damaged"),
        (safetensors.numpy.save({"x": np.zeros(1)}, {"format": "99"}), "its format is 99"),
        (safetensors.numpy.save({"x": np.zeros(1)}, {"format": "1", "header": "{}"}), "damaged"),
    ],
    ids=["missing", "empty", "cut", "newer", "headless"],
)
def test_an_unusable_model_is_an_error_and_never_random_weights(tmp_path, content, cause):
    if content is not None:
        (tmp_path / MODEL_FILE).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        load_model(tmp_path)
