"""What gRPC and REST share: finding the model, describing it, and the queue in front of it."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from grpc import StatusCode
from tensorflow_serving.apis.get_model_metadata_pb2 import GetModelMetadataResponse, SignatureDefMap
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusResponse
from tensorflow_serving.apis.model_pb2 import ModelSpec

from tfcrpn.serving import metrics
from tfcrpn.serving.errors import RequestError, invalid
from tfcrpn.serving.model import Model
from tfcrpn.serving.versions import Versions

Work = Callable[[float | None], Any]  # is given the seconds that are left


class Service:
    def __init__(self, name: str, versions: Versions, workers: int, queue: int) -> None:
        self.name, self.versions = name, versions
        self._pool = ThreadPoolExecutor(workers)
        self._places = asyncio.Semaphore(workers + queue)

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
    async def place(self, seconds: float | None) -> AsyncIterator[Callable[[Work], Awaitable[Any]]]:
        """Holds a place in the queue for `seconds`, and gives a way to run work in its turn.

        Work whose time is up, or whose caller has gone, is never started.
        """
        if self._places.locked():
            raise RequestError(StatusCode.UNAVAILABLE, "the queue is full; try again later")
        deadline = None if seconds is None else time.monotonic() + seconds

        def run(work: Work) -> Any:
            with metrics.timed(metrics.runtime_latency, self.name, "Predict", "TF1"):
                return work(None if deadline is None else deadline - time.monotonic())

        try:
            async with self._places, asyncio.timeout(seconds):
                yield lambda work: asyncio.wrap_future(self._pool.submit(run, work))
        except TimeoutError:
            raise RequestError(StatusCode.DEADLINE_EXCEEDED, "the request's time is up") from None

    def _check_name(self, spec: ModelSpec) -> None:
        if not spec.name:
            raise invalid("model_spec needs a name")
        if spec.name != self.name:
            message = f"there is no model {spec.name!r}; this server has {self.name!r}"
            raise RequestError(StatusCode.NOT_FOUND, message)
