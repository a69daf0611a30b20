"""Predict on a batch, one picture at a time, as if the graph had run on all of them."""

import functools

import numpy as np
import tensorflow as tf
from grpc import StatusCode

from tfcrpn.engines import Arrays
from tfcrpn.serving.decoders import stored_size
from tfcrpn.serving.errors import RequestError, invalid
from tfcrpn.serving.model import Model, cause_of
from tfcrpn.serving.scheduler import Job, check_count

MOST_BOXES = 2_000_000  # in a reply, padding included

# The graph's own reading of a header, so that no file can seem smaller than it will be.
_stored_size = tf.function(stored_size, [tf.TensorSpec([], tf.string)], autograph=False)


async def predict(job: Job, model: Model, signature: str, inputs: Arrays) -> Arrays:
    model.check(signature, inputs)
    images = inputs["images"]
    check_count(len(images))
    sizes = await job.scheduler.parse(lambda: [job.allow(*_size(each)) for each in images])

    def run(rows: slice) -> Arrays:
        some = {key: array[rows] for key, array in inputs.items()}
        return model.run(signature, some, job.seconds_left())

    replies = []
    for row, pixels in enumerate(sizes or [0]):  # an empty batch gives empty outputs
        replies.append(await job.run(functools.partial(run, slice(row, row + 1)), pixels))
        boxes = max(array.shape[1] for array in replies[-1].values() if array.ndim > 1)
        if len(images) * boxes > MOST_BOXES:
            message = f"padding would take the reply over {MOST_BOXES:,} boxes; send fewer pictures"
            raise RequestError(StatusCode.RESOURCE_EXHAUSTED, message)
    return {key: _joined([reply[key] for reply in replies]) for key in replies[0]}


def _size(image: bytes | np.ndarray) -> tuple[int, int]:
    """(width, height)."""
    try:
        size = _stored_size(tf.constant(image)) if isinstance(image, bytes) else image.shape
    except tf.errors.InvalidArgumentError as error:
        raise invalid(cause_of(error)) from None
    return int(size[1]), int(size[0])


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    """Concatenates arrays, each padded with zeros to the size of the largest."""
    shape = np.array([array.shape for array in arrays], int).max(axis=0)
    return np.concatenate([np.pad(a, [(0, lack) for lack in shape - a.shape]) for a in arrays])
