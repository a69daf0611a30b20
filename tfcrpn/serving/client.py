"""Detecting through `tfcrpn serve` or TF Serving, without importing TensorFlow."""

import contextlib
import io
import json
import os
from pathlib import Path
from typing import Any, Self

import grpc
import numpy as np
from PIL import ExifTags, Image

from tfcrpn.detections import Detections
from tfcrpn.detector import BaseDetector
from tfcrpn.errors import InputError
from tfcrpn.images import Picture, is_stream, read_image
from tfcrpn.images.decoding import open_image
from tfcrpn.images.pixels import check_size
from tfcrpn.serving import FILES_SIGNATURE, MODEL_NAME, PIXELS_SIGNATURE, messages

MOST_RAW_BYTES = 2**26  # larger pictures travel as PNG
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


class Client(BaseDetector):
    """Gives the boxes that a `Detector` with the server's model would. Threads may share one.

    A server that is unreachable, fails or takes over `timeout` seconds raises `ConnectionError`.
    """

    threads = 4  # keeps the server busy while pictures travel

    def __init__(
        self, address: str = "localhost:8500", *, model_name: str = MODEL_NAME, timeout: float = 300
    ) -> None:
        self.address, self.model_name, self.timeout = address, model_name, timeout
        self._channel = grpc.insecure_channel(address, list(CHANNEL_OPTIONS.items()))
        self._predict = self._channel.unary_unary(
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

    def _detect(self, picture: Picture) -> Detections:
        if file := _servable(picture):
            # Pillow then has the last word: it reads some damaged files, and names the others.
            with contextlib.suppress(InputError):
                return self._send_file(*file)

        pixels = read_image(picture)
        height, width, _ = pixels.shape
        try:
            if pixels.nbytes > MOST_RAW_BYTES:
                Image.fromarray(pixels).save(png := io.BytesIO(), "PNG", compress_level=1)
                return self._send_file(png.getvalue(), width, height)
            tensor = _tensor(messages.DT_UINT8, 1, *pixels.shape, tensor_content=pixels.tobytes())
            return self._send(PIXELS_SIGNATURE, tensor, width, height)
        except InputError as error:
            name = os.fspath(picture) if isinstance(picture, str | os.PathLike) else "image"
            raise InputError(f"{name}: {error}") from None

    def _send_file(self, file: bytes, width: int, height: int) -> Detections:
        tensor = _tensor(messages.DT_STRING, 1, string_val=[file])
        return self._send(FILES_SIGNATURE, tensor, width, height)

    def _send(self, signature: str, images: dict[str, Any], width: int, height: int) -> Detections:
        request = messages.PredictRequest(
            model_spec={"name": self.model_name, "signature_name": signature},
            inputs=[{"key": "images", "value": images}],
        )
        try:
            reply = self._predict(request, timeout=self.timeout)
        except grpc.RpcError as error:
            message = f"the server at {self.address}: {' '.join(error.details().split())}"
            refused = (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.RESOURCE_EXHAUSTED)
            raise (InputError if error.code() in refused else ConnectionError)(message) from None
        outputs = {entry.key: entry.value for entry in reply.outputs}
        quads, scores = _floats(outputs["quads"]), _floats(outputs["scores"])
        real = scores > 0  # a batching server pads to its other clients' pictures
        return Detections(quads.reshape(-1, 4, 2)[real], scores[real], width, height)


def _servable(picture: Picture) -> tuple[bytes, int, int] | None:
    """The file with its upright width and height, if the graph decodes it just as Pillow does."""
    if not isinstance(picture, bytes | str | os.PathLike):
        return None
    if not isinstance(picture, bytes) and is_stream(Path(picture)):
        return None
    with (
        contextlib.suppress(Exception),  # `read_image` will say what is wrong
        io.BytesIO(picture) if isinstance(picture, bytes) else Path(picture).open("rb") as stream,
    ):
        image = open_image(stream)
        check_size(*image.size)
        if image.format not in ("JPEG", "PNG", "WEBP") or image.mode == "CMYK":
            return None
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        if orientation != 1 and image.format == "PNG":  # it may come from compressed text
            return None
        width, height = image.size[::-1] if orientation in (5, 6, 7, 8) else image.size
        stream.seek(0)
        return stream.read(), width, height
    return None


def _tensor(dtype: int, *shape: int, **values: object) -> dict[str, Any]:
    return {"dtype": dtype, "tensor_shape": {"dim": [{"size": size} for size in shape]}, **values}


def _floats(tensor: Any) -> np.ndarray:
    if tensor.tensor_content:  # TF Serving has a flag for this
        return np.frombuffer(tensor.tensor_content, np.float32)
    return np.array(tensor.float_val, np.float32)
