"""Write a model as the next version of a SavedModel, for TF Serving or `tfcrpn serve`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from tfcrpn.cli.options import add_model_options, load_local_detector

if TYPE_CHECKING:
    from tfcrpn.config import Precision

PRECISIONS: tuple["Precision", ...] = ("float32", "bfloat16")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", metavar="words|lines|DIR", help="default: words")
    add_model_options(parser)
    add("--precision", choices=PRECISIONS, help="default: whichever is faster on the server")
    add("--out", type=Path, required=True, metavar="BASE", help="the folder of numbered versions")
    add("--native-ops", action="store_true", help="faster, but only `tfcrpn serve` can run it")


def run(args: argparse.Namespace) -> None:
    detectors = [
        load_local_detector(args, each) for each in PRECISIONS if args.precision in (None, each)
    ]
    from tfcrpn.serving.export import export

    print(export(detectors, args.out, native_ops=args.native_ops))
