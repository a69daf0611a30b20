"""Show versions, the engine in use, devices, the shipped model and the state of the native ops."""

import argparse

from tfcrpn.engines.silence import silence, start_keras


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default="words", metavar="words|lines|DIR", help="to report on")


def run(args: argparse.Namespace) -> None:
    import platform
    from importlib.metadata import version

    from tfcrpn._concurrency import usable_cores
    from tfcrpn.detector import Detector
    from tfcrpn.engines.litert import LITERT_FILE, LiteRtEngine
    from tfcrpn.model.storage import locate

    file = locate(args.model)
    print(f"tfcrpn: {version('tfcrpn')}")
    print(f"python: {platform.python_version()}")
    print(f"cores: {usable_cores()}")
    print(f"litert: {version('ai-edge-litert')}")
    _show_keras()
    print(f"model {args.model}: {file.stat().st_size / 1e6:.1f} MB, {file}")
    if not LiteRtEngine.beside(file):
        print(f"{LITERT_FILE}: missing, or not made from these weights")
    print(f"engine: {Detector.load(args.model).engine.name}")


def _show_keras() -> None:
    try:
        start_keras()
    except ModuleNotFoundError:
        print("keras: not installed. Training, serving and GPUs need the full install")
        return
    import sys

    import keras

    from tfcrpn.ops import native

    with silence():
        devices, obstacle = keras.distribution.list_devices(), native.obstacle()
    backend = keras.backend.backend()
    print(f"keras: {keras.__version__} on {backend} {sys.modules[backend].__version__}")
    print(f"devices: {', '.join(devices)}")
    print(f"native ops: {f'not in use, because {obstacle}' if obstacle else 'in use'}")
    if not obstacle:
        print(f"CUDA kernels: {native.cuda_state()}")
