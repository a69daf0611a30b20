import shutil

import numpy as np
import pytest
from support import SAMPLE, shapely_iou

from tfcrpn import Detector, InputError
from tfcrpn.cli import main
from tfcrpn.engines import conversion
from tfcrpn.engines.litert import LITERT_FILE
from tfcrpn.images import read_image
from tfcrpn.model.storage import load_model, locate, save_model


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The shipped weights alone."""
    monkeypatch.setattr("tfcrpn.detector.has_gpu", lambda: False)
    shutil.copy(locate("words"), tmp_path)
    return tmp_path


@pytest.mark.slow  # the test of fine-tuning converts too
def test_export_converts_to_int8(folder):
    shutil.copy(SAMPLE, folder)
    options = "--model", folder, "--calibration", folder, "--out", folder / LITERT_FILE
    assert main(["export", *map(str, options)]) == 0
    detector, expected = Detector.load(folder), Detector.load()(SAMPLE)
    assert detector.engine.name == "LiteRT, int8" and len(detector.engine.content) < 5e6
    assert np.mean(shapely_iou(expected.quads, detector(SAMPLE).quads).max(axis=1) > 0.8) >= 0.9


@pytest.mark.slow
def test_a_float_file_gives_the_boxes_of_keras(folder):
    conversion.add_litert_file(folder, [], None)
    detector, exact = Detector.load(folder), Detector.load(folder, precision="float32")
    pixels = read_image(SAMPLE)
    assert detector.engine.name == "LiteRT, float32"
    for picture in (pixels, pixels[:1, :1], pixels.repeat(4, 0).repeat(4, 1), pixels.repeat(7, 0)):
        np.testing.assert_allclose(detector(picture).quads, exact(picture).quads, atol=0.1)


@pytest.mark.parametrize(("int8_f", "kept"), [(0.897, b"int8"), (0.89, b"float32")])
def test_int8_is_kept_unless_it_costs_too_much(folder, monkeypatch, int8_f, kept):
    def convert(_, pictures=()):
        return b"int8" if pictures else b"float32"

    monkeypatch.setattr(conversion, "convert", convert)
    monkeypatch.setattr(conversion, "KerasEngine", lambda _: lambda *_: {"f": 0.9})
    monkeypatch.setattr(conversion, "LiteRtEngine", lambda _: lambda *_: {"f": int8_f})
    conversion.add_litert_file(folder, [read_image(SAMPLE)], lambda find: find(None)["f"])
    assert (folder / LITERT_FILE).read_bytes() == kept


def test_a_model_that_needs_nms_gets_no_file(folder):
    model = load_model(folder)
    decoding = model.description.decoding.but(proposals="fused")
    save_model(folder, model._replace(description=model.description.but(decoding=decoding)))
    conversion.add_litert_file(folder, [read_image(SAMPLE)], None)
    assert not (folder / LITERT_FILE).exists()
    with pytest.raises(InputError, match="needs NMS"):
        conversion.convert(folder)
