"""Find the text in pictures."""

import argparse
import sys
import warnings
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tfcrpn.cli.options import add_model_options, load_detector, share
from tfcrpn.errors import InputError, UsageError

if TYPE_CHECKING:
    from tfcrpn.cli.detect.outputs import Output

DATA_SETS = ("paddleocr", "labelme")
TEXT_FORMATS = ("text", "pdf")
PICTURE_OPTIONS = ("draw", "crops", "stages")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="pictures, PDFs, or folders of them")
    add("--model", metavar="words|lines|DIR", help="default: words")
    add_model_options(parser)
    add("--server", metavar="HOST:PORT", help="send the pictures to a server's gRPC port")
    add("--text", action="store_true", help="also read each line and word")
    add("--direction", choices=["auto", "ltr", "rtl"], default="auto", help="of reading a line")
    formats = ["json", "icdar", *TEXT_FORMATS, *DATA_SETS]
    add("--format", choices=formats, default="json", help="default: json")
    add("--out", type=Path, metavar="DIR", help="write files here, or ICDAR's to a .zip")
    add("--draw", action="store_true", help="also write each picture with its boxes")
    add("--crops", action="store_true", help="also write each word, upright")
    add("--margin", type=share, help="round each crop, as a share of its height (default: 0)")
    add("--redact", action="store_true", help="write only each file with its text blacked out")
    add("--stages", action="store_true", help="also draw the corners, proposals and boxes")


def run(args: argparse.Namespace) -> int:
    _check_usage(args)
    args.text = args.text or args.format in TEXT_FORMATS

    from tfcrpn.cli.detect.batch import detect_all
    from tfcrpn.cli.detect.inputs import list_inputs

    # Pillow's remarks on damaged metadata name no file, and a failure gets its own line.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    output = _output(args)
    inputs = list_inputs(args.paths, output.rename)
    if not inputs:
        raise InputError(f"no pictures in {', '.join(map(str, args.paths))}")
    output.prepare(inputs)

    with closing(detect_all(load_detector(args), inputs, output)) as outcomes:
        shows_bar = sys.stderr.isatty() and (args.out or not sys.stdout.isatty())
        return _report(outcomes, len(inputs) if shows_bar else None)


def _report(outcomes: Iterable[InputError | None], total: int | None) -> int:
    """Prints each failure, above a progress bar if there is a total. Returns the exit status."""
    status = 0
    say: Any = print
    if total:
        from tqdm import tqdm  # slow to import

        outcomes, say = tqdm(outcomes, total=total, unit="picture", leave=False), tqdm.write
    for error in filter(None, outcomes):
        say(f"tfcrpn: {error}", file=sys.stderr)
        status = 1
    return status


def _check_usage(args: argparse.Namespace) -> None:
    picture_option = next((f"--{name}" for name in PICTURE_OPTIONS if getattr(args, name)), None)
    format_option = f"--format {args.format}" if args.format != "json" else None
    if args.redact and (other := picture_option or format_option or (args.text and "--text")):
        raise UsageError(f"--redact writes only what can be shared, so run {other} apart")
    if (option := picture_option or (args.redact and "--redact")) and (
        not args.out or _is_zip(args.out)
    ):
        raise UsageError(f"{option} needs --out with a folder")
    if args.format in (*DATA_SETS, "pdf"):
        if not args.out:
            raise UsageError(f"{format_option} needs --out")
        if picture_option:
            raise UsageError(f"{picture_option} does not go with {format_option}; run it apart")
    if args.text and args.format in (*DATA_SETS, "icdar"):
        raise UsageError(f"--text does not go with {format_option}")
    if args.out and args.out.suffix.lower() == ".pdf" and not args.out.is_dir():
        raise UsageError("--out takes a folder, which gets a PDF for each input")
    if args.out and _is_zip(args.out) and args.format != "icdar":
        raise UsageError("--out takes a zip only with --format icdar")
    if args.margin is not None and not args.crops:
        raise UsageError("--margin goes with --crops")
    if args.stages and args.server:
        raise UsageError("--stages needs a local model, as a server returns only the boxes")


def _is_zip(out: Path) -> bool:
    return out.suffix.lower() == ".zip" and not out.is_dir()


def _output(args: argparse.Namespace) -> "Output[Any]":
    if args.redact or args.format == "pdf":
        from tfcrpn.cli.detect.documents import Redacted, Searchable

        return Redacted(args.out) if args.redact else Searchable(args.out)
    if args.format in DATA_SETS:
        from tfcrpn.cli.detect.data_set import DataSet

        return DataSet(args.out, args.format)
    from tfcrpn.cli.detect.outputs import Folder, Printed, Submission

    if not args.out:
        return Printed(args.format)
    if _is_zip(args.out):
        return Submission(args.out)
    wanted = {name: getattr(args, name) for name in PICTURE_OPTIONS}
    return Folder(args.out, args.format, **wanted, margin=args.margin or 0)
