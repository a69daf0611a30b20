"""Runs the gRPC and REST servers until a signal stops them."""

import asyncio
import logging
import signal
import threading
import time
from dataclasses import dataclass

import grpc
from aiohttp import web
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from tfcrpn.serving.grpc_api import GrpcApi
from tfcrpn.serving.rest_api import RestApi
from tfcrpn.serving.service import Service
from tfcrpn.serving.versions import Versions

log = logging.getLogger(__name__)

DRAIN_SECONDS = 25  # Kubernetes kills after 30


@dataclass(frozen=True)
class Endpoints:
    host: str
    grpc_port: int
    rest_port: int  # 0 turns REST off
    rest_seconds: float
    largest_request: int

    def address(self, port: int) -> str:
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"


def watch(versions: Versions, seconds: float) -> None:
    """Waits for a first version, and then looks for others every `seconds`, unless that is 0."""
    versions.refresh()
    if not versions.current:
        log.warning("Waiting for `tfcrpn export` to write a version into %s", versions.base)
    while not versions.current:
        time.sleep(seconds or 1)
        versions.refresh()

    def follow() -> None:
        while seconds:
            time.sleep(seconds)
            versions.refresh()

    threading.Thread(target=follow, daemon=True).start()


async def serve(service: Service, endpoints: Endpoints) -> None:
    """On SIGTERM or SIGINT, stops taking requests and answers those that it has."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)

    options = {
        "grpc.max_receive_message_length": endpoints.largest_request,
        "grpc.so_reuseport": 0,  # or a second server would silently take half of the requests
    }
    rpc, checks = grpc.aio.server(options=list(options.items())), health.aio.HealthServicer()
    GrpcApi(service).add_to(rpc)
    health_pb2_grpc.add_HealthServicer_to_server(checks, rpc)
    for name in ("", "ModelService", "PredictionService"):
        await checks.set(name, health_pb2.HealthCheckResponse.SERVING)

    app = web.Application()
    RestApi(service, endpoints.rest_seconds).add_to(app)
    rest = web.AppRunner(
        app, access_log=None, handler_cancellation=True, shutdown_timeout=DRAIN_SECONDS
    )
    await rest.setup()

    address = endpoints.address(endpoints.grpc_port)
    try:
        port = rpc.add_insecure_port(address)
    except RuntimeError:
        raise OSError(f"cannot listen on {address}: it is in use, or not this machine's") from None
    await rpc.start()
    try:
        log.info("Serving %s over gRPC at %s", service.name, endpoints.address(port))
        if endpoints.rest_port:
            await web.TCPSite(rest, endpoints.host, endpoints.rest_port).start()
            log.info(
                "Serving REST at http://%s/v1/models/%s",
                endpoints.address(endpoints.rest_port),
                service.name,
            )
        await stop.wait()
    finally:
        await checks.enter_graceful_shutdown()
        await asyncio.gather(rpc.stop(DRAIN_SECONDS), rest.cleanup())
