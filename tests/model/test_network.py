import keras
import numpy as np
import pytest
import tensorflow as tf
from support import quads_of, words_of

from tfcrpn.data.labels import Example
from tfcrpn.data.targets import make_targets
from tfcrpn.model.network import TextNetwork
from tfcrpn.model.storage import load_model
from tfcrpn.ops.runtime import BatchNormalization
from tfcrpn.training.recipe import RECIPES, load_recipe

IMAGES = np.random.default_rng(0).integers(0, 256, (2, 64, 96, 3), np.uint8)


def light(recipe, backbone):
    """The recipe's architecture without its 100-million-weight dense layer."""
    architecture = recipe.architecture
    return architecture.but(
        backbone=backbone, roi=architecture.roi and architecture.roi.but(units=16)
    )


@pytest.mark.parametrize(
    ("name", "backbone"),
    [*((name, "small") for name in RECIPES), ("words", "vgg16"), ("crpn-vgg16", "resnet50")],
)
def test_losses_and_gradients_are_finite_with_and_without_text(name, backbone):
    recipe, rng = load_recipe(name), np.random.default_rng(0)
    network = TextNetwork(light(recipe, backbone), recipe.objective)
    for words in (words_of(quads_of()), words_of(quads_of((48, 30, 60, 24, 10)))):
        targets = make_targets(
            Example(IMAGES[0], words, words), (64, 96), recipe.architecture, recipe.objective, rng
        )
        targets = {key: tf.constant([value, value]) for key, value in targets.items()}
        with tf.GradientTape() as tape:
            losses = network.picture_losses(network(IMAGES, training=True), targets)
        gradients = tape.gradient(losses, network.trainable_weights)
        assert losses.keys() == network.trackers.keys()
        assert all(np.isfinite(x).all() for x in [*losses.values(), *gradients] if x is not None)
    assert all(np.all(value > 0) for value in losses.values())
    assert all(np.any(g) for g in gradients[:1] + gradients[-1:])


def test_folding_batch_norm_changes_no_output():
    description, weights = load_model("words")
    outputs = []
    for folded in (False, True):
        network = TextNetwork(description.architecture, folded=folded)
        network.load_named_weights(weights)
        outputs.append(keras.tree.flatten(network(IMAGES)))
    assert not any("norm" in name for name in network.named_variables())
    for plain, folded in zip(*outputs, strict=True):
        np.testing.assert_allclose(plain, folded, atol=2e-3)


def test_round_trips_through_keras_own_format(tmp_path):
    recipe = load_recipe("words")
    network = TextNetwork(recipe.architecture, recipe.objective)
    network.save(tmp_path / "network.keras")
    loaded = keras.models.load_model(tmp_path / "network.keras")
    assert loaded.objective == recipe.objective
    np.testing.assert_array_equal(loaded(IMAGES).dense.logits, network(IMAGES).dense.logits)


def test_fused_batch_norm_is_keras_batch_norm():
    x = np.random.default_rng(0).normal(3, 2, (8, 16, 16, 5)).astype(np.float32)
    ours, theirs = BatchNormalization(momentum=0.5), keras.layers.BatchNormalization(momentum=0.5)
    np.testing.assert_allclose(ours(x, training=True), theirs(x, training=True), atol=1e-4)
    np.testing.assert_allclose(ours.get_weights(), theirs.get_weights(), rtol=1e-3)
