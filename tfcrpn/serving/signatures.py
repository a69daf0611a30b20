"""An export's signatures: each searches a batch a picture at a time, and pads the results."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tfcrpn.inference.boxes import Text
from tfcrpn.serving import DETECT, REGIONS, THRESHOLD
from tfcrpn.serving.decoders import within_limit
from tfcrpn.serving.headers import require
from tfcrpn.serving.images import read_image

Tensors = dict[str, tf.Tensor]
FindText = Callable[[tf.Tensor, tf.Tensor | float, bool], Text]  # of pixels, threshold and redact

FILES = tf.TensorSpec([None], tf.string, "images")
PIXELS = tf.TensorSpec([None, None, None, 3], tf.uint8, "images")
THRESHOLDS = tf.TensorSpec([None], tf.float32, "threshold")

_QUADS, _SCORES = tf.TensorSpec([None, 4, 2]), tf.TensorSpec([None])
_COUNT = tf.TensorSpec([], tf.int32)
_TEXT = {
    "quads": _QUADS,
    "scores": _SCORES,
    "line": tf.TensorSpec([None], tf.int32),
    "count": _COUNT,
    "line_quads": _QUADS,
    "line_scores": _SCORES,
    "line_count": _COUNT,
}


def make_signatures(find: FindText, usual_threshold: float, max_pixels: int) -> dict[str, Any]:
    """`find` should call a `tf.function`, which the export then holds once for all of them."""

    @tf.function(input_signature=[tf.TensorSpec([], tf.string)], autograph=False)
    def decoded(file: tf.Tensor) -> tf.Tensor:
        return read_image(file, max_pixels)

    def pixels_of(image: tf.Tensor) -> tf.Tensor:
        if image.dtype == tf.string:
            return decoded(image)
        return within_limit(image, tf.shape(image)[:2], max_pixels)

    def text(image: tf.Tensor, threshold: tf.Tensor | float = usual_threshold) -> Tensors:
        is_share = tf.logical_and(threshold >= 0, threshold <= 1)
        with tf.control_dependencies([require(is_share, "threshold must be between 0 and 1")]):
            found = find(pixels_of(image), threshold, False)
        counts = {"count": tf.size(found.scores), "line_count": tf.size(found.line_scores)}
        order = tf.argsort(-found.scores, stable=True)
        words = {key: tf.gather(getattr(found, key), order) for key in ("quads", "scores", "line")}
        return found._asdict() | words | counts

    def regions(image: tf.Tensor) -> Tensors:
        found = find(pixels_of(image), usual_threshold, True).regions
        return {"regions": found, "count": tf.shape(found)[0]}

    signatures = {}
    for kind, images in enumerate((FILES, PIXELS)):
        signatures[DETECT[kind]] = _batched(text, [images], _TEXT)
        signatures[THRESHOLD[kind]] = _batched(text, [images, THRESHOLDS], _TEXT)
        signatures[REGIONS[kind]] = _batched(
            regions, [images], {"regions": _QUADS, "count": _COUNT}
        )
    return signatures


def _batched(
    search: Callable[..., Tensors], inputs: list[tf.TensorSpec], outputs: dict[str, tf.TensorSpec]
) -> Any:
    """A signature that gives `search` a row of each input. `outputs` describes one picture's."""

    def signature(*batches: tf.Tensor) -> Tensors:
        # TF Serving feeds a tensor of any shape.
        checked = list(map(tf.ensure_shape, batches, [spec.shape for spec in inputs]))
        size = tf.shape(checked[0])[0]

        def step(index: tf.Tensor, lists: dict[str, Any]) -> tuple[tf.Tensor, dict[str, Any]]:
            found = search(*(batch[index] for batch in checked))
            return index + 1, {key: rows.write(index, found[key]) for key, rows in lists.items()}

        lists = {
            key: tf.TensorArray(spec.dtype, size, infer_shape=False, element_shape=spec.shape)
            for key, spec in outputs.items()
        }
        # One picture at a time, so that memory does not grow with the batch.
        _, lists = tf.while_loop(lambda i, _: i < size, step, (0, lists), parallel_iterations=1)
        counts = {key: lists.pop(key).stack() for key in outputs if key.endswith("count")}
        return counts | {
            key: _padded(
                rows.concat(), counts["line_count" if key.startswith("line_") else "count"]
            )
            for key, rows in lists.items()
        }

    return tf.function(signature, inputs, autograph=False, jit_compile=False)


def _padded(rows: tf.Tensor, counts: tf.Tensor) -> tf.Tensor:
    """From all pictures' rows, end to end, to (pictures, most rows, ...)."""
    real = tf.sequence_mask(counts)
    shape = tf.concat([tf.shape(real), tf.shape(rows)[1:]], 0)
    spread = tf.scatter_nd(tf.cast(tf.where(real), tf.int32), rows, shape)
    return tf.ensure_shape(spread, [None, *rows.shape])
