"""Starting servers and calling them with nothing but the generated stubs and plain HTTP."""

import contextlib
import io
import json
import socket
import struct
import subprocess
import sys
import time
import urllib.error
import urllib.request
import zlib

import grpc
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusRequest, ModelVersionStatus
from tensorflow_serving.apis.model_service_pb2_grpc import ModelServiceStub
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

TFCRPN_SERVE = [sys.executable, "-m", "tfcrpn", "serve"]


def free_ports(count):
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


def wait_until(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Server(contextlib.AbstractContextManager):
    def __init__(self, *command, **options):
        port, self.rest_port = free_ports(2)
        flags = [f"--port={port}", f"--rest_api_port={self.rest_port}", "--model_name=tfcrpn"]
        self.process = subprocess.Popen([*command, *flags], **options)
        self.address = f"127.0.0.1:{port}"
        self.channel = grpc.insecure_channel(self.address, [("grpc.enable_http_proxy", 0)])
        self.stub, self.models = PredictionServiceStub(self.channel), ModelServiceStub(self.channel)

    def __enter__(self):
        def is_up():
            assert self.process.poll() is None
            with contextlib.suppress(OSError):
                return self.rest("/v1/models/tfcrpn")[0] == 200

        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            wait_until(is_up)
            on_failure.pop_all()
        return self

    def __exit__(self, *error):
        self.channel.close()
        self.process.kill()
        self.process.wait()

    def predict(self, images, **spec):
        return arrays_of(self.stub.Predict(request_for(images, **spec)))

    def states(self):
        reply = self.models.GetModelStatus(GetModelStatusRequest(model_spec={"name": "tfcrpn"}))
        return {
            s.version: ModelVersionStatus.State.Name(s.state) for s in reply.model_version_status
        }

    def rest(self, path, body=None, headers=()):
        """The status code, and the reply as JSON or text."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        url = f"http://127.0.0.1:{self.rest_port}{path}"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            reply = direct.open(urllib.request.Request(url, data, dict(headers)))
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            is_json = reply.headers.get_content_type() == "application/json"
            return reply.status, json.load(reply) if is_json else reply.read().decode()


def request_for(images, **spec):
    inputs = {"images": tf.make_tensor_proto(images)}
    return PredictRequest(model_spec={"name": "tfcrpn", **spec}, inputs=inputs)


def arrays_of(reply):
    return {name: tf.make_ndarray(tensor) for name, tensor in reply.outputs.items()}


def failure_of(call, *args, **kwargs):
    """The name of the status code, and the message."""
    with pytest.raises(grpc.RpcError) as error:
        call(*args, **kwargs)
    return error.value.code().name, error.value.details()


def saved(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def form(**fields):
    """A body and its headers. Bytes are files, named after their fields."""
    body = b""
    for name, value in fields.items():
        file = f'; filename="{name}"' if isinstance(value, bytes) else ""
        body += f'--edge\r\nContent-Disposition: form-data; name="{name}"{file}\r\n\r\n'.encode()
        body += (value if file else value.encode()) + b"\r\n"
    return body + b"--edge--\r\n", {"Content-Type": "multipart/form-data; boundary=edge"}


def png_claiming(width, height):
    """A valid header, and too few pixels for it."""
    file = saved(Image.new("RGBA", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + file[24:29]
    return file[:12] + header + struct.pack(">I", zlib.crc32(header)) + file[33:]


def assert_same_boxes(outputs, row, expected):
    """Words and lines, whatever their order, and with zeros after them."""

    def rows_of(prefix, wanted):
        quads, scores = (np.array(outputs[prefix + name][row]) for name in ("quads", "scores"))
        count = outputs[f"{prefix}count"][row]
        assert count == len(wanted) and not quads[count:].any() and not scores[count:].any()
        if not count:
            return None
        nearest = np.abs(wanted.quads[:, None] - quads[:count]).max((2, 3)).argmin(1)
        np.testing.assert_allclose(quads[nearest], wanted.quads, atol=0.1)
        np.testing.assert_allclose(scores[nearest], wanted.scores, atol=0.005)
        return nearest

    words, lines = rows_of("", expected), rows_of("line_", expected and expected.lines)
    if len(expected):
        np.testing.assert_array_equal(np.array(outputs["line"][row])[words], lines[expected.line])
