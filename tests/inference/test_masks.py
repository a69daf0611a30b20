import numpy as np
import pytest
import shapely
import tensorflow as tf
from maps import logit, perfect_maps
from support import quads_of, shapely_iou, words_of

from tfcrpn.data.lines import lines_of
from tfcrpn.data.outlines import Outline, make_sample
from tfcrpn.data.targets import text_targets
from tfcrpn.inference.masks import component_boxes, text_areas
from tfcrpn.model.dense_head import DenseMaps
from tfcrpn.model.line_head import LineMaps


@tf.function(
    input_signature=[tf.TensorSpec([1, None, None]), tf.TensorSpec([1, None, None, 7])],
    autograph=False,
)
def boxes_of(logits, geometry):
    return component_boxes(DenseMaps(logits, geometry), 0.5)


def decoded(quads, size, local=True):
    return np.asarray(boxes_of(*perfect_maps(quads, "seamless", size, local)).quads)


@pytest.mark.parametrize(("local", "least"), [(False, 0.999), (True, 0.97)])
def test_perfect_maps_decode_to_the_labels_at_every_angle(local, least):
    for degrees in range(0, 360, 3):
        truth = quads_of((61, 59, 100, 20, degrees), (121, 131, 50, 9, -degrees))
        found = decoded(truth, (160, 160), local)
        assert len(found) == 2 and shapely_iou(truth, found).max(axis=1).min() > least


def test_a_line_has_no_length_limit():
    line = quads_of((5000, 128, 9900, 12, 1))
    np.testing.assert_allclose(decoded(line, (256, 10016)), line, atol=0.5)


def test_a_line_in_perspective_tapers():
    line = np.float32([[[20, 20], [600, 40], [600, 64], [20, 60]]])
    assert shapely_iou(line, decoded(line, (96, 640))) > 0.95


def test_a_curved_line_is_one_box_round_all_of_it():
    arc = np.exp(1j * np.linspace(-2.6, -0.5, 7))
    ring = np.concatenate([200 * arc, 170 * arc[::-1]]) + 256 + 240j
    polygon = np.stack([ring.real, ring.imag], axis=1)
    lines = lines_of(make_sample(None, [Outline(polygon)], apply_exif=False), link=False)
    (found,) = decoded(lines.quads, (256, 512))
    text = shapely.Polygon(polygon)
    assert len(lines.quads) == 6 and (text & shapely.Polygon(found)).area > 0.97 * text.area


def test_a_blank_map_has_no_boxes():
    assert decoded(quads_of(), (32, 32)).shape == (0, 4, 2)


def test_a_score_is_the_geometric_mean_of_the_core_and_the_text_map():
    quads = quads_of((60, 16, 100, 10, 0), (200, 90, 60, 10, 30))
    logits, geometry = perfect_maps(quads, "seamless", (128, 256), False)
    faint = DenseMaps(np.minimum(logits, np.log(np.float32(0.64 / 0.36))), geometry)
    text = logit(text_targets(words_of(quads[1:]), (128, 256))["text"])[None]
    assert component_boxes(faint, 0.5).scores.numpy() == pytest.approx([0.64, 0.64])
    assert component_boxes(faint, 0.5, text).scores.numpy() == pytest.approx([0, 0.8], abs=0.02)


def test_text_areas_cover_print_of_any_size_and_know_its_height():
    targets = text_targets(
        words_of(quads_of((100, 16, 160, 3, 0), (99, 80, 90, 40, 0))), (128, 256)
    )
    maps = LineMaps(None, logit(targets["text"])[None], targets["text_heights"][None])
    quads, heights = map(np.asarray, text_areas(maps))
    assert set(heights.round()) == {3, 40}
    assert shapely.union_all(shapely.polygons(quads[heights < 4])).covers(
        shapely.box(20, 14.5, 180, 17.5)
    )
