"""Find the text in pictures."""

import argparse
import sys
from pathlib import Path

from tfcrpn.cli.options import add_model_options, load_detector
from tfcrpn.errors import InputError, UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="pictures, or folders of them")
    add("--model", default="words", metavar="words|lines|DIR", help="default: words")
    add_model_options(parser)
    add("--server", metavar="HOST:PORT", help="send the pictures to a server's gRPC port")
    add("--format", choices=["json", "icdar"], default="json", help="default: json")
    add("--out", type=Path, metavar="DIR", help="write a file for each picture instead of printing")
    add("--draw", action="store_true", help="also write each picture with its boxes")
    add("--crops", action="store_true", help="also write each word, upright")


def run(args: argparse.Namespace) -> int:
    if not args.out and (args.draw or args.crops):
        raise UsageError("--draw and --crops need --out")

    from tqdm import tqdm

    from tfcrpn.outputs import OutputFolder, json_line, list_inputs

    inputs = list_inputs(args.paths)
    if not inputs:
        raise InputError(f"no pictures in {', '.join(map(str, args.paths))}")
    if args.format == "icdar" and not args.out and len(inputs) > 1:
        raise UsageError("--format icdar needs --out for several pictures, as rows name none")
    folder = args.out and OutputFolder(args.out, args.format, args.draw, args.crops)
    if folder:
        folder.check_apart_from(inputs)

    results = load_detector(args).map((item.path for item in inputs), errors="return")
    progress = tqdm(inputs, unit="picture", leave=False, disable=None if folder else True)
    status = 0
    for item, found in zip(progress, results, strict=True):
        if isinstance(found, InputError):
            progress.write(f"tfcrpn: {found}", sys.stderr)
            status = 1
        elif folder:
            folder.write(item, found)
        else:
            text = found.to_icdar() if args.format == "icdar" else json_line(item.path, found)
            print(text, end="", flush=True)
    return status
