"""Score a model, or any detector's results, against labels."""

import argparse
from pathlib import Path

from tfcrpn.cli.options import add_model_options, load_detector
from tfcrpn.cli.read_as import add_read_as
from tfcrpn.errors import InputError, UsageError

PROTOCOLS = ("icdar15", "icdar13", "deteval", "td500", "coco-text", "coverage", "text")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--truth", type=Path, required=True, metavar="PATH", help="a folder, zip or label file")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "--predictions", type=Path, metavar="PATH", help="ICDAR files, or what `detect` wrote"
    )
    source.add_argument("--model", metavar="NAME", help="words, lines or a folder")
    add("--protocol", choices=PROTOCOLS, default="icdar15", help="default: icdar15")
    add("--split", choices=("all", "validation"), default="all", help="default: all")
    add("--json", action="store_true", help="print the figures as JSON")
    add("--plot", type=Path, metavar="FILE.png", help="draw precision against recall")
    add("--worst", type=Path, metavar="DIR", help="draw the worst pictures into a new folder")
    add_read_as(parser)
    add_model_options(parser)


def run(args: argparse.Namespace) -> None:
    if args.plot and args.plot.suffix.lower() != ".png":
        raise UsageError("--plot takes the name of a .png file")
    args.text = args.protocol == "text"
    if args.text and args.plot:
        raise UsageError("--plot does not go with --protocol text")
    if args.predictions and (args.proposals, args.threshold, args.scale) != (None, None, None):
        raise UsageError("--proposals, --threshold and --scale go with --model")

    from tqdm import tqdm

    from tfcrpn.data.files import new_folder
    from tfcrpn.data.formats import read_dataset
    from tfcrpn.data.samples import split
    from tfcrpn.evaluation.predictions import Prediction, read_predictions
    from tfcrpn.evaluation.report import Report

    samples = read_dataset(args.truth, args.read_as)
    if args.split == "validation":
        _, samples = split(samples)
    if not samples:
        raise InputError(f"{args.truth}: none of its pictures is in the validation split")
    if args.text and not any(any(sample.texts) for sample in samples):
        raise InputError(f"{args.truth}: the text protocol needs labels with transcriptions")
    if args.worst:
        new_folder(args.worst)

    if args.predictions:
        predictions = read_predictions(args.predictions, samples, args.read_as, text=args.text)
    else:
        detector = load_detector(args)
        progress = tqdm(samples, unit="picture", leave=False, disable=None)
        results = detector.map(sample.read() for sample in progress)
        if args.text:
            lines = (found.lines for found in results)
            predictions = [Prediction(x.quads, x.scores, x.texts or ()) for x in lines]
        else:
            predictions = [Prediction(found.quads, found.scores) for found in results]

    report = Report(samples, predictions, args.protocol)
    print(report.to_json() if args.json else report)
    if args.plot:
        report.save_plot(args.plot)
    if args.worst:
        report.save_worst(args.worst)
