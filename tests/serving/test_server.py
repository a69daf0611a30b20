"""`tfcrpn serve` with no export, at its limits. The test of SIGTERM stops it."""

import base64
import contextlib
import gzip
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor, as_completed

import grpc
import numpy as np
import pytest
from PIL import Image
from serving_support import (
    TFCRPN_SERVE,
    Server,
    assert_same_boxes,
    failure_of,
    form,
    request_for,
    saved,
    wait_until,
)
from support import SAMPLE

from tfcrpn import Client
from tfcrpn.cli import main

PREDICT, DETECT = "/v1/models/tfcrpn:predict", "/v1/detect"
BLANK = saved(Image.new("L", (8, 8)), "PNG")
PAGE = saved(Image.new("1", (1400, 1400)), "PNG")  # a small file that takes long to search


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("scratch")


@pytest.fixture(scope="module")
def small(scratch, tmp_path_factory):
    limits = ["--workers=1", "--max_queued_requests=2", "--max_request_bytes=500000"]
    limits += ["--max_pixels=4000000"]
    env, log = os.environ | {"TMPDIR": str(scratch)}, tmp_path_factory.mktemp("log") / "log"
    with log.open("w") as file, Server(*TFCRPN_SERVE, *limits, env=env, stderr=file) as server:
        server.log = lambda: log.read_text().splitlines()
        yield server


def test_serves_the_shipped_model_and_keeps_no_export(small, found, scratch):
    assert_same_boxes(small.predict([SAMPLE.read_bytes()]), 0, found)
    assert list(scratch.glob("tfcrpn*")) == []


def test_listens_on_one_loopback_address_only(small):
    # Binding the port on a second address works only if the server does not hold them all.
    for port in (int(small.address.split(":")[1]), small.rest_port):
        with socket.create_server(("127.0.0.2", port)) as other:
            assert other.getsockname() == ("127.0.0.2", port)


def test_requests_that_are_too_large_are_refused(small):
    assert failure_of(small.predict, [bytes(600_000)])[0] == "RESOURCE_EXHAUSTED"
    packed = gzip.compress(bytes(600_000)), {"Content-Encoding": "gzip"}
    for path in (PREDICT, DETECT):
        for request in ([bytes(600_000)], packed, form(a=bytes(300_000), b=bytes(300_000))):
            status, reply = small.rest(path, *request)
            assert status == 429 and "500000 bytes" in reply["error"]
    code, message = failure_of(small.predict, [BLANK] * 1001)
    assert code == "INVALID_ARGUMENT" and "the limit is 1000" in message


def test_repeated_values_count_against_the_limit(small):
    files = request_for([BLANK + bytes(1000)])
    files.inputs["images"].tensor_shape.dim[0].size = 2
    assert small.stub.Predict(files).outputs["count"].int_val == [0, 0]
    files.inputs["images"].tensor_shape.dim[0].size = 1000
    pixels = request_for(np.zeros((1, 1, 1, 3), np.uint8), signature_name="pixels")
    for dim in pixels.inputs["images"].tensor_shape.dim[1:3]:
        dim.size = 10**6
    for request in (files, pixels):
        code, message = failure_of(small.stub.Predict, request)
        assert code == "RESOURCE_EXHAUSTED" and "500000 bytes" in message


def test_every_route_has_the_pixel_limit(small):
    image, limit = Image.new("1", (2000, 2001)), "pixels, and the limit is 4,000,000"
    file = saved(image, "PNG")
    assert limit in failure_of(small.predict, [BLANK, file])[1]
    _, reply = small.rest(PREDICT, {"inputs": [{"b64": base64.b64encode(file).decode()}]})
    assert limit in reply["error"]
    pages = {"save_all": True, "append_images": [image.copy()], "compression": "group4"}
    later_page = saved(Image.new("1", (8, 8)), "TIFF", **pages)
    for each in (file, saved(image, "GIF"), later_page):
        status, reply = small.rest(DETECT, each)
        assert status == 400 and limit in reply["error"]


def test_a_cancelled_call_with_no_deadline_frees_its_place_and_its_worker(small):
    def cancelled():
        return sum("Predict was cancelled" in line for line in small.log())

    before = cancelled()
    calls = [small.stub.Predict.future(request_for([PAGE] * 1000)) for _ in range(4)]
    wait_until(lambda: any(call.done() for call in calls))  # so the server holds the other three
    for call in calls:
        call.cancel()
    wait_until(lambda: cancelled() == before + 3)
    assert small.stub.Predict(request_for([BLANK]), timeout=60).outputs["count"].int_val == [0]


def test_each_failed_request_is_one_line_of_the_log(small):
    before = len(small.log())
    small.predict([BLANK])
    failure_of(small.predict, [b"junk"])
    small.rest("/v1/two%0Alines")
    small.rest(DETECT, b"junk")
    assert [line.split(" failed with INVALID_ARGUMENT: ") for line in small.log()[before:]] == [
        ["Predict", "'not a JPEG, PNG or WebP file'"],
        ["GET '/v1/two%0Alines'", r"'there is no route GET /v1/two\nlines'"],
        ["POST '/v1/detect'", "'body: not an image, or in an unknown format'"],
    ]


def test_a_full_queue_turns_requests_away_until_deadlines_clear_it(small):
    calls = [small.stub.Predict.future(request_for([PAGE] * 1000), timeout=2) for _ in range(4)]
    codes = sorted(call.code().name for call in calls)
    assert codes == ["DEADLINE_EXCEEDED"] * 3 + ["UNAVAILABLE"]
    with Client(small.address, timeout=20) as client:
        assert len(client(BLANK)) == 0


def test_sigterm_lets_requests_finish_and_leaves_no_files(small, scratch):
    body = {"inputs": [{"b64": base64.b64encode(PAGE).decode()}] * 3}

    def over_grpc():
        with contextlib.suppress(grpc.RpcError):
            return small.predict([PAGE] * 3)["count"].tolist()

    def over_rest():
        return small.rest(PREDICT, body)[1].get("outputs", {}).get("count")

    # Once one of the four has been turned away, the server holds the others.
    with ThreadPoolExecutor() as pool:
        calls = [pool.submit(call) for call in [over_grpc, over_rest] * 2]
        assert next(as_completed(calls)).result() is None
        small.process.send_signal(signal.SIGTERM)
        assert [call.result() for call in calls].count([0, 0, 0]) == 3
    assert small.process.wait(60) == 0 and list(scratch.iterdir()) == []


@pytest.mark.parametrize(
    "flags",
    [["--model_base_path", "x", "--model", "lines"], ["--port", "8501"], ["--port", "70000"]],
)
def test_wrong_usage(flags):
    with pytest.raises(SystemExit, match="2"):
        main(["serve", *flags])
