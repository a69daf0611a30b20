import numpy as np
import pytest
import tensorflow as tf
from support import quads_of, random_boxes, shapely_iou

from tfcrpn.geometry.quads import box_corners
from tfcrpn.ops.geometry import iou
from tfcrpn.ops.nms import merge_neighbours, quad_nms


def crowd(seed, count=60):
    rng = np.random.default_rng(seed)
    return box_corners(random_boxes(rng, count)), rng.uniform(0.1, 1, count).astype(np.float32)


def awkward_batch(seed):
    quads, scores = (x.reshape(3, 40, *x.shape[1:]) for x in crowd(seed, 120))
    quads[0, 0, 0, 0], quads[0, 1], quads[0, 2] = np.nan, np.inf, quads[0, 2] * 1e30
    quads[0, 3], quads[0, 4, 2:] = 7, quads[0, 4, 1::-1]  # a point and a line
    quads[0, 5], quads[0, 6] = quads[0, 7], quads[0, 6] * 1e4
    quads[0, 11] = quads[0, 11, [0, 2, 1, 3]]  # a bow tie
    scores[0, 8:11], scores[1], scores[2] = (np.nan, 0, -1), scores[1].round(1), 0
    return quads, scores


@pytest.mark.parametrize("overlap", [0.1, 0.3, 0.7])
def test_keeps_what_greedy_suppression_on_shapely_keeps(form, overlap):
    quads, scores = crowd(0)
    overlaps, kept = shapely_iou(quads, quads), []
    for index in np.argsort(-scores):
        if (overlaps[index, kept] <= overlap).all():
            kept.append(index)
    found = quad_nms(quads[None], scores[None], overlap)
    np.testing.assert_array_equal(found[0][0], quads[kept])
    np.testing.assert_array_equal(found[1][0], scores[kept])


def test_merging_weighs_by_score_whichever_corner_comes_first(form):
    quads = quads_of((50, 50, 40, 10, 0), (54, 50, 10, 40, 90))
    merged, scores = quad_nms(quads[None], [[0.75, 0.25]], 0.5, merge=True, limit=3)
    np.testing.assert_allclose(merged[0, 0], quads_of((51, 50, 40, 10, 0))[0], atol=1e-4)
    np.testing.assert_array_equal(scores, [[0.75, 0, 0]])


def test_a_limit_fixes_the_traced_shape_as_training_needs(form):
    inputs = tf.TensorSpec([2, None, 4, 2]), tf.TensorSpec([2, None])
    limited = tf.function(
        lambda quads, scores: quad_nms(quads, scores, 0.5, limit=7), inputs, autograph=False
    )
    assert [x.shape[1] for x in limited.get_concrete_function().outputs] == [7, 7]


def test_neighbours_merge_only_while_they_follow_each_other(form):
    quads = quads_of(*[(x, 50, 40, 10, 0) for x in (50, 56, 200, 50)])
    merged, scores = merge_neighbours(quads[None], [[1, 0.5, 0.9, 0.8]], 0.2)
    np.testing.assert_allclose(np.mean(merged[0], axis=1)[:, 0], [52, 200, 50, 0], atol=1e-4)
    np.testing.assert_allclose(scores, [[1.5, 0.9, 0.8, 0]])


def test_no_cap_drops_words_from_a_crowded_page(form):
    quads = quads_of(*[(50 * (i % 20), 20 * (i // 20), 40, 10, 3) for i in range(600)])
    _, scores = tf.function(quad_nms, autograph=False)(quads[None], np.ones((1, 600)), 0.2)
    assert scores.shape == (1, 600)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("op", "options"),
    [
        (quad_nms, {}),
        (quad_nms, {"merge": True}),
        (quad_nms, {"merge": True, "limit": 5}),
        (quad_nms, {"limit": 100}),
        (merge_neighbours, {}),
    ],
)
def test_forms_agree(both_forms, seed, op, options):
    for native, portable in zip(*both_forms(op, *awkward_batch(seed), 0.1, **options), strict=True):
        assert np.isfinite(native).all()
        np.testing.assert_allclose(native, portable, rtol=1e-5, atol=1e-3)


def clusters(rng, words, copies):
    """Jittered copies of words of many sizes, and a few boxes that cover everything."""
    boxes = random_boxes(rng, words, span=2000)
    boxes[:, 2:4] *= rng.uniform(0.01, 0.3, (words, 1))
    boxes = np.repeat(boxes, copies, axis=0)
    boxes[:, :4] += rng.normal(0, 0.2, (len(boxes), 4)) * boxes[:, 3:4]
    boxes[:3, 2:4] = 3000, 1e6
    return box_corners(boxes) - 1000, rng.uniform(0, 1, len(boxes)).round(2).astype(np.float32)


@pytest.mark.parametrize(
    ("overlap", "limit"), [(0.01, None), (0.3, None), (0.7, None), (1, None), (0.3, 20), (0.7, 100)]
)
@pytest.mark.parametrize(("words", "copies"), [(70, 5), (3, 100)])
def test_searching_nearby_finds_what_trying_every_pair_does(form, words, copies, overlap, limit):
    rng = np.random.default_rng(0)
    quads, scores = map(np.stack, zip(*[clusters(rng, words, copies) for _ in "ab"], strict=True))
    for picture, found in enumerate(quad_nms(quads, scores, overlap, limit=limit)[0]):
        waiting = quads[picture, np.argsort(-scores[picture], kind="stable")]
        waiting, kept = waiting[: np.count_nonzero(scores[picture])], []
        overlaps = np.asarray(iou(waiting[:, None], waiting[None]))
        for index in range(len(waiting)):
            if (overlaps[kept, index] <= overlap).all():
                kept.append(index)
        expected = waiting[kept[:limit]]
        np.testing.assert_array_equal(found[: len(expected)], expected)
        assert not np.any(found[len(expected) :])


def test_a_chain_of_overlaps_keeps_every_other_quad(form):
    quads = quads_of(*[(20 * i, 0, 40, 10, 0) for i in range(300)])
    found, _ = quad_nms(quads[None], np.ones((1, 300)), 0.2)
    np.testing.assert_array_equal(found[0], quads[::2])


@pytest.mark.parametrize("op", [quad_nms, merge_neighbours])
def test_empty_list(form, op):
    quads, scores = op(np.zeros((2, 0, 4, 2)), np.zeros((2, 0)), 0.3)
    assert (quads.shape, scores.shape) == ((2, 0, 4, 2), (2, 0))


def test_compiles_under_xla():
    def suppress(quads, scores):
        return quad_nms(quads, scores, 0.2, merge=True, limit=8)

    compiled = tf.function(suppress, jit_compile=True, autograph=False)(*awkward_batch(0))
    np.testing.assert_allclose(compiled[0], suppress(*awkward_batch(0))[0], rtol=1e-5, atol=1e-3)


@pytest.mark.parametrize(("quads", "scores"), [((1, 3, 8), (1, 3)), ((1, 3, 4, 2), (1, 4))])
def test_wrong_shapes_are_errors(library, quads, scores):
    quads, scores = np.zeros(quads, np.float32), np.zeros(scores, np.float32)
    with pytest.raises(ValueError, match="must have shape"):
        quad_nms(quads, scores, 0.3)
    with pytest.raises(tf.errors.InvalidArgumentError, match="must have shape"):
        library.tfcrpn_quad_nms(quads, scores, overlap=0.3, merge=True, limit=0)
    with pytest.raises(tf.errors.InvalidArgumentError, match="must have shape"):
        library.tfcrpn_merge_neighbours(quads, scores, overlap=0.3)
