"""The option of every command that reads labels."""

import argparse

from tfcrpn.data.choices import CHOICES


def add_read_as(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--read-as",
        action="append",
        default=[],
        choices=CHOICES,
        metavar="HOW",
        help=f"settle what the label files leave open; may be repeated: {', '.join(CHOICES)}",
    )
