"""Report a data set's counts, text sizes and problems."""

import argparse
from pathlib import Path

from tfcrpn.cli.read_as import add_read_as
from tfcrpn.errors import UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH", help="a folder, zip or label file")
    parser.add_argument(
        "--draw", type=Path, metavar="DIR", help="draw the labels into a new folder"
    )
    parser.add_argument("--limit", type=int, metavar="N", help="open and draw only N pictures")
    add_read_as(parser)


def run(args: argparse.Namespace) -> int:
    if args.limit is not None and args.limit < 1:
        raise UsageError("--limit must be at least 1")

    from tfcrpn.data.checking import check
    from tfcrpn.data.files import new_folder
    from tfcrpn.data.formats import read_dataset

    samples = read_dataset(args.path, args.read_as)
    if args.draw:
        new_folder(args.draw)
    findings = check(samples, args.limit, args.draw)
    print(findings)
    return 1 if findings.errors else 0
