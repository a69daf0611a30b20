"""What several commands share."""

import argparse
import re
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, get_args

from tfcrpn.config import Precision, Proposals
from tfcrpn.engines.silence import start_keras
from tfcrpn.errors import UsageError
from tfcrpn.serving import MODEL_NAME

if TYPE_CHECKING:
    from tfcrpn.detector import BaseDetector, Detector

MODEL_OPTIONS = ("proposals", "threshold", "scale", "precision", "upright")
PRECISIONS = get_args(Precision)


def positive(kind: type[float], most: float = sys.maxsize) -> Callable[[str], float]:
    def positive_number(text: str) -> float:
        if not 0 < kind(text) <= most:
            raise ValueError(text)
        return kind(text)

    return positive_number


pixel_limit = positive(int, 500_000_000)  # as many as `read_image` takes


def share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError("must be between 0 and 1")
    return float(text)


def add_model_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--proposals", choices=get_args(Proposals), help="default: the model's")
    add("--threshold", type=share, help="the lowest score to report (default: the model's)")
    add("--scale", type=positive(float, 4), help="search pictures this many times larger, up to 4")
    add("--precision", choices=PRECISIONS, help="run the network on Keras, in this precision")
    add("--upright", action="store_true", default=None, help="never turn text over or on its side")


def refuse_model_options(args: argparse.Namespace, beside: str, but: str = "") -> None:
    for option in ("model", *MODEL_OPTIONS):
        if option != but and getattr(args, option) is not None:
            raise UsageError(f"--{option} does not go with {beside}: give it to `tfcrpn export`")


def load_detector(args: argparse.Namespace) -> "BaseDetector":
    """The client of `--server` if there is one, and otherwise a detector in this process."""
    if getattr(args, "server", None):
        return _connect(args)
    if getattr(args, "stages", False):
        start_keras()
    return load_local_detector(args, **_reading_options(args))


def load_local_detector(args: argparse.Namespace, **changes: Any) -> "Detector":
    from tfcrpn.detector import Detector

    options: dict[str, Any] = {name: getattr(args, name) for name in MODEL_OPTIONS} | changes
    return Detector.load(args.model or "words", **options)


def _connect(args: argparse.Namespace) -> "BaseDetector":
    refuse_model_options(args, "--server", but="threshold")
    from tfcrpn.serving.client import Client

    if not (server := re.fullmatch(r"([^/]+:\d+)(?:/(.+))?", args.server)):
        raise UsageError("--server takes HOST:PORT, or HOST:PORT/MODEL_NAME")
    address, name = server.groups()
    options = {"threshold": args.threshold, **_reading_options(args)}
    return Client(address, model_name=name or MODEL_NAME, **options)


def _reading_options(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("text", "direction") if hasattr(args, name)}
