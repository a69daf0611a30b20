"""Writes a detector as a SavedModel that holds everything from a file's bytes to its quads."""

import contextlib
import errno
import tempfile
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from tfcrpn.detector import Detector
from tfcrpn.errors import InputError
from tfcrpn.ops import native
from tfcrpn.ops.runtime import compile_for_any_size
from tfcrpn.ops.tensors import ScoredQuads
from tfcrpn.serving import FILES_SIGNATURE, PIXELS_SIGNATURE, WARM_UP_FILE
from tfcrpn.serving.decoders import within_limit
from tfcrpn.serving.images import read_image
from tfcrpn.serving.versions import list_versions

Search = Callable[[tf.Tensor], ScoredQuads]

INPUTS = {
    FILES_SIGNATURE: tf.TensorSpec([None], tf.string, "images"),
    PIXELS_SIGNATURE: tf.TensorSpec([None, None, None, 3], tf.uint8, "images"),
}


def export(detector: Detector, base: Path, *, native_ops: bool = False) -> Path:
    """Writes the next version under `base`, which appears whole or not at all, and returns it."""
    if native_ops and native.obstacle():
        raise InputError(f"the native ops cannot be exported, because {native.obstacle()}")
    base.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=base) as scratch:
        folder = Path(scratch, "model")  # unlike `scratch`, readable by a server's user
        with contextlib.nullcontext() if native_ops else native.turned_off():
            _save(detector, folder)
        _write_warm_up(folder / WARM_UP_FILE)
        return _publish(folder, base)


def _save(detector: Detector, folder: Path) -> None:
    options = detector.threshold, detector.scale, False
    module = tf.Module()
    find = compile_for_any_size(lambda pixels: detector.keras_engine.find(pixels, *options)[:2])
    # The weights that are not traced as constants. Keras hides them from `tf.saved_model`.
    traced = find.get_concrete_function()
    handles = set(map(id, traced.captured_inputs))
    module.weights = [variable for variable in traced.variables if id(variable.handle) in handles]

    def signature(name: str, read: Callable[[tf.Tensor], tf.Tensor]) -> Callable[..., object]:
        def search(images: tf.Tensor) -> dict[str, tf.Tensor]:
            # TF Serving feeds a tensor of any shape.
            images = tf.ensure_shape(images, INPUTS[name].shape)
            return _search_each(images, lambda image: find(read(image)))

        return tf.function(search, [INPUTS[name]], autograph=False, jit_compile=False)

    signatures = {
        FILES_SIGNATURE: signature(FILES_SIGNATURE, read_image),
        PIXELS_SIGNATURE: signature(PIXELS_SIGNATURE, _checked),
    }
    saving = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, str(folder), signatures, saving)


def _checked(pixels: tf.Tensor) -> tf.Tensor:
    return within_limit(pixels, tf.shape(pixels)[0], tf.shape(pixels)[1])


def _search_each(images: tf.Tensor, search: Search) -> dict[str, tf.Tensor]:
    batch = tf.shape(images)[0]

    def step(index: tf.Tensor, lists: list[tf.TensorArray]) -> tuple[tf.Tensor, list]:
        quads, scores = search(images[index])
        found = quads, scores, tf.shape(scores)
        return index + 1, [rows.write(index, new) for rows, new in zip(lists, found, strict=True)]

    lists = [
        tf.TensorArray(dtype, batch, infer_shape=False, element_shape=shape)
        for dtype, shape in ((tf.float32, [None, 4, 2]), (tf.float32, [None]), (tf.int32, [None]))
    ]
    # One picture at a time, so that memory does not grow with the batch.
    _, lists = tf.while_loop(
        lambda index, _: index < batch, step, (0, lists), parallel_iterations=1
    )
    quads, scores, count = (rows.concat() for rows in lists)

    def padded(rows: tf.Tensor) -> tf.Tensor:
        real = tf.sequence_mask(count)
        shape = tf.concat([tf.shape(real), tf.shape(rows)[1:]], 0)
        spread = tf.scatter_nd(tf.cast(tf.where(real), tf.int32), rows, shape)
        return tf.ensure_shape(spread, [None, *rows.shape])

    return {"quads": padded(quads), "scores": padded(scores), "count": count}


def _write_warm_up(path: Path) -> None:
    """A request for each signature: the first one pays for optimising the graph."""
    sign = np.full((96, 256, 3), 255, np.uint8)
    cv2.putText(sign, "Warm up", (16, 60), cv2.FONT_HERSHEY_SIMPLEX, 1.5, (0, 0, 0), 3)
    file = cv2.imencode(".jpg", sign)[1].tobytes()
    path.parent.mkdir()
    with tf.io.TFRecordWriter(str(path)) as writer:
        for name, images in ((FILES_SIGNATURE, [file]), (PIXELS_SIGNATURE, sign[None])):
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
