"""TF Serving's REST API, and the metrics page."""

import re

import prometheus_client as prometheus
from aiohttp import web
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from grpc import StatusCode
from tensorflow_serving.apis.model_pb2 import ModelSpec

from tfcrpn.serving import metrics, rest_json
from tfcrpn.serving.errors import RequestError, invalid
from tfcrpn.serving.service import Service

ROUTE = re.compile(
    r"(?P<method>\w+) /v1/models/(?P<name>[^/:]+)"
    r"(?:/versions/(?P<version>[0-9]{1,18})|/labels/(?P<label>[^/:]+))?(?P<verb>:predict|/metadata|)"
)
HTTP_CODES = {
    StatusCode.INVALID_ARGUMENT: 400,
    StatusCode.FAILED_PRECONDITION: 400,
    StatusCode.OUT_OF_RANGE: 400,
    StatusCode.NOT_FOUND: 404,
    StatusCode.RESOURCE_EXHAUSTED: 429,
    StatusCode.UNIMPLEMENTED: 501,
    StatusCode.UNAVAILABLE: 503,
    StatusCode.DEADLINE_EXCEEDED: 504,
}


class RestApi:
    def __init__(self, service: Service, seconds: float) -> None:
        self._service, self._seconds = service, seconds

    def add_to(self, app: web.Application) -> None:
        app.router.add_route("*", "/v1/{path:.*}", self._answer)
        app.router.add_get("/monitoring/prometheus/metrics", _metrics_page)

    async def _answer(self, request: web.Request) -> web.Response:
        try:
            with metrics.counted(self._service.name):
                return await self._route(request)
        except RequestError as error:
            return web.json_response({"error": str(error)}, status=HTTP_CODES.get(error.code, 500))

    async def _route(self, request: web.Request) -> web.Response:
        if route := ROUTE.fullmatch(f"{request.method} {request.path}"):
            version = route["version"] and {"value": int(route["version"])}
            spec = ModelSpec(name=route["name"], version=version, version_label=route["label"])
            match route["method"], route["verb"]:
                case "POST", ":predict":
                    return await self._predict(request, spec)
                case "GET", "":
                    return web.json_response(_as_json(self._service.status(spec)))
                case "GET", "/metadata":
                    reply = _as_json(self._service.metadata(spec))
                    del reply["metadata"]["signature_def"]["@type"]
                    return web.json_response(reply)
        raise invalid(f"there is no route {request.method} {request.path}")

    async def _predict(self, request: web.Request, spec: ModelSpec) -> web.Response:
        service = self._service
        with metrics.timed(metrics.request_latency, service.name, "predict", "REST"):
            async with service.place(self._seconds) as run:
                body = await _read(request)
                reply = await run(
                    lambda left: rest_json.predict(rest_json.parse(body), service.model(spec), left)
                )
            return web.json_response(text=reply)


async def _read(request: web.Request) -> bytes:
    try:
        return await request.read()
    except web.HTTPRequestEntityTooLarge:
        message = f"the request is over the limit of {request.client_max_size} bytes"
        raise RequestError(StatusCode.RESOURCE_EXHAUSTED, message) from None
    except web.RequestPayloadError as error:
        raise invalid(f"the body cannot be read: {error}") from None


async def _metrics_page(request: web.Request) -> web.Response:
    return web.Response(body=prometheus.generate_latest(), content_type="text/plain")


def _as_json(message: Message) -> dict:
    return MessageToDict(
        message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )
