"""One version of an export, loaded and run the way TF Serving does: in a session."""

import re
import weakref
from collections.abc import Mapping
from pathlib import Path

import tensorflow as tf
from grpc import StatusCode
from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from tfcrpn.engines import Arrays
from tfcrpn.serving import DETECT, WARM_UP_FILE
from tfcrpn.serving.errors import RequestError, invalid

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

    def signature(self, name: str) -> SignatureDef:
        if name not in self.signatures or "images" not in self.signatures[name].inputs:
            raise RequestError(StatusCode.FAILED_PRECONDITION, f"there is no signature {name!r}")
        return self.signatures[name]

    def predict(self, request: PredictRequest) -> Arrays:
        """Runs a request that can be trusted, with no limits."""
        inputs = {key: tf.make_ndarray(tensor) for key, tensor in request.inputs.items()}
        return self.run(request.model_spec.signature_name or DETECT.files, inputs, None)

    def check(self, name: str, inputs: Arrays) -> None:
        for key, expected in self.signature(name).inputs.items():
            shape, array = tf.TensorShape(expected.tensor_shape), inputs[key]
            if not shape.is_compatible_with(array.shape):
                raise invalid(f"{key}: expected the shape {shape}, got {array.shape}")
        if len(set(map(len, inputs.values()))) > 1:
            raise invalid(f"each of {sorted(inputs)} must have one row for each picture")

    def run(self, name: str, inputs: Arrays, seconds: float | None) -> Arrays:
        """Gives up after `seconds`. Fetches every output, since each choice is optimised anew."""
        signature = self.signature(name)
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
    message = re.sub(r"(?s)^Graph execution error:.*\n\n", "", message)
    message = re.sub(r"\{\{.*?\}\}|\d+ root error\(s\) found\.\s*\(0\) \w+:", "", message)
    return re.sub(r"^assertion failed: \[(.*)\]$", r"\1", message.strip().partition("\n")[0])
