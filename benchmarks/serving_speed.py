"""Times the server against a detector in this process, then soaks it. See docs/figures.md."""

import argparse
import base64
import collections
import contextlib
import http.client
import io
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import grpc
import numpy as np
from PIL import Image

from tfcrpn import Client
from tfcrpn.cli.options import add_model_options, load_local_detector
from tfcrpn.images import find_images

WARM_UP = 3
SIZES = (0.25, 0.5, 0.75, 1, 1.25)  # of the soak's pictures, against the files
BAD_SHARE = 0.05


class Server(NamedTuple):
    base: Path
    address: str
    rest: http.client.HTTPConnection

    def fetch(self, path: str, body: str | None = None) -> bytes:
        self.rest.request("POST" if body else "GET", path, body)
        return self.rest.getresponse().read()

    def predict(self, file: bytes) -> object:
        body = json.dumps({"instances": [{"b64": base64.b64encode(file).decode()}]})
        return json.loads(self.fetch("/v1/models/tfcrpn:predict", body))["predictions"]

    def megabytes(self) -> int:
        page = self.fetch("/monitoring/prometheus/metrics")
        return round(float(re.findall(rb"\nprocess_resident_memory_bytes (\S+)", page)[0]) / 1e6)


@contextlib.contextmanager
def serving(base: Path, port: int) -> Iterator[Server]:
    flags = [f"--model_base_path={base}", f"--port={port}", f"--rest_api_port={port + 1}"]
    command = [sys.executable, "-m", "tfcrpn", "serve", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        try:
            log = ""
            while "Serving REST" not in log:
                log += process.stderr.readline() or sys.exit(log)
            ThreadPoolExecutor(1).submit(process.stderr.read)  # or a full pipe would stall it
            rest = http.client.HTTPConnection("127.0.0.1", port + 1)
            yield Server(base, f"127.0.0.1:{port}", rest)
        finally:
            process.terminate()


def compare(ways: dict[str, Callable[[bytes], object]], files: list[bytes]) -> None:
    """The ways take turns on each picture, so that a noisy machine slows them alike."""
    seconds = collections.defaultdict(list)
    for file in files[:WARM_UP] + files:
        for name, detect in ways.items():
            began = time.perf_counter()
            detect(file)
            seconds[name].append(time.perf_counter() - began)
    medians = {name: 1000 * np.median(times[WARM_UP:]) for name, times in seconds.items()}
    for name, median in medians.items():
        print(
            f"{name:14} median {median:6.1f} ms, {median / medians['in process']:.3f}x in process"
        )
    print(f"stock against native: {medians['gRPC, stock'] / medians['gRPC, native']:.3f}x")


def resized(file: bytes, factor: float) -> bytes:
    image, result = Image.open(io.BytesIO(file)).convert("RGB"), io.BytesIO()
    image.resize((round(image.width * factor), round(image.height * factor))).save(result, "JPEG")
    return result.getvalue()


def soak(server: Server, files: list[bytes], clients: int, requests: int) -> None:
    """Uses the plain stubs, because the client's retries would hide a failure."""
    import tensorflow as tf
    from tensorflow_serving.apis.predict_pb2 import PredictRequest
    from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

    rng = np.random.default_rng(0)
    good = [resized(file, rng.choice(SIZES)) for file in files]
    bad = [b"not a picture", good[0][: len(good[0]) // 2], b"GIF89a" + b"\xff" * 4 + bytes(20)]
    is_good = rng.random(requests) >= BAD_SHARE
    own_connection = [("grpc.use_local_subchannel_pool", 1)]
    stubs = [
        PredictionServiceStub(grpc.insecure_channel(server.address, own_connection))
        for _ in range(clients)
    ]

    def call(number: int) -> tuple[str, float]:
        file = good[number % len(good)] if is_good[number] else bad[number % len(bad)]
        inputs, began = {"images": tf.make_tensor_proto([file])}, time.perf_counter()
        try:
            request = PredictRequest(model_spec={"name": "tfcrpn"}, inputs=inputs)
            outcome = f"version {stubs[number % clients].Predict(request).model_spec.version.value}"
        except grpc.RpcError as error:
            outcome = error.code().name
        return outcome, time.perf_counter() - began

    upcoming = shutil.copytree(server.base / "1", server.base / "upcoming")
    outcomes: collections.Counter[tuple[str, str]] = collections.Counter()
    seconds, memory, began = [], [server.megabytes()], time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        for number, (outcome, took) in enumerate(pool.map(call, range(requests))):
            outcomes["good" if is_good[number] else "bad", outcome] += 1
            seconds += [took] if is_good[number] else []
            if number == requests // 10:  # loading takes a while, so the swap comes later
                upcoming.rename(server.base / "2")
            if (number + 1) % max(requests // 10, 1) == 0:
                memory.append(server.megabytes())
    rate = requests / (time.perf_counter() - began)
    median, slowest = 1000 * np.percentile(seconds, [50, 99])
    print(f"{clients} clients: {rate:.1f} requests/s, p50 {median:.0f} ms, p99 {slowest:.0f} ms")
    for (kind, outcome), count in sorted(outcomes.items()):
        print(f"{count:6} {kind} requests: {outcome}")
    if not outcomes["good", "version 2"]:
        print("The new version was not ready in time: raise --requests")
    print("resident MB at each tenth:", *memory)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=50, help="pictures to time")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--requests", type=int, default=2000, help="of the soak; 0 skips it")
    parser.add_argument("--port", type=int, default=18500, help="the first of four")
    parser.add_argument("--model")
    add_model_options(parser)
    args = parser.parse_args()
    files = [path.read_bytes() for path in find_images(args.folder)[: args.count]]
    detector = load_local_detector(args)
    exported = load_local_detector(args)
    from tfcrpn.serving.export import export

    with tempfile.TemporaryDirectory() as scratch:
        native_base = export(exported, Path(scratch, "native"), native_ops=True).parent
        stock_base = export(exported, Path(scratch, "stock")).parent
        with serving(native_base, args.port) as native, serving(stock_base, args.port + 2) as stock:
            ways: dict[str, Callable[[bytes], object]] = {
                "in process": detector,
                "gRPC, native": Client(native.address),
                "REST, native": native.predict,
                "gRPC, stock": Client(stock.address),
            }
            compare(ways, files)
            if args.requests:
                soak(native, files, args.clients, args.requests)


if __name__ == "__main__":
    main()
