"""`POST /v1/detect`, which only `tfcrpn serve` has."""

import copy
import json

import numpy as np
import pytest
from PIL import Image
from serving_support import form, saved
from support import SAMPLE

from tfcrpn.images import pages

pytestmark = pytest.mark.parametrize("server", ["embedded"], indirect=True)

SIGN = Image.open(SAMPLE).convert("RGB").crop((0, 0, 400, 240))
JPEG = saved(SIGN, "JPEG")


def assert_same(reply, expected, **first):
    wanted = json.loads(expected.to_json(**first))
    assert len(expected) and list(reply) == list(wanted)
    for key, value in wanted.items():
        if not isinstance(value, list):
            assert reply[key] == value
            continue
        for row, wanted_row in zip(reply[key], value, strict=True):
            np.testing.assert_allclose(row.pop("quad"), wanted_row.pop("quad"), atol=0.2)
            assert row == pytest.approx(wanted_row, abs=0.005)


@pytest.mark.parametrize("format", ["JPEG", "GIF", "BMP"])
def test_a_body_gets_the_commands_json(server, detector, format):
    status, reply = server.rest("/v1/detect", file := saved(SIGN, format))
    assert status == 200
    assert_same(reply, detector(file), image="body")


@pytest.mark.parametrize("format", ["TIFF", "PDF"])
def test_a_form_gets_a_line_for_each_page_of_each_file(server, detector, format):
    file = saved(SIGN, format, save_all=True, append_images=[SIGN.rotate(180)], resolution=200)
    status, reply = server.rest("/v1/detect", *form(scan=file, photo=JPEG))
    *lines, last = map(json.loads, reply.splitlines())
    assert (status, len(lines)) == (200, 2)
    for line, page in zip(lines, pages(file), strict=True):
        assert_same(line, detector(page), image="scan", page=page.number)
    assert_same(last, detector(JPEG), image="photo")


def test_a_threshold_holds_for_one_request(server, detector):
    usual = detector(JPEG)
    between = str(usual.lines.scores.mean())
    _, by_query = server.rest(f"/v1/detect?threshold={between}", JPEG)
    _, by_form = server.rest("/v1/detect", *form(body=JPEG, threshold=between))
    assert by_query == by_form and 0 < len(by_query["detections"]) < len(usual)
    stricter = copy.copy(detector)
    stricter.threshold = float(between)
    assert_same(by_query, stricter(JPEG), image="body")
    assert_same(server.rest("/v1/detect", JPEG)[1], usual, image="body")


def test_text_is_read_for_the_request_that_asks(server, detector):
    status, reply = server.rest("/v1/detect?text=true", JPEG)
    assert status == 200 and reply["detections"][0]["text"] == "Corner"
    assert_same(reply, detector(JPEG).read(JPEG), image="body")


@pytest.mark.parametrize(
    ("query", "request_", "cause"),
    [
        ("?treshold=0.5", [JPEG], "unknown field `treshold`"),
        ("", form(photo=JPEG, scale="2"), "unknown field `scale`"),
        ("?threshold=50", [JPEG], "<= 1"),
        ("?threshold=nan", [JPEG], "threshold"),
        ("?threshold=0.5", form(photo=JPEG, threshold="0.6"), "given twice"),
        ("", [b""], "body: not an image"),
        ("", [JPEG[:3000]], "body: image file is truncated"),
        ("", [saved(SIGN, "EPS")], "Ghostscript"),
        ("", form(photo=JPEG, notes=b"junk"), "notes: not an image"),
        ("", form(threshold="0.5"), "holds no file"),
        ("", [JPEG, form()[1]], "the form cannot be read"),
        ("", [form(photo=JPEG)[0][:-99], form()[1]], "the form cannot be read"),
        ("", [JPEG, {"Content-Type": "multipart/form-data"}], "the form cannot be read"),
    ],
    ids=range(13),
)
def test_a_bad_request_is_told_the_cause(server, query, request_, cause):
    status, reply = server.rest(f"/v1/detect{query}", *request_)
    assert status == 400 and cause in reply["error"]
