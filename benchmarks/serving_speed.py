"""Times the server against a detector in this process, then soaks and stresses it."""

import argparse
import base64
import collections
import contextlib
import http.client
import io
import json
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import grpc
import numpy as np
from PIL import Image

from tfcrpn import Client
from tfcrpn.cli.options import add_model_options, load_local_detector
from tfcrpn.images import find_images

PARTS = ("latency", "soak", "stress")
WARM_UP = 3
SIZES = (0.25, 0.5, 0.75, 1, 1.25)  # of the soak's pictures, against the files
BAD_SHARE = 0.05
STRESS_CLIENTS = 4
PATIENCE = 300  # seconds


class Server(NamedTuple):
    base: Path
    port: int  # of gRPC. REST has the next
    process: subprocess.Popen

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"

    def post(self, path: str, body: str | bytes) -> tuple[int, bytes]:
        rest = http.client.HTTPConnection("127.0.0.1", self.port + 1, timeout=PATIENCE)
        with contextlib.closing(rest):
            rest.request("POST", path, body)
            reply = rest.getresponse()
            return reply.status, reply.read()

    def predict(self, file: bytes) -> object:
        body = json.dumps({"instances": [{"b64": base64.b64encode(file).decode()}]})
        return json.loads(self.post("/v1/models/tfcrpn:predict", body)[1])["predictions"]

    def detect(self, file: bytes) -> object:
        return json.loads(self.post("/v1/detect", file)[1])["detections"]

    def over_grpc(self) -> Callable[..., str]:
        """Uses the plain stubs, because the client's retries would hide a failure."""
        import tensorflow as tf
        from tensorflow_serving.apis.predict_pb2 import PredictRequest
        from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

        own_connection = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
        stub = PredictionServiceStub(grpc.insecure_channel(self.address, own_connection))

        def outcome(file: bytes, repeats: int = 1) -> str:
            images = tf.make_tensor_proto([file], shape=[repeats])
            request = PredictRequest(model_spec={"name": "tfcrpn"}, inputs={"images": images})
            try:
                return f"version {stub.Predict(request, PATIENCE).model_spec.version.value}"
            except grpc.RpcError as error:
                return error.code().name

        return outcome

    def over_http(self, file: bytes) -> str:
        try:
            return f"HTTP {self.post('/v1/detect', file)[0]}"
        except OSError as error:
            return type(error).__name__

    def megabytes(self, kind: str = "VmRSS") -> int:
        """Resident now or, with "VmHWM", at its highest. 0 once the process has ended."""
        with contextlib.suppress(OSError, IndexError):
            status = Path(f"/proc/{self.process.pid}/status").read_text()
            return round(int(re.findall(rf"{kind}:\s+(\d+)", status)[0]) * 1024 / 1e6)
        return 0


