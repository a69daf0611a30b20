"""Exporting a detector as a SavedModel, serving it as TF Serving does, and calling either."""

MODEL_NAME = "tfcrpn"
FILES_SIGNATURE = "serving_default"
PIXELS_SIGNATURE = "pixels"
WARM_UP_FILE = "assets.extra/tf_serving_warmup_requests"
