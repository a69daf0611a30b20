"""Prometheus metrics, under TF Serving's names."""

import contextlib
from collections.abc import Iterator

import prometheus_client as prometheus
from grpc import StatusCode

from tfcrpn.serving.errors import RequestError

PREFIX = ":tensorflow:serving:"
MICROSECONDS = [10 * 1.8**power for power in range(33)]

# A Counter would add "_total" to the name.
_count = prometheus.Gauge(f"{PREFIX}request_count", "Requests", ["model_name", "status"])
request_latency = prometheus.Histogram(
    f"{PREFIX}request_latency",
    "Microseconds from a request to its reply",
    ["model_name", "API", "entrypoint"],
    buckets=MICROSECONDS,
)
runtime_latency = prometheus.Histogram(
    f"{PREFIX}runtime_latency",
    "Microseconds of that spent running, and not waiting",
    ["model_name", "API", "runtime"],
    buckets=MICROSECONDS,
)


@contextlib.contextmanager
def counted(model_name: str) -> Iterator[None]:
    code = StatusCode.CANCELLED
    try:
        yield
        code = StatusCode.OK
    except Exception as error:
        code = error.code if isinstance(error, RequestError) else StatusCode.UNKNOWN
        raise
    finally:
        _count.labels(model_name, code.name).inc()
