"""TF Serving's gRPC API."""

import functools
import math
from collections.abc import Awaitable, Callable
from typing import Any

import numpy as np
import tensorflow as tf
from grpc.aio import Server, ServicerContext
from tensorflow.core.framework.tensor_pb2 import TensorProto
from tensorflow_serving.apis import model_service_pb2_grpc as models
from tensorflow_serving.apis import prediction_service_pb2_grpc as predictions
from tensorflow_serving.apis.get_model_metadata_pb2 import (
    GetModelMetadataRequest,
    GetModelMetadataResponse,
)
from tensorflow_serving.apis.get_model_status_pb2 import (
    GetModelStatusRequest,
    GetModelStatusResponse,
)
from tensorflow_serving.apis.predict_pb2 import PredictRequest, PredictResponse

from tfcrpn.serving import DETECT, batches, metrics
from tfcrpn.serving.errors import RequestError, invalid, logged
from tfcrpn.serving.scheduler import check_count
from tfcrpn.serving.service import Service

Method = Callable[[Any, Any, ServicerContext], Awaitable[Any]]


def _reports_errors(method: Method) -> Method:
    @functools.wraps(method)
    async def call(self: Any, request: Any, context: ServicerContext) -> Any:
        try:
            with logged(method.__name__):
                return await method(self, request, context)
        except RequestError as error:
            context.set_code(error.code)
            context.set_details(str(error))

    return call


class GrpcApi(predictions.PredictionServiceServicer, models.ModelServiceServicer):
    def __init__(self, service: Service) -> None:
        self._service = service

    def add_to(self, server: Server) -> None:
        predictions.add_PredictionServiceServicer_to_server(self, server)
        models.add_ModelServiceServicer_to_server(self, server)

    @_reports_errors
    async def Predict(self, request: PredictRequest, context: ServicerContext) -> PredictResponse:
        service, name = self._service, request.model_spec.signature_name or DETECT.files
        with metrics.counted(service.name):
            model = service.model(request.model_spec)
            signature = model.signature(name)
            if set(request.inputs) != set(signature.inputs):
                expected = sorted(signature.inputs)
                raise invalid(f"expected inputs {expected}, got {sorted(request.inputs)}")
            wanted = list(request.output_filter or signature.outputs)
            if len(set(wanted) & set(signature.outputs)) < len(wanted):
                raise invalid(f"output_filter may name each of {sorted(signature.outputs)} once")

            async with service.job(context.time_remaining(), "Predict", "GRPC") as job:
                job.hold(max(request.ByteSize(), sum(map(_filled_bytes, request.inputs.values()))))
                inputs = {
                    key: _array(key, tensor, signature.inputs[key].dtype)
                    for key, tensor in request.inputs.items()
                }
                outputs = await batches.predict(job, model, name, inputs)
            version = {"value": model.version}
            return PredictResponse(
                model_spec={"name": service.name, "version": version, "signature_name": name},
                outputs={key: _typed_tensor(outputs[key]) for key in wanted},
            )

    @_reports_errors
    async def GetModelMetadata(
        self, request: GetModelMetadataRequest, context: ServicerContext
    ) -> GetModelMetadataResponse:
        if set(request.metadata_field) != {"signature_def"}:
            raise invalid("metadata_field must be signature_def")
        return self._service.metadata(request.model_spec)

    @_reports_errors
    async def GetModelStatus(
        self, request: GetModelStatusRequest, context: ServicerContext
    ) -> GetModelStatusResponse:
        return self._service.status(request.model_spec)


def _shape(tensor: TensorProto) -> list[int]:
    shape = [dim.size for dim in tensor.tensor_shape.dim]
    if min(shape, default=0) < 0 or len(shape) > 4:
        raise invalid(f"no input has the shape {tuple(shape)}")
    check_count(math.prod(shape[:1]))
    return shape


def _filled_bytes(tensor: TensorProto) -> int:
    """The size of a tensor once its last value has been repeated to fill its shape."""
    count, lengths = math.prod(_shape(tensor)), list(map(len, tensor.string_val))
    return sum(lengths) + (count - len(lengths)) * lengths[-1] if lengths else count


def _array(key: str, tensor: TensorProto, dtype: int) -> np.ndarray:
    if tensor.dtype != dtype:
        raise invalid(f"{key}: expected the dtype {tf.as_dtype(dtype).name}")
    shape = _shape(tensor)
    if dtype != tf.uint8.as_datatype_enum and len(shape) != 1:
        raise invalid(f"{key}: expected a list, got the shape {tuple(shape)}")
    for values in (tensor.string_val, tensor.int_val, tensor.float_val):
        del values[math.prod(shape) :]
    try:
        return tf.make_ndarray(tensor)
    except (ValueError, OverflowError) as error:
        raise invalid(f"{key}: the values do not fit the shape and dtype ({error})") from None


def _typed_tensor(array: np.ndarray) -> TensorProto:
    """Clients of TF Serving expect these fields, where `tf.make_tensor_proto` packs bytes."""
    tensor = TensorProto(
        dtype=tf.as_dtype(array.dtype).as_datatype_enum,
        tensor_shape={"dim": [{"size": size} for size in array.shape]},
    )
    values = tensor.float_val if array.dtype == np.float32 else tensor.int_val
    for row in array:
        values.extend(row.ravel().tolist())
    return tensor
