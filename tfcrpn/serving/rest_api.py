"""TF Serving's REST API, `POST /v1/detect`, and the metrics page."""

import re

import prometheus_client as prometheus
from aiohttp import web
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from grpc import StatusCode
from tensorflow_serving.apis.model_pb2 import ModelSpec

from tfcrpn.serving import batches, detect_api, metrics, rest_json, uploads
from tfcrpn.serving.errors import RequestError, invalid, logged
from tfcrpn.serving.model import Model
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
        app.router.add_route("*", "/v1/{path:(?s:.*)}", self._answer)
        app.router.add_get("/monitoring/prometheus/metrics", _metrics_page)

    async def _answer(self, request: web.Request) -> web.Response:
        title = f"{request.method} {request.rel_url.raw_path[:200]!r}"
        try:
            with logged(title), metrics.counted(self._service.name):
                return await self._route(request)
        except RequestError as error:
            return web.json_response({"error": str(error)}, status=HTTP_CODES.get(error.code, 500))

    async def _route(self, request: web.Request) -> web.Response:
        if (request.method, request.path) == ("POST", "/v1/detect"):
            return await self._detect(request)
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
        async with self._service.job(self._seconds, "predict", "REST") as job:
            body = await uploads.read(request.content.readany, job)

            def parse() -> tuple[Model, rest_json.Request]:
                fields = rest_json.parse(body)  # TF Serving finds bad JSON before a wrong name
                model = self._service.model(spec)
                return model, rest_json.request_of(fields, model)

            model, (signature, inputs, by_rows) = await job.scheduler.parse(parse)
            outputs = await batches.predict(job, model, signature, inputs)
            reply = await job.scheduler.parse(lambda: rest_json.reply(outputs, by_rows))
        return web.json_response(text=reply)

    async def _detect(self, request: web.Request) -> web.Response:
        async with self._service.job(self._seconds, "detect", "REST") as job:
            files, parameters = await uploads.files_and_parameters(request, job)
            model = self._service.model(ModelSpec(name=self._service.name))
            lines = await detect_api.detect(job, model, files, parameters)
        kind = "application/json" if len(lines) == 1 else "application/x-ndjson"
        return web.Response(text="".join(line + "\n" for line in lines), content_type=kind)


async def _metrics_page(request: web.Request) -> web.Response:
    return web.Response(body=prometheus.generate_latest(), content_type="text/plain")


def _as_json(message: Message) -> dict:
    return MessageToDict(
        message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )
