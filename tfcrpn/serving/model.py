"""One version of an export, loaded and run the way TF Serving does: in a session."""

import math
import re
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf
from grpc import StatusCode
from tensorflow.core.framework.tensor_pb2 import TensorProto
from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from tfcrpn.images import MAX_PIXELS
from tfcrpn.serving import FILES_SIGNATURE, WARM_UP_FILE
from tfcrpn.serving.errors import RequestError, invalid

Arrays = dict[str, np.ndarray]

LARGEST_BATCH = 1000  # TF Serving's max_batch_size
CODES = {code.value[0]: code for code in StatusCode}


class Model:
    def __init__(self, folder: Path, version: int) -> None:
        self.version = version
        config = tf.compat.v1.ConfigProto(
            intra_op_parallelism_threads=tf.config.threading.get_intra_op_parallelism_threads(),
            inter_op_parallelism_threads=tf.config.threading.get_inter_op_parallelism_threads(),
        )
        self._session = session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
        weakref.finalize(self, session.close)  # once its last request has let go of it
        graph = tf.compat.v1.saved_model.load(session, ["serve"], str(folder))
        self.signatures: Mapping[str, SignatureDef] = {
            name: SignatureDef.FromString(signature.SerializeToString())  # frees the rest
            for name, signature in graph.signature_def.items()
        }
        if (folder / WARM_UP_FILE).exists():
            for record in tf.data.TFRecordDataset(str(folder / WARM_UP_FILE)).as_numpy_iterator():
                self.predict(PredictionLog.FromString(record).predict_log.request)

    def predict(self, request: PredictRequest, seconds: float | None = None) -> Arrays:
        name = request.model_spec.signature_name or FILES_SIGNATURE
        if name not in self.signatures:
            raise RequestError(StatusCode.FAILED_PRECONDITION, f"there is no signature {name!r}")
        signature = self.signatures[name]
        if set(request.inputs) != set(signature.inputs):
            raise invalid(
                f"expected inputs {sorted(signature.inputs)}, got {sorted(request.inputs)}"
            )
        wanted = list(request.output_filter or signature.outputs)
        if len(set(wanted) & set(signature.outputs)) < len(wanted):
            raise invalid(f"output_filter may name each of {sorted(signature.outputs)} once")
        inputs = {
            key: _array(key, tensor, signature.inputs[key].dtype)
            for key, tensor in request.inputs.items()
        }
        outputs = self.run(signature, inputs, seconds)
        return {key: outputs[key] for key in wanted}

    def run(self, signature: SignatureDef, inputs: Arrays, seconds: float | None) -> Arrays:
        """Gives up after `seconds`. Fetches every output, since each choice is optimised anew."""
        for key, array in inputs.items():
            shape = tf.TensorShape(signature.inputs[key].tensor_shape)
            if not shape.is_compatible_with(array.shape):
                raise invalid(f"{key}: expected the shape {shape}, got {array.shape}")
            _check_size(key, array.shape)
        milliseconds = 0 if seconds is None else min(max(round(1000 * seconds), 1), 2**31 - 1)
        try:
            return self._session.run(
                {key: output.name for key, output in signature.outputs.items()},
                {signature.inputs[key].name: array for key, array in inputs.items()},
                tf.compat.v1.RunOptions(timeout_in_ms=milliseconds),
            )
        except tf.errors.OpError as error:
            raise RequestError(CODES[error.error_code], cause_of(error)) from None


def cause_of(error: BaseException) -> str:
    """TensorFlow's message without the nodes and the Python stack that it adds."""
    while isinstance(error.__context__, tf.errors.OpError):
        error = error.__context__
    message = getattr(error, "message", None) or str(error)
    message = re.sub(r"\{\{.*?\}\}|\d+ root error\(s\) found\.\s*\(0\) \w+:", "", message)
    return re.sub(r"^assertion failed: \[(.*)\]$", r"\1", message.strip().partition("\n")[0])


def _array(key: str, tensor: TensorProto, dtype: int) -> np.ndarray:
    if tensor.dtype != dtype:
        raise invalid(f"{key}: expected the dtype {tf.as_dtype(dtype).name}")
    shape = [dim.size for dim in tensor.tensor_shape.dim]
    _check_size(key, shape)  # first, because a short list of values is repeated to fill the shape
    if dtype == tf.string.as_datatype_enum and len(shape) != 1:
        raise invalid(f"{key}: expected a list of files, got the shape {tuple(shape)}")
    del tensor.string_val[math.prod(shape) :], tensor.int_val[math.prod(shape) :]
    try:
        return tf.make_ndarray(tensor)
    except (ValueError, OverflowError) as error:
        raise invalid(f"{key}: the values do not fit the shape and dtype ({error})") from None


def _check_size(key: str, shape: Sequence[int]) -> None:
    if (
        min(shape, default=0) < 0
        or math.prod(shape[:1]) > LARGEST_BATCH
        or math.prod(shape) > 3 * MAX_PIXELS
    ):
        raise invalid(
            f"{key}: has the shape {tuple(shape)}, and a request's limit is {LARGEST_BATCH} "
            f"pictures and {MAX_PIXELS / 1e6:.0f} megapixels"
        )
