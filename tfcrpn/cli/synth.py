"""Make a labelled data set of synthetic text."""

import argparse
from pathlib import Path

from tfcrpn.cli.read_as import add_read_as
from tfcrpn.errors import UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--count", type=int, required=True, metavar="N", help="pictures to make")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    parser.add_argument(
        "--unit", choices=("words", "lines"), default="words", help="what Label.txt holds"
    )
    parser.add_argument(
        "--backgrounds",
        type=Path,
        nargs="+",
        default=[],
        metavar="DATASET",
        help="labelled training photos to write on; their own text is painted out",
    )
    add_read_as(parser)
    parser.add_argument("--seed", type=int, default=0, help="another seed gives other pictures")
    parser.add_argument("--workers", type=int, metavar="N", help="processes (default: one a core)")


def run(args: argparse.Namespace) -> None:
    if args.count < 1 or args.seed < 0 or (args.workers is not None and args.workers < 1):
        raise UsageError("--count and --workers must be at least 1, and --seed at least 0")

    from tfcrpn.data.formats import read_dataset
    from tfcrpn.data.synthetic import SyntheticText, write_dataset

    photos = (photo for path in args.backgrounds for photo in read_dataset(path, args.read_as))
    source = SyntheticText(photos)
    print(write_dataset(source, args.out, args.count, args.seed, args.workers, args.unit))
