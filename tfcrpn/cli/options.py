"""What several commands share."""

import argparse
import os
import re
import sys
import tempfile
from collections.abc import Callable
from typing import TYPE_CHECKING

from tfcrpn.errors import UsageError
from tfcrpn.serving import MODEL_NAME

if TYPE_CHECKING:
    from tfcrpn.base_detector import BaseDetector
    from tfcrpn.config import Precision
    from tfcrpn.detector import Detector


def positive(kind: type[float], most: float = sys.maxsize) -> Callable[[str], float]:
    def positive_number(text: str) -> float:
        if not 0 < kind(text) <= most:
            raise ValueError(text)
        return kind(text)

    return positive_number


def share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError("must be between 0 and 1")
    return float(text)


def add_model_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--proposals", choices=["corner", "dense", "fused"], help="default: the model's")
    add("--threshold", type=share, help="the lowest score to report (default: the model's)")
    add("--scale", type=positive(float, 4), help="search pictures this many times larger, up to 4")


def refuse_model_options(args: argparse.Namespace, beside: str) -> None:
    for option in ("model", "proposals", "threshold", "scale"):
        if getattr(args, option) is not None:
            raise UsageError(f"--{option} does not go with {beside}: give it to `tfcrpn export`")


def load_detector(args: argparse.Namespace) -> "BaseDetector":
    """The client of `--server` if there is one, and otherwise a detector in this process."""
    if not getattr(args, "server", None):
        return load_local_detector(args)
    refuse_model_options(args, "--server")
    from tfcrpn.serving.client import Client

    if not (server := re.fullmatch(r"([^/]+:\d+)(?:/(.+))?", args.server)):
        raise UsageError("--server takes HOST:PORT, or HOST:PORT/MODEL_NAME")
    address, name = server.groups()
    return Client(address, model_name=name or MODEL_NAME)


def load_local_detector(
    args: argparse.Namespace, precision: "Precision | None" = None
) -> "Detector":
    start_keras()
    from tfcrpn.detector import Detector

    options = {"proposals": args.proposals, "threshold": args.threshold, "scale": args.scale}
    return Detector.load(args.model or "words", **options, precision=precision)


def start_keras() -> None:
    """Imports Keras without TensorFlow's greetings, some of which no setting silences."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    sys.stderr.flush()
    stderr = os.dup(2)
    with tempfile.TemporaryFile() as discarded:
        os.dup2(discarded.fileno(), 2)
        try:
            import keras  # noqa: F401
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