@contextlib.contextmanager
def serving(base: Path, port: int, cap: int) -> Iterator[Server]:
    """A server that is killed if it ever holds over `cap` megabytes, as in a container."""
    flags = [f"--model_base_path={base}", f"--port={port}", f"--rest_api_port={port + 1}"]
    command = [sys.executable, "-m", "tfcrpn", "serve", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        server = Server(base, port, process)

        def enforce_cap() -> None:
            while process.poll() is None and server.megabytes("VmHWM") <= cap:
                time.sleep(0.05)
            process.kill()

        try:
            log = ""
            while "Serving REST" not in log:
                log += process.stderr.readline() or sys.exit(log)
            threading.Thread(target=process.stderr.read).start()  # or a full pipe would stall it
            threading.Thread(target=enforce_cap).start()
            yield server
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
    rng = np.random.default_rng(0)
    good = [resized(file, rng.choice(SIZES)) for file in files]
    bad = [b"not a picture", good[0][: len(good[0]) // 2], b"GIF89a" + b"\xff" * 4 + bytes(20)]
    is_good = rng.random(requests) >= BAD_SHARE
    stubs = [server.over_grpc() for _ in range(clients)]

    def call(number: int) -> tuple[str, float]:
        file = good[number % len(good)] if is_good[number] else bad[number % len(bad)]
        began = time.perf_counter()
        return stubs[number % clients](file), time.perf_counter() - began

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


def translucent_png(width: int, height: int) -> bytes:
    """Written a row at a time, as Pillow would hold four bytes for each pixel."""

    def chunk(tag: bytes, body: bytes) -> bytes:
        return struct.pack(">I", len(body)) + tag + body + struct.pack(">I", zlib.crc32(tag + body))

    packer, row = zlib.compressobj(), b"\0" + b"\x40\x40\x40\x80" * width
    rows = b"".join(packer.compress(row) for _ in range(height)) + packer.flush()
    header = struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    )


def stress(server: Server, files: list[bytes], rounds: int) -> bool:
    """Mixes good requests with small ones that ask for gigabytes. True if all the good succeed."""
    Image.new("P", (1, 1)).save(dot := io.BytesIO(), "GIF")
    gif = dot.getvalue()[:6] + struct.pack("<HH", 14000, 14000) + dot.getvalue()[10:]
    png, largest = translucent_png(20000, 15000), translucent_png(16384, 12288)
    padded = files[0].ljust(6_000_000, b"\0")
    over_grpc, over_http = server.over_grpc(), server.over_http
    requests: list[tuple[str, Callable[[], str]]] = []
    for number in range(rounds):
        requests.append(("6 MB string_val of shape [1000]", partial(over_grpc, padded, 1000)))
        for way in (over_grpc, over_http):
            requests.append(("1x1 GIF on a 14000x14000 canvas", partial(way, gif)))
            requests.append(("translucent PNG of 300 megapixels", partial(way, png)))
            requests += [("good", partial(way, files[(number + i) % len(files)])) for i in range(3)]
        if number % 10 == 0:  # two at once, which fit the cap only one after the other
            requests += [("good, translucent, 201 megapixels", partial(over_grpc, largest))] * 2

    idle = server.megabytes()
    with ThreadPoolExecutor(STRESS_CLIENTS) as pool:
        outcomes = collections.Counter(pool.map(lambda each: (each[0], each[1]()), requests))
    for (kind, outcome), count in sorted(outcomes.items()):
        print(f"{count:6} {kind}: {outcome}")
    peak = server.megabytes("VmHWM")
    print(f"resident MB: {idle} idle, {peak} at most" if peak else "The server passed its cap")
    good = {outcome for kind, outcome in outcomes if kind.startswith("good")}
    return bool(peak) and all(re.fullmatch(r"version \d+|HTTP 200", outcome) for outcome in good)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path)
    add("--parts", nargs="+", choices=PARTS, default=PARTS)
    add("--count", type=int, default=50, help="pictures to time")
    add("--clients", type=int, default=32, help="of the soak")
    add("--requests", type=int, default=2000, help="of the soak")
    add("--rounds", type=int, default=20, help="of the stress")
    add("--cap", type=int, default=4000, help="megabytes at which a server is killed")
    add("--port", type=int, default=18500, help="the first of four")
    add("--model")
    add_model_options(parser)
    args = parser.parse_args()
    files = [path.read_bytes() for path in find_images(args.folder)[: args.count]]
    detector = load_local_detector(args, precision=args.precision or "float32")
    from tfcrpn.serving.export import export

    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as servers:

        @cache
        def server(native_ops: bool) -> Server:
            base = export(detector, Path(scratch, str(native_ops)), native_ops=native_ops).parent
            return servers.enter_context(serving(base, args.port + 2 * native_ops, args.cap))

        if "latency" in args.parts:
            native, stock = server(True), server(False)
            ways: dict[str, Callable[[bytes], object]] = {
                "in process": detector,
                "gRPC, native": Client(native.address),
                "REST, native": native.predict,
                "/v1/detect": native.detect,
                "gRPC, stock": Client(stock.address),
            }
            if not args.precision:
                ways["default engine"] = load_local_detector(args)
            compare(ways, files)
        if "soak" in args.parts:
            soak(server(True), files, args.clients, args.requests)
        if "stress" in args.parts and not stress(server(False), files, args.rounds):
            sys.exit("A good request failed")


if __name__ == "__main__":
    main()
