"""Predict in TF Serving's two JSON forms: by rows ("instances") and by columns ("inputs")."""

import base64
import json
from typing import Any

import numpy as np
import tensorflow as tf

from tfcrpn.serving import FILES_SIGNATURE
from tfcrpn.serving.errors import invalid
from tfcrpn.serving.model import Model


def parse(body: bytes) -> dict[str, Any]:
    try:
        request = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise invalid(f"the body is not JSON: {error}") from None
    if not isinstance(request, dict) or ("instances" in request) == ("inputs" in request):
        raise invalid('the body must be an object with one of "instances" and "inputs"')
    return request


def predict(request: dict[str, Any], model: Model, seconds: float | None) -> str:
    name = request.get("signature_name", "")
    signature = model.signatures.get(name or FILES_SIGNATURE) if isinstance(name, str) else None
    if signature is None or len(signature.inputs) != 1:
        raise invalid(f"there is no signature {name!r} that takes pictures")
    ((key, expected),) = signature.inputs.items()

    by_rows = "instances" in request
    values = _rows(request["instances"], key) if by_rows else _column(request["inputs"], key)
    try:
        array = _files(values) if expected.dtype == tf.string.as_datatype_enum else _pixels(values)
    except (ValueError, TypeError) as error:
        raise invalid(f"{key}: {error}") from None

    outputs = model.run(signature, {key: array}, seconds)
    # Through text, so that a float32 gets the fewest digits that identify it.
    columns = {
        name: (array.astype(str).astype(float) if array.dtype.kind == "f" else array).tolist()
        for name, array in outputs.items()
    }
    if not by_rows:
        return json.dumps({"outputs": columns})
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return json.dumps({"predictions": rows})


def _is_base64(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"b64"}


def _column(value: Any, key: str) -> Any:
    if not isinstance(value, dict) or _is_base64(value):
        return value
    if key not in value:
        raise invalid(f"the input {key!r} is missing")
    return value[key]


def _rows(rows: Any, key: str) -> list[Any]:
    if not isinstance(rows, list) or not rows:
        raise invalid('"instances" must be a list that is not empty')
    if any(isinstance(row, dict) and len(row) > 1 for row in rows):
        raise invalid(f"an instance may have no key but {key!r}")
    return [_column(row, key) for row in rows]


def _files(values: Any) -> np.ndarray:
    if not isinstance(values, list) or not all(_is_base64(v) or isinstance(v, str) for v in values):
        raise ValueError('expected a list of files, each as {"b64": "..."}')
    return np.array(
        [v.encode() if isinstance(v, str) else base64.b64decode(v["b64"]) for v in values], object
    )


def _pixels(values: Any) -> np.ndarray:
    array = np.array(values)
    if array.dtype.kind != "i" or array.min() < 0 or array.max() > 255:
        raise ValueError("expected whole numbers from 0 to 255")
    return array.astype(np.uint8)
