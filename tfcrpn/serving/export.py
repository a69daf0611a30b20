"""Writes a detector as a SavedModel that holds everything from a file's bytes to its quads."""

import contextlib
import errno
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from tfcrpn.detector import Detector
from tfcrpn.errors import InputError
from tfcrpn.inference.boxes import Text
from tfcrpn.ops import native
from tfcrpn.ops.runtime import compile_for_any_size
from tfcrpn.serving import DETECT, MAX_PIXELS, WARM_UP_FILE
from tfcrpn.serving.signatures import make_signatures
from tfcrpn.serving.versions import list_versions


def export(
    detector: Detector, base: Path, *, native_ops: bool = False, max_pixels: int = MAX_PIXELS
) -> Path:
    """Writes the next version under `base`, which appears whole or not at all, and returns it."""
    if native_ops and native.obstacle():
        raise InputError(f"the native ops cannot be exported, because {native.obstacle()}")
    base.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=base) as scratch:
        folder = Path(scratch, "model")  # unlike `scratch`, readable by a server's user
        with contextlib.nullcontext() if native_ops else native.turned_off():
            _save(detector, folder, max_pixels)
        _write_warm_up(folder / WARM_UP_FILE)
        return _publish(folder, base)


def _save(detector: Detector, folder: Path, max_pixels: int) -> None:
    module = tf.Module()
    options = "float32", "float32", "bool", "bool"
    find: Any = compile_for_any_size(detector.keras_engine.find, *options)
    traced = find.get_concrete_function()  # saving would trace `find` itself a second time
    # The weights that are not traced as constants. Keras hides them from `tf.saved_model`.
    handles = set(map(id, traced.captured_inputs))
    module.weights = [variable for variable in traced.variables if id(variable.handle) in handles]

    def find_text(pixels: tf.Tensor, threshold: tf.Tensor | float, redact: bool) -> Text:
        return traced(pixels, threshold, detector.scale, redact, detector.upright)

    signatures = make_signatures(find_text, detector.threshold, max_pixels)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, str(folder), signatures, options)


def _write_warm_up(path: Path) -> None:
    """A signature's first request pays for optimising its own copy of the graph.

    That copy stays in memory, so only the usual two are warmed up.
    """
    sign = np.full((96, 256, 3), 255, np.uint8)
    cv2.putText(sign, "Warm up", (16, 60), cv2.FONT_HERSHEY_SIMPLEX, 1.5, (0, 0, 0), 3)
    file = cv2.imencode(".jpg", sign)[1].tobytes()
    path.parent.mkdir()
    with tf.io.TFRecordWriter(str(path)) as writer:
        for name, images in ((DETECT.files, [file]), (DETECT.pixels, sign[None])):
            log = PredictionLog()
            request = log.predict_log.request
            request.model_spec.signature_name = name
            request.inputs["images"].CopyFrom(tf.make_tensor_proto(images))
            writer.write(log.SerializeToString())


def _publish(folder: Path, base: Path) -> Path:
    while True:
        try:
            return folder.rename(base / str(max(list_versions(base), default=0) + 1))
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):  # another export came first
                raise
