"""Write a model as one LiteRT file, or as the next version of a SavedModel for serving."""

import argparse
from pathlib import Path

from tfcrpn.cli.options import MODEL_OPTIONS, add_model_options, load_local_detector, pixel_limit
from tfcrpn.engines.silence import start_keras
from tfcrpn.errors import InputError, UsageError
from tfcrpn.serving import MAX_PIXELS

CALIBRATION_PICTURES = 32


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", metavar="words|lines|DIR", help="default: words")
    add_model_options(parser)
    add(
        "--out",
        type=Path,
        required=True,
        metavar="BASE|FILE.tflite",
        help="the folder of a SavedModel's numbered versions, or a LiteRT file",
    )
    add("--native-ops", action="store_true", help="faster, but only `tfcrpn serve` can run it")
    add(
        "--max-pixels",
        type=pixel_limit,
        metavar="N",
        help=f"the largest picture that a SavedModel takes (default: {MAX_PIXELS})",
    )
    add(
        "--calibration",
        nargs="+",
        type=Path,
        metavar="DIR",
        help="convert to int8 anew, by the pictures in these folders",
    )


def run(args: argparse.Namespace) -> None:
    (_export_litert if args.out.suffix.lower() == ".tflite" else _export_saved_model)(args)


def _export_saved_model(args: argparse.Namespace) -> None:
    if args.calibration:
        raise UsageError("--calibration goes with --out FILE.tflite")
    start_keras()
    detector, max_pixels = load_local_detector(args), args.max_pixels or MAX_PIXELS
    from tfcrpn.serving.export import export

    print(export(detector, args.out, native_ops=args.native_ops, max_pixels=max_pixels))


def _export_litert(args: argparse.Namespace) -> None:
    for option in ("native_ops", "max_pixels", *MODEL_OPTIONS):
        value = getattr(args, option)
        if value is not None and value is not False and value != "float32":
            raise UsageError(
                f"--{option.replace('_', '-')} does not go with a LiteRT file, which has the "
                "model's own proposals, and takes threshold, scale and upright as inputs"
            )
    if args.precision and args.calibration:
        raise UsageError("--calibration is for int8, and does not go with --precision")

    from tfcrpn.engines.litert import LiteRtEngine
    from tfcrpn.images import read_image
    from tfcrpn.model.storage import locate, write_whole

    model = args.model or "words"
    files = [file for folder in args.calibration or () for file in _sample(folder, args)]
    if not (files or args.precision) and (own := LiteRtEngine.beside(locate(model))):
        content = own.content
    else:
        pictures = list(map(read_image, files))
        start_keras()
        from tfcrpn.engines.conversion import convert

        content = convert(model, pictures)
    args.out.parent.mkdir(parents=True, exist_ok=True)
    write_whole(args.out, content)
    print(args.out)


def _sample(folder: Path, args: argparse.Namespace) -> list[Path]:
    """This folder's equal share of the calibration pictures, evenly spaced."""
    from tfcrpn.images import find_images

    if not (files := find_images(folder)):
        raise InputError(f"no pictures in {folder}")
    share = max(CALIBRATION_PICTURES // len(args.calibration), 1)
    return files[:: max(len(files) // share, 1)][:share]
