"""`tfcrpn serve` with no export, at its limits. The test of SIGTERM stops it."""

import base64
import contextlib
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
    request_for,
    saved,
)
from support import SAMPLE

from tfcrpn import Client
from tfcrpn.cli import main

PREDICT = "/v1/models/tfcrpn:predict"
BLANK = saved(Image.new("L", (8, 8)), "PNG")
PAGE = saved(Image.new("1", (1400, 1400)), "PNG")  # a small file that takes long to search


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("scratch")


@pytest.fixture(scope="module")
def small(scratch):
    limits = ["--workers=1", "--max_queued_requests=2", "--max_request_bytes=500000"]
    with Server(*TFCRPN_SERVE, *limits, env=os.environ | {"TMPDIR": str(scratch)}) as server:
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
    status, reply = small.rest(PREDICT, bytes(600_000))
    assert status == 429 and "500000 bytes" in reply["error"]
    request = request_for(np.zeros((1, 1, 1, 3), np.uint8), signature_name="pixels")
    for dim in request.inputs["images"].tensor_shape.dim[1:3]:
        dim.size = 10**6
    for too_large in (request, request_for([BLANK] * 1001)):
        code, message = failure_of(small.stub.Predict, too_large)
        assert code == "INVALID_ARGUMENT" and "limit" in message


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
