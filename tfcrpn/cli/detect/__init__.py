"""Find the text in pictures."""

import argparse
import sys
import warnings
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from tfcrpn.cli.options import add_model_options, load_detector, share
from tfcrpn.errors import InputError, UsageError

if TYPE_CHECKING:
    from tfcrpn.cli.detect.outputs import Output

DATA_SETS = ("paddleocr", "labelme")
PICTURE_OPTIONS = ("draw", "crops", "redact", "stages")
REDACTION_THRESHOLD = 0.2  # a word left showing costs more than a needless black patch


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="pictures, PDFs, or folders of them")
    add("--model", metavar="words|lines|DIR", help="default: words")
    add_model_options(parser)
    add("--server", metavar="HOST:PORT", help="send the pictures to a server's gRPC port")
    add("--format", choices=["json", "icdar", *DATA_SETS], default="json", help="default: json")
    add("--out", type=Path, metavar="DIR", help="write files here, or ICDAR's to a .zip")
    add("--draw", action="store_true", help="also write each picture with its boxes")
    add("--crops", action="store_true", help="also write each word, upright")
    add("--margin", type=share, help="round each crop, as a share of its height (default: 0)")
    add("--redact", action="store_true", help="also write each picture with its text blacked out")
    add("--stages", action="store_true", help="also draw the corners, proposals and boxes")


def run(args: argparse.Namespace) -> int:
    _check_usage(args)
    if args.redact and not args.server:
        _cover_doubtful_words(args)

    from tqdm import tqdm

    from tfcrpn.cli.detect.batch import detect_all
    from tfcrpn.cli.detect.inputs import list_inputs

    # Pillow's remarks on damaged metadata name no file, and a failure gets its own line.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    output = _output(args)
    inputs = list_inputs(args.paths, output.rename)
    if not inputs:
        raise InputError(f"no pictures in {', '.join(map(str, args.paths))}")
    output.prepare(inputs)

    status = 0
    hidden = not sys.stderr.isatty() or (sys.stdout.isatty() and not args.out)
    with closing(detect_all(load_detector(args), inputs, output)) as outcomes:
        for error in tqdm(outcomes, total=len(inputs), unit="picture", leave=False, disable=hidden):
            if error:
                tqdm.write(f"tfcrpn: {error}", sys.stderr)
                status = 1
    return status


def _cover_doubtful_words(args: argparse.Namespace) -> None:
    from tfcrpn.model.storage import load_model

    if args.threshold is None:
        args.threshold = REDACTION_THRESHOLD
    if args.proposals is None:
        modes = load_model(args.model or "words").description.architecture.modes
        args.proposals = "fused" if "fused" in modes else None


def _check_usage(args: argparse.Namespace) -> None:
    picture_option = next((f"--{name}" for name in PICTURE_OPTIONS if getattr(args, name)), None)
    if picture_option and (not args.out or _is_zip(args.out)):
        raise UsageError(f"{picture_option} needs --out with a folder")
    if args.format in DATA_SETS and not args.out:
        raise UsageError(f"--format {args.format} needs --out")
    if args.format in DATA_SETS and picture_option:
        raise UsageError(f"{picture_option} would mix its pictures into the data set; run it apart")
    if args.out and _is_zip(args.out) and args.format != "icdar":
        raise UsageError("--out takes a zip only with --format icdar")
    if args.margin is not None and not args.crops:
        raise UsageError("--margin goes with --crops")
    if args.stages and args.server:
        raise UsageError("--stages needs a local model, as a server returns only the boxes")


def _is_zip(out: Path) -> bool:
    return out.suffix.lower() == ".zip" and not out.is_dir()


def _output(args: argparse.Namespace) -> "Output":
    from tfcrpn.cli.detect.outputs import DataSet, Folder, Printed, Submission

    if not args.out:
        return Printed(args.format)
    if args.format in DATA_SETS:
        return DataSet(args.out, args.format)
    if _is_zip(args.out):
        return Submission(args.out)
    wanted = {name: getattr(args, name) for name in PICTURE_OPTIONS}
    return Folder(args.out, args.format, **wanted, margin=args.margin or 0)
