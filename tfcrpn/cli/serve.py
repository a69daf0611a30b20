"""Serve a model over TF Serving's gRPC and REST APIs."""

import argparse
import os
import signal
import sys
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

from tfcrpn.cli.options import (
    add_model_options,
    load_local_detector,
    pixel_limit,
    positive,
    refuse_model_options,
    start_keras,
)
from tfcrpn.errors import UsageError
from tfcrpn.serving import MAX_PIXELS, MODEL_NAME

if TYPE_CHECKING:
    from tfcrpn.serving.versions import Versions


def up_to(most: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not 0 <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"must be between 0 and {most}")
        return int(text)

    return whole_number


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model_base_path", type=Path, metavar="BASE", help="serve the highest version in here")
    add("--model", metavar="words|lines|DIR", help="or serve this model (default: words)")
    add_model_options(parser)
    add("--model_name", default=MODEL_NAME, metavar="NAME", help="default: %(default)s")
    add("--host", default="127.0.0.1", help="0.0.0.0 lets other machines in (default: %(default)s)")
    port, count = up_to(65535), up_to(2**31 - 1)
    for flag, kind, default, meaning in (
        ("port", positive(int, 65535), 8500, "for gRPC"),
        ("rest_api_port", port, 8501, "0 turns REST off"),
        ("rest_api_timeout_in_ms", positive(int), 30_000, "a REST request's deadline"),
        ("file_system_poll_wait_seconds", count, 1, "0 never looks for new versions"),
        ("max_num_load_retries", count, 5, "of a new version that fails"),
        ("load_retry_interval_micros", up_to(sys.maxsize), 60_000_000, "between those"),
        ("tensorflow_intra_op_parallelism", count, 0, "threads within an op; 0 is automatic"),
        ("tensorflow_inter_op_parallelism", count, 0, "ops at once; 0 is automatic"),
        ("workers", positive(int), 2, "pictures that are searched at once"),
        ("max_queued_requests", count, 64, "requests that wait; more get UNAVAILABLE"),
        ("max_queued_bytes", positive(int), 2**29, "of all requests; more get UNAVAILABLE"),
        ("max_request_bytes", positive(int, 2**31 - 1), 2**28, "more get RESOURCE_EXHAUSTED"),
        ("max_pixels", pixel_limit, MAX_PIXELS, "of a picture; more get INVALID_ARGUMENT"),
        ("max_pixels_in_flight", positive(int), 250_000_000, "over all workers; more wait"),
    ):
        add(
            f"--{flag}",
            type=kind,
            default=default,
            metavar="N",
            help=f"{meaning} (default: {default})",
        )


def run(args: argparse.Namespace) -> None:
    if args.model_base_path:
        refuse_model_options(args, "--model_base_path")
    if args.port == args.rest_api_port:
        raise UsageError("--port and --rest_api_port must differ")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # cleans up if stopped while starting
    # TensorFlow's own allocator never gives back what the largest picture so far has taken.
    os.environ.setdefault("TF_ONEDNN_USE_SYSTEM_ALLOCATOR", "1")
    start_keras()

    import asyncio

    import tensorflow as tf

    from tfcrpn.serving.scheduler import Limits
    from tfcrpn.serving.server import Endpoints, serve
    from tfcrpn.serving.service import Service

    tf.get_logger().setLevel("ERROR")  # it calls the loader that matches TF Serving's deprecated
    tf.config.threading.set_intra_op_parallelism_threads(args.tensorflow_intra_op_parallelism)
    tf.config.threading.set_inter_op_parallelism_threads(args.tensorflow_inter_op_parallelism)
    warnings.filterwarnings("ignore", module=r"PIL\.")  # on damaged metadata, and large pictures
    limits = Limits(**{field.name: getattr(args, field.name) for field in fields(Limits)})
    service = Service(args.model_name, _load(args), limits)
    seconds = args.rest_api_timeout_in_ms / 1000
    endpoints = Endpoints(args.host, args.port, args.rest_api_port, seconds, args.max_request_bytes)
    asyncio.run(serve(service, endpoints))


def _load(args: argparse.Namespace) -> "Versions":
    from tfcrpn.ops import native
    from tfcrpn.serving.export import export
    from tfcrpn.serving.server import watch
    from tfcrpn.serving.versions import Versions

    has_native_ops = native.library() is not None  # this also registers them, for exports to use
    if args.model_base_path:
        retry_seconds = args.load_retry_interval_micros / 1e6
        versions = Versions(args.model_base_path, args.max_num_load_retries, retry_seconds)
        watch(versions, args.file_system_poll_wait_seconds)
        return versions
    with tempfile.TemporaryDirectory(prefix="tfcrpn-") as scratch:
        export(
            load_local_detector(args),
            Path(scratch),
            native_ops=has_native_ops,
            max_pixels=args.max_pixels,
        )
        versions = Versions(Path(scratch))
        versions.refresh()
    return versions
