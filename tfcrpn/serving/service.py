"""What gRPC and REST share: finding the model, describing it, and the queue in front of it."""

import contextlib
import time
from collections.abc import AsyncIterator

from grpc import StatusCode
from tensorflow_serving.apis.get_model_metadata_pb2 import GetModelMetadataResponse, SignatureDefMap
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusResponse
from tensorflow_serving.apis.model_pb2 import ModelSpec

from tfcrpn.serving import metrics
from tfcrpn.serving.errors import RequestError, invalid
from tfcrpn.serving.model import Model
from tfcrpn.serving.scheduler import Job, Limits, Scheduler
from tfcrpn.serving.versions import Versions


class Service:
    def __init__(self, name: str, versions: Versions, limits: Limits) -> None:
        self.name, self.versions, self._scheduler = name, versions, Scheduler(limits)

    def model(self, spec: ModelSpec) -> Model:
        self._check_name(spec)
        if spec.version_label:
            raise invalid(f"there is no version label {spec.version_label!r}")
        model = self.versions.current
        if not model or (spec.HasField("version") and spec.version.value != model.version):
            raise RequestError(StatusCode.NOT_FOUND, f"that version of {self.name} is not loaded")
        return model

    def status(self, spec: ModelSpec) -> GetModelStatusResponse:
        self._check_name(spec)
        statuses = [
            status
            for version, status in sorted(self.versions.statuses.items(), reverse=True)
            if not spec.HasField("version") or version == spec.version.value
        ]
        if not statuses:
            raise RequestError(StatusCode.NOT_FOUND, f"{self.name} has no such version")
        return GetModelStatusResponse(model_version_status=statuses)

    def metadata(self, spec: ModelSpec) -> GetModelMetadataResponse:
        model = self.model(spec)
        reply = GetModelMetadataResponse(
            model_spec={"name": self.name, "version": {"value": model.version}}
        )
        reply.metadata["signature_def"].Pack(SignatureDefMap(signature_def=model.signatures))
        return reply

    @contextlib.asynccontextmanager
    async def job(self, seconds: float | None, api: str, entry: str) -> AsyncIterator[Job]:
        """A place in the queue. If the request succeeds, its latency is recorded."""
        began = time.perf_counter()
        async with self._scheduler.job(seconds) as job:
            yield job
        latency = time.perf_counter() - began
        metrics.request_latency.labels(self.name, api, entry).observe(1e6 * latency)
        metrics.runtime_latency.labels(self.name, "Predict", "TF1").observe(1e6 * job.seconds_run)

    def _check_name(self, spec: ModelSpec) -> None:
        if not spec.name:
            raise invalid("model_spec needs a name")
        if spec.name != self.name:
            message = f"there is no model {spec.name!r}; this server has {self.name!r}"
            raise RequestError(StatusCode.NOT_FOUND, message)
