"""Train a model, or resume its training."""

import argparse
import os
from pathlib import Path

from tfcrpn._concurrency import usable_cores
from tfcrpn.cli.options import positive, start_keras
from tfcrpn.cli.read_as import add_read_as


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--data",
        nargs="+",
        action="extend",
        required=True,
        metavar="PATH",
        help="data sets, lines:PATH for one that is labelled by lines, "
        "or synth:words or synth:lines for synthetic text made on the spot",
    )
    add(
        "--mix",
        nargs="+",
        type=positive(float),
        metavar="WEIGHT",
        help="how often each --data source is drawn (default: by size)",
    )
    add_read_as(parser)
    add("--out", type=Path, required=True, metavar="DIR", help="the run's folder")
    add("--recipe", default="words", metavar="NAME|FILE", help="default: words")
    add("--init", metavar="words|lines|DIR", help="fine-tune this model")
    add(
        "--replay",
        type=float,
        metavar="SHARE",
        help="of examples that are built-in synthetic pictures, so that the model forgets less "
        "(default: 0.3 when fine-tuning a shipped model; 0 turns it off)",
    )
    add("--backbone", choices=["vgg16", "resnet50", "small"])
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--steps", type=positive(int), metavar="N")
    budget.add_argument(
        "--minutes", type=positive(float), metavar="N", help="not counting validation"
    )
    add("--batch", type=positive(int), metavar="N", help="pictures a step, over all devices")
    add("--seed", type=int, default=0)
    add("--strategy", choices=["auto", "mirrored", "multi-worker"], default="auto")
    add(
        "--workers",
        type=positive(int),
        default=max(usable_cores() - 2, 1),
        metavar="N",
        help="processes that prepare batches",
    )
    add("--checkpoint-seconds", type=float, default=60, metavar="N", help="default: 60")


def run(args: argparse.Namespace) -> None:
    from tfcrpn.training.plan import Request
    from tfcrpn.training.resuming import open_run

    opened = open_run(Request(*(getattr(args, name) for name in Request._fields)), args.out)
    if opened.plan.recipe.schedule.batch == 1:
        os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"  # it can be 200 times as slow on one picture
    start_keras()
    from tfcrpn.training.devices import choose_devices
    from tfcrpn.training.loop import train

    pace = {"workers": args.workers, "checkpoint_seconds": args.checkpoint_seconds}
    train(opened, args.out, choose_devices(args.strategy), **pace)
