"""Expected values are worked out by hand from the equations in Huang and Xu."""

from math import log

import keras
import numpy as np
import pytest

from tfcrpn.losses import CBCE, OHEM, SBRCE, Focal

# One positive, four negatives and one ignored pixel, so that 1 - β = 1/5.
LABELS = np.float32([[1, 0, 0, 0, 0, -1]])
PREDICTED = np.float32([[0.8, 0.1, 0.3, 0.55, 0.9, 0.99]])
SUMS = [
    (CBCE, {}, -0.8 * log(0.8) - 0.2 * log(0.9 * 0.7 * 0.45 * 0.1)),
    (SBRCE, {}, -log(0.8) - 0.2 * log(0.9 * 0.7) - log(0.45 * 0.1)),
    (SBRCE, {"strong_background": 0.6}, -log(0.8) - 0.2 * log(0.9 * 0.7 * 0.45) - log(0.1)),
    (OHEM, {}, -log(0.8) - log(0.7 * 0.45 * 0.1)),
    (OHEM, {"ratio": 1}, -log(0.8) - log(0.1)),
    (
        Focal,
        {},
        -0.25 * 0.2**2 * log(0.8) - 0.75 * sum(p**2 * log(1 - p) for p in (0.1, 0.3, 0.55, 0.9)),
    ),
]
EVERY_LOSS = pytest.mark.parametrize("loss", [CBCE, SBRCE, OHEM, Focal])


@pytest.mark.parametrize(("loss", "options", "total"), SUMS)
def test_equals_the_equations(loss, options, total):
    logits = np.log(PREDICTED / (1 - PREDICTED))
    assert float(loss(**options)(LABELS, PREDICTED)) == pytest.approx(total / 6, rel=1e-4)
    on_logits = loss(from_logits=True, **options)(LABELS, logits)
    assert float(on_logits) == pytest.approx(total / 6, rel=1e-4)


@EVERY_LOSS
def test_each_picture_is_balanced_by_itself(loss):
    both = loss()(np.vstack([LABELS, 0 * LABELS]), np.vstack([PREDICTED, PREDICTED]))
    apart = loss()(LABELS, PREDICTED) + loss()(0 * LABELS, PREDICTED)
    assert float(both) == pytest.approx(float(apart) / 2)


@EVERY_LOSS
@pytest.mark.parametrize("label", [-1, 0, 1])
def test_is_finite_on_uniform_labels_and_extreme_predictions(loss, label):
    labels = np.full((1, 2), label)
    assert np.isfinite(loss()(labels, [[0.0, 1.0]]))
    assert np.isfinite(loss(from_logits=True)(labels, [[-1e4, 1e4]]))


@pytest.mark.parametrize(
    ("loss", "options"), [row[:2] for row in SUMS[::2]] + [(Focal, {"gamma": 1})]
)
def test_trains_saves_and_loads_in_another_model(loss, options, tmp_path):
    images = np.random.default_rng(0).normal(size=(4, 8, 8, 1)).astype(np.float32)
    model = keras.Sequential(
        [keras.Input((8, 8, 1)), keras.layers.Dense(1, "sigmoid", kernel_initializer="zeros")]
    )
    model.compile(keras.optimizers.SGD(1.0), loss(**options))
    history = model.fit(images, images > 0, epochs=4, verbose=0).history["loss"]
    assert history[-1] < history[0]
    model.save(tmp_path / "model.keras")
    assert (
        keras.models.load_model(tmp_path / "model.keras").loss.get_config()
        == model.loss.get_config()
    )
