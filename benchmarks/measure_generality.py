"""Measures a model on the pages from render_pages.py, and on validation photos."""

import argparse
from pathlib import Path

from generality.sections import Bench, print_sections

from tfcrpn.cli.options import add_model_options, positive, share

SECTIONS = ("recall", "direction", "text_free", "resolution", "peer", "proposals", "reading")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("pages", type=Path, help="the folder that render_pages.py wrote")
    add("--sections", nargs="+", choices=SECTIONS, default=SECTIONS, help="default: all")
    add("--data", type=Path, nargs="+", default=[], help="data sets; only validation is used")
    add("--limit", type=positive(int), help="the most photos to take from each data set")
    add("--unit", choices=("words", "lines"), default="words", help="what one label holds")
    add("--margin", type=share, default=0.0, help="of the crops that Tesseract reads")
    add("--draw", type=Path, metavar="DIR", help=Bench.draw_failures.__doc__)
    add("--model", default="words")
    add_model_options(parser)
    args = parser.parse_args()

    bench = Bench(args)
    print_sections(bench, args.sections)
    if args.draw:
        bench.draw_failures()


if __name__ == "__main__":
    main()
