"""Write a model as the next version of a SavedModel, for TF Serving or `tfcrpn serve`."""

import argparse
from pathlib import Path

from tfcrpn.cli.options import add_model_options, load_local_detector, pixel_limit, start_keras
from tfcrpn.serving import MAX_PIXELS


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", metavar="words|lines|DIR", help="default: words")
    add_model_options(parser)
    add("--out", type=Path, required=True, metavar="BASE", help="the folder of numbered versions")
    add("--native-ops", action="store_true", help="faster, but only `tfcrpn serve` can run it")
    add(
        "--max-pixels",
        type=pixel_limit,
        default=MAX_PIXELS,
        metavar="N",
        help="the largest picture that the export takes (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> None:
    start_keras()
    detector = load_local_detector(args)
    from tfcrpn.serving.export import export

    print(export(detector, args.out, native_ops=args.native_ops, max_pixels=args.max_pixels))
