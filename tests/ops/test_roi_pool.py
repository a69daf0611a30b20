import numpy as np
import pytest
import tensorflow as tf
from support import random_boxes

from tfcrpn.model.roi_head import dual_roi
from tfcrpn.ops.roi_pool import rotated_roi_pool

MODES = pytest.mark.parametrize("mode", ["max", "bilinear"])


def awkward_inputs(seed, channels=40):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(2, 11, 13, channels)).clip(0).astype(np.float32)  # zeros tie
    boxes = random_boxes(rng, 24, span=13).reshape(2, 12, 5)
    boxes[0, 0, 0], boxes[0, 1, 4], boxes[0, 2, 2], boxes[0, 3, :4] = np.nan, np.nan, np.inf, 1e30
    boxes[0, 4, 2:4], boxes[0, 5, :2], boxes[0, 6, 2:4] = 0, -50, -3
    return features, boxes


def pool_with_gradient(features, boxes, mode):
    features = tf.constant(features)
    with tf.GradientTape() as tape:
        tape.watch(features)
        pooled = rotated_roi_pool(features, boxes, 3, mode, 2)
    upstream = np.random.default_rng(0).normal(size=pooled.shape).astype(np.float32)
    return pooled, tf.convert_to_tensor(tape.gradient(pooled, features, tf.constant(upstream)))


@pytest.mark.parametrize("quarters", range(4))
@pytest.mark.parametrize(("mode", "reduce"), [("max", np.max), ("bilinear", np.mean)])
def test_pools_the_cells_under_each_bin(form, mode, reduce, quarters):
    features = np.random.default_rng(0).normal(size=(1, 10, 12, 3)).astype(np.float32)
    window = np.rot90(features[0, 1:7, 4:10], quarters)
    pooled = rotated_roi_pool(features, [[(7, 4, 6, 6, quarters * np.pi / 2)]], 3, mode, 2)
    np.testing.assert_allclose(
        pooled[0, 0], reduce(window.reshape(3, 2, 3, 2, 3), (1, 3)), atol=1e-5
    )


def test_bilinear_reads_a_ramp_at_the_centres_of_the_bins(form):
    ramp = np.stack(np.meshgrid(np.arange(20), np.arange(20)), axis=-1)[None] + 0.5
    pooled = rotated_roi_pool(ramp, [[(10, 9, 8, 4, 0.5)]], 2, "bilinear", 2)
    along, across = np.array([np.cos(0.5), np.sin(0.5)]), np.array([-np.sin(0.5), np.cos(0.5)])
    np.testing.assert_allclose(
        pooled[0, 0, 0, 1], np.array([10, 9]) + 2 * along - across, atol=1e-5
    )


@MODES
def test_dual_roi_is_the_sum_of_the_papers_two_boxes(mode):
    features = np.random.default_rng(0).normal(size=(1, 16, 16, 2))
    boxes = [[(8.1, 7.2, 9, 4, 0.3), (8.1, 7.2, 4, 9, 0.3 - np.pi / 2)]]
    pooled = rotated_roi_pool(features, boxes, 7, mode, 2)
    np.testing.assert_allclose(dual_roi(pooled)[0, 0], np.sum(pooled[0], axis=0), atol=1e-4)


@MODES
@pytest.mark.parametrize("seed", range(3))
def test_forms_agree_with_their_gradients(both_forms, mode, seed):
    results = both_forms(pool_with_gradient, *awkward_inputs(seed), mode)
    for native, portable in zip(*results, strict=True):
        assert np.isfinite(native).all()
        np.testing.assert_allclose(native, portable, atol=1e-4)
    assert not np.any(results[0][0][0, :4])


@MODES
def test_compiles_under_xla(mode):
    compiled = tf.function(rotated_roi_pool, jit_compile=True, autograph=False)
    arguments = (*awkward_inputs(0), 3, mode, 2)
    np.testing.assert_allclose(compiled(*arguments), rotated_roi_pool(*arguments), atol=1e-4)


@pytest.mark.parametrize(("channels", "size", "samples"), [(1, 1, 8), (1, 16, 1), (3, 5, 3)])
def test_forms_agree_on_pictures_and_score_maps(both_forms, channels, size, samples):
    arguments = (*awkward_inputs(0, channels), size, "bilinear", samples)
    np.testing.assert_allclose(*both_forms(rotated_roi_pool, *arguments), atol=1e-5)


@MODES
def test_gradient_passes_a_numeric_check(form, mode):
    rng = np.random.default_rng(0)
    features = rng.permutation(60).reshape(1, 5, 6, 2) + np.float32(1)  # no near ties
    boxes = random_boxes(rng, 3, span=6)[None]
    pool = tf.function(lambda x: rotated_roi_pool(x, boxes, 2, mode, 2), autograph=False)
    exact, numeric = tf.test.compute_gradient(pool, [tf.constant(features, tf.float32)], delta=0.25)
    assert np.any(exact)
    np.testing.assert_allclose(exact, numeric, atol=1e-4)


@MODES
@pytest.mark.parametrize(("height", "count"), [(4, 0), (0, 2)])
def test_empty_inputs(form, mode, height, count):
    pooled, gradient = pool_with_gradient(
        np.ones((1, height, 4, 3), np.float32), np.ones((1, count, 5)), mode
    )
    assert pooled.shape == (1, count, 3, 3, 3)
    assert not np.any(pooled) and not np.any(gradient)


@pytest.mark.parametrize(
    ("features", "boxes"),
    [((4, 4, 2), (1, 2, 5)), ((1, 4, 4, 2), (2, 2, 5)), ((1, 4, 4, 2), (1, 2, 4))],
)
def test_wrong_shapes_are_errors(library, features, boxes):
    features, boxes = np.zeros(features, np.float32), np.zeros(boxes, np.float32)
    with pytest.raises(ValueError, match="must have shape"):
        rotated_roi_pool(features, boxes, 3, "max", 2)
    with pytest.raises(tf.errors.InvalidArgumentError, match="must have shape"):
        library.tfcrpn_rotated_roi_pool(features, boxes, 3, 2, "max")


def test_the_kernels_check_what_the_front_cannot(library):
    features, boxes = awkward_inputs(0)
    with pytest.raises(tf.errors.InvalidArgumentError, match="pooled must have shape"):
        library.tfcrpn_rotated_roi_pool_grad(features, boxes, features, features, 3, 2, "max")
    with pytest.raises(tf.errors.InvalidArgumentError, match="at most 8"):
        library.tfcrpn_rotated_roi_pool(features, boxes, 3, 9, "max")
    with pytest.raises(tf.errors.OpError):
        library.tfcrpn_rotated_roi_pool(features, boxes, 2**31 - 1, 2, "max")
