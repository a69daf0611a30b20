"""Detects text at any angle in photos, scans and screenshots."""

import os
from typing import TYPE_CHECKING, Any

from tfcrpn.errors import InputError, needing_full_install

if TYPE_CHECKING:
    from tfcrpn.detections import Detections
    from tfcrpn.detector import Detector
    from tfcrpn.images import pages
    from tfcrpn.serving.client import Client

__all__ = ["Client", "Detections", "Detector", "InputError", "pages"]

# TensorFlow reads this when it is imported. It leaves oneDNN off on many CPUs where it is faster.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `tfcrpn --help` is instant and each needs only its own.
    if name == "Detector":
        from tfcrpn.detector import Detector

        return Detector
    if name == "Detections":
        from tfcrpn.detections import Detections

        return Detections
    if name == "pages":
        from tfcrpn.images import pages

        return pages
    if name == "Client":
        with needing_full_install():
            from tfcrpn.serving.client import Client

        return Client
    raise AttributeError(f"module 'tfcrpn' has no attribute {name!r}")
