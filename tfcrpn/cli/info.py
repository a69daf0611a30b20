"""Show versions, devices, the shipped models and the state of the native ops."""

import argparse

from tfcrpn.cli.options import start_keras


def configure(parser: argparse.ArgumentParser) -> None:
    """It takes no options."""


def run(args: argparse.Namespace) -> None:
    start_keras()
    import platform
    import sys
    from importlib.metadata import version

    import keras

    from tfcrpn.model import storage
    from tfcrpn.ops import native

    backend, obstacle = keras.backend.backend(), native.obstacle()
    print(f"tfcrpn: {version('tfcrpn')}")
    print(f"python: {platform.python_version()}")
    print(f"keras: {keras.__version__} on {backend} {sys.modules[backend].__version__}")
    print(f"devices: {', '.join(keras.distribution.list_devices())}")
    print(f"native ops: {f'not in use, because {obstacle}' if obstacle else 'in use'}")
    if not obstacle:
        print(f"CUDA kernels: {native.cuda_state()}")
    for name in storage.SHIPPED:
        file = storage.locate(name)
        print(f"model {name}: {file.stat().st_size / 1e6:.1f} MB, {file}")
