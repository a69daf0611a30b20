"""TF Serving's gRPC API."""

import functools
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

from tfcrpn.serving import FILES_SIGNATURE, metrics
from tfcrpn.serving.errors import RequestError, invalid
from tfcrpn.serving.service import Service

Method = Callable[[Any, Any, ServicerContext], Awaitable[Any]]


def _reports_errors(method: Method) -> Method:
    @functools.wraps(method)
    async def call(self: Any, request: Any, context: ServicerContext) -> Any:
        try:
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
        name = self._service.name
        with metrics.counted(name), metrics.timed(metrics.request_latency, name, "Predict", "GRPC"):
            model = self._service.model(request.model_spec)
            async with self._service.place(context.time_remaining()) as run:
                outputs = await run(functools.partial(model.predict, request))
            spec = {
                "name": name,
                "version": {"value": model.version},
                "signature_name": request.model_spec.signature_name or FILES_SIGNATURE,
            }
            tensors = {key: _typed_tensor(array) for key, array in outputs.items()}
            return PredictResponse(model_spec=spec, outputs=tensors)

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


def _typed_tensor(array: np.ndarray) -> TensorProto:
    """Clients of TF Serving expect these fields, where `tf.make_tensor_proto` packs bytes."""
    field = {"float32": "float_val", "int32": "int_val"}[array.dtype.name]
    return TensorProto(
        dtype=tf.as_dtype(array.dtype).as_datatype_enum,
        tensor_shape={"dim": [{"size": size} for size in array.shape]},
        **{field: array.ravel().tolist()},
    )
