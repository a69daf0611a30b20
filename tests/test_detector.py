import io
import itertools

import numpy as np
import pytest
from PIL import Image
from support import ROOT, SAMPLE, shapely_iou

from tfcrpn import Detector, InputError
from tfcrpn.geometry.quads import signed_areas

# The ink of each word, as the sample picture was drawn.
WORDS = np.loadtxt(ROOT / "tests/gt_sample.txt", delimiter=",", usecols=range(8)).reshape(-1, 4, 2)


@pytest.fixture(scope="module")
def detector():
    return Detector.load("words")


@pytest.fixture(scope="module")
def found(detector):
    return detector(SAMPLE)


def share_found(quads, words=WORDS):
    return np.mean(shapely_iou(words, quads).max(axis=1) > 0.5)


def test_finds_the_words_of_the_sample_from_their_top_left(found):
    assert share_found(found.quads) == 1 and len(found) == len(WORDS)
    assert (found.quads.dtype, found.scores.dtype) == (np.float32, np.float32)
    assert np.all(signed_areas(found.quads) > 0)
    words = WORDS[shapely_iou(found.quads, WORDS).argmax(axis=1)]
    nearest = np.linalg.norm(words - found.quads[:, :1], axis=-1).argmin(axis=1)
    assert np.mean(nearest == 0) >= 0.9


@pytest.mark.parametrize(  # fused runs the ops of both others
    "mode", ["fused", *(pytest.param(mode, marks=pytest.mark.slow) for mode in ("corner", "dense"))]
)
def test_each_mode_gives_the_same_boxes_without_the_native_ops(mode, monkeypatch):
    usual = Detector.load(proposals=mode, precision="float32")(SAMPLE)
    monkeypatch.setenv("TFCRPN_NATIVE_OPS", "0")
    detector = Detector.load(proposals=mode, precision="float32")
    assert share_found(usual.quads) >= 0.8
    np.testing.assert_allclose(detector(SAMPLE).quads, usual.quads, atol=0.05)
    assert len(detector(np.full((64, 64, 3), 200, np.uint8))) == 0


def test_the_line_model_joins_words_into_lines():
    bread = WORDS[2:6]  # "fresh bread every morning"
    line = [bread[0, 0], bread[3, 1], bread[3, 2], bread[0, 3]]
    assert share_found(Detector.load("lines")(SAMPLE).quads, [line]) == 1


def test_the_graph_optimiser_accepts_the_pipeline(capfd):
    # When it gives up it only logs, and convolutions stay unfused and a quarter slower.
    Detector.load()(SAMPLE)
    assert "meta_optimizer" not in capfd.readouterr().err


def test_every_kind_of_input_gives_the_same_boxes(detector, found):
    image = Image.open(SAMPLE)
    reversed_channels = np.array(image)[..., ::-1].copy()
    for picture in (str(SAMPLE), SAMPLE.read_bytes(), image, reversed_channels[..., ::-1]):
        np.testing.assert_array_equal(detector(picture).quads, found.quads)


def test_boxes_are_where_a_viewer_shows_the_text(detector, found):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    Image.open(SAMPLE).transpose(Image.Transpose.ROTATE_90).save(file, "PNG", exif=exif)
    np.testing.assert_array_equal(detector(file.getvalue()).quads, found.quads)


@pytest.mark.parametrize("factor", [0.5, 4])
def test_boxes_are_in_the_pixels_of_the_picture_at_any_size(detector, factor):
    image = Image.open(SAMPLE)
    image = image.resize((int(image.width * factor), int(image.height * factor)))
    assert share_found(detector(image).quads / factor) >= 0.8


@pytest.mark.parametrize("shape", [(1, 1), (20, 2000), (3000, 2), (720, 1280, 3)])
@pytest.mark.parametrize("shade", [0, 255])
def test_a_blank_picture_has_no_text(detector, shape, shade):
    found = detector(np.full(shape, shade, np.uint8))
    assert (found.quads.shape, found.height, found.width) == ((0, 4, 2), *shape[:2])


def test_map_is_lazy_in_order_and_safe_with_a_reused_array(detector, found):
    def frames():
        frame = np.zeros((560, 960, 3), np.uint8)
        for number in itertools.count():
            frame[:] = 0 if number % 2 else Image.open(SAMPLE)
            yield frame

    assert [len(each) for each in itertools.islice(detector.map(frames()), 4)] == [
        len(found),
        0,
    ] * 2


def test_map_raises_or_returns_the_error_of_a_bad_picture(detector, found):
    with pytest.raises(InputError, match=r"missing\.jpg: No such file"):
        list(detector.map(["missing.jpg"]))
    error, after = detector.map([b"junk", SAMPLE], errors="return")
    assert isinstance(error, InputError) and len(after) == len(found)


def test_the_words_of_a_line_come_in_reading_order(found):
    bread = shapely_iou(WORDS[2:6], found.quads).argmax(axis=1)  # "fresh bread every morning"
    assert np.diff(bread).tolist() == [1, 1, 1]


def test_detections_filter_iterate_and_crop(found):
    sure = found[found.scores > np.median(found.scores)]
    assert [score for _, score in sure] == [s for s in found.scores if s > np.median(found.scores)]
    assert len(found[-1]) == 1
    assert np.mean([crop.shape[1] > crop.shape[0] for crop in found.crops(SAMPLE)]) >= 0.9
