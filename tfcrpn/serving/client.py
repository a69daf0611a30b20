"""Detecting through `tfcrpn serve` or TF Serving, without importing TensorFlow."""

import ipaddress
import json
import re
from typing import Self

import grpc

from tfcrpn.engines import Arrays
from tfcrpn.errors import InputError, UsageError
from tfcrpn.reading.direction import Direction
from tfcrpn.reading.recogniser import Recogniser
from tfcrpn.serving import DETECT, MODEL_NAME, messages
from tfcrpn.serving.export_detector import EXPORT_AGAIN, ExportDetector

SERVICE_CONFIG = {
    "loadBalancingConfig": [{"round_robin": {}}],  # over all the addresses of a name
    "methodConfig": [
        {
            "name": [{}],
            "retryPolicy": {
                "retryableStatusCodes": ["UNAVAILABLE"],  # a full queue, or a restart
                "maxAttempts": 5,
                "initialBackoff": "0.1s",
                "backoffMultiplier": 2,
                "maxBackoff": "1s",
            },
        }
    ],
}
CHANNEL_OPTIONS = {
    "grpc.service_config": json.dumps(SERVICE_CONFIG),
    "grpc.max_receive_message_length": -1,
    "grpc.per_rpc_retry_buffer_size": 2**31 - 1,
}
REFUSALS = (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.RESOURCE_EXHAUSTED)


class Client(ExportDetector):
    """Gives what a `Detector` with the server's model would. Threads may share one.

    A server that is unreachable, fails or takes over `timeout` seconds raises `ConnectionError`.
    `threshold` is the lowest score to report, and by default the export's. `text` and `direction`
    are as in `Detector.load`: the text is read here, not on the server.
    """

    threads = 4  # keeps the server busy while pictures travel
    most_raw_bytes = 2**26

    def __init__(
        self,
        address: str = "localhost:8500",
        *,
        model_name: str = MODEL_NAME,
        timeout: float = 300,
        threshold: float | None = None,
        text: bool | Recogniser = False,
        direction: Direction = "auto",
    ) -> None:
        super().__init__(threshold, text, direction)
        self.address, self.model_name, self.timeout = address, model_name, timeout
        # A proxy would get the pictures, and look for the server on its own machine.
        options = CHANNEL_OPTIONS | {"grpc.enable_http_proxy": int(not is_loopback(address))}
        self._channel = grpc.insecure_channel(address, list(options.items()))
        self._method = self._channel.unary_unary(
            messages.PREDICT_METHOD,
            messages.PredictRequest.SerializeToString,
            messages.PredictResponse.FromString,
        )

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _predict(self, signature: str, inputs: Arrays) -> Arrays:
        request = messages.PredictRequest(
            model_spec={"name": self.model_name, "signature_name": signature},
            inputs=[
                {"key": key, "value": messages.as_tensor(each)} for key, each in inputs.items()
            ],
        )
        try:
            reply = self._method(request, timeout=self.timeout)
        except grpc.RpcError as error:
            message = f"the server at {self.address}: {' '.join(error.details().split())}"
            if error.code() == grpc.StatusCode.FAILED_PRECONDITION and signature not in DETECT:
                raise UsageError(f"{message}; {EXPORT_AGAIN}") from None
            raise (InputError if error.code() in REFUSALS else ConnectionError)(message) from None
        return {entry.key: messages.as_array(entry.value) for entry in reply.outputs}


def is_loopback(address: str) -> bool:
    """Whether a gRPC target, such as "localhost:8500" or "dns:///[::1]:8500", is this machine."""
    host = re.sub(r"^(dns|ipv4|ipv6):(//[^/]*/|/)?|(?<!:):\d+$", "", address.lower()).strip("[].")
    try:
        ip = ipaddress.ip_address(host.removeprefix("::ffff:"))
    except ValueError:
        return host.rpartition(".")[2] == "localhost"
    return ip.is_loopback or ip.is_unspecified
