"""Exporting a detector as a SavedModel, serving it as TF Serving does, and calling either."""

from typing import NamedTuple


class Signatures(NamedTuple):
    """An export does each of its tasks under two names, for two kinds of `images`."""

    files: str
    pixels: str


DETECT = Signatures("serving_default", "pixels")
THRESHOLD = Signatures("threshold", "pixels_threshold")  # REST allows no optional input
REGIONS = Signatures("regions", "pixels_regions")

MODEL_NAME = "tfcrpn"
MAX_PIXELS = 210_000_000  # the largest phone photos are 16,384 by 12,288
WARM_UP_FILE = "assets.extra/tf_serving_warmup_requests"
