"""Predict in TF Serving's two JSON forms: by rows ("instances") and by columns ("inputs")."""

import base64
import json
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from grpc import StatusCode

from tfcrpn.engines import Arrays
from tfcrpn.serving import DETECT
from tfcrpn.serving.errors import RequestError, invalid
from tfcrpn.serving.model import Model
from tfcrpn.serving.scheduler import check_count

MOST_VALUES = 2**24  # of a request: four megapixels. Parsed, each takes up to 80 bytes


class Request(NamedTuple):
    signature: str
    inputs: Arrays
    by_rows: bool


def parse(body: bytes) -> dict[str, Any]:
    if sum(map(body.count, b",[{")) > MOST_VALUES:
        message = f"the body has over {MOST_VALUES:,} values; send a picture this large as a file"
        raise RequestError(StatusCode.RESOURCE_EXHAUSTED, message)
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise invalid(f"the body is not JSON: {error}") from None
    if not isinstance(fields, dict) or ("instances" in fields) == ("inputs" in fields):
        raise invalid('the body must be an object with one of "instances" and "inputs"')
    return fields


def request_of(fields: dict[str, Any], model: Model) -> Request:
    name = fields.get("signature_name", "")
    if not isinstance(name, str):
        raise invalid('"signature_name" must be a string')
    name = name or DETECT.files
    expected, by_rows = model.signature(name).inputs, "instances" in fields
    keys = sorted(expected)
    columns = _columns(fields["instances"], keys) if by_rows else _named(fields["inputs"], keys)
    readers = {tf.string: _files, tf.uint8: _pixels, tf.float32: _numbers}
    inputs = {}
    for key in keys:
        try:
            inputs[key] = readers[tf.as_dtype(expected[key].dtype)](columns[key])
        except (ValueError, TypeError, OverflowError) as error:
            raise invalid(f"{key}: {error}") from None
    return Request(name, inputs, by_rows)


def reply(outputs: Arrays, by_rows: bool) -> str:
    """Written a picture at a time, as Python's lists are ten times the size of their JSON."""

    def as_json(array: np.ndarray) -> str:
        # Through text, so that a float32 gets the fewest digits that identify it.
        plain = array.astype(str).astype(float) if array.dtype.kind == "f" else array
        return json.dumps(plain.tolist())

    def as_list(items: list[str]) -> str:
        return f"[{', '.join(items)}]"

    def as_object(**members: str) -> str:
        return "{" + ", ".join(f'"{key}": {value}' for key, value in members.items()) + "}"

    columns = {name: list(map(as_json, array)) for name, array in outputs.items()}
    if not by_rows:
        return as_object(outputs=as_object(**{key: as_list(each) for key, each in columns.items()}))
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    return as_object(predictions=as_list([as_object(**row) for row in rows]))


def _is_base64(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"b64"}


def _named(value: Any, keys: list[str]) -> dict[str, Any]:
    """An only input may go without its name."""
    named = value if isinstance(value, dict) and not _is_base64(value) else {keys[0]: value}
    if missing := set(keys) - named.keys():
        raise invalid(f"the input {min(missing)!r} is missing")
    return named


def _columns(rows: Any, keys: list[str]) -> dict[str, list[Any]]:
    if not isinstance(rows, list) or not rows:
        raise invalid('"instances" must be a list that is not empty')
    check_count(len(rows))
    rows = [_named(row, keys) for row in rows]
    if any(len(row) > len(keys) for row in rows):
        raise invalid(f"an instance may have no keys but {keys}")
    return {key: [row[key] for row in rows] for key in keys}


def _files(values: Any) -> np.ndarray:
    if not isinstance(values, list) or not all(_is_base64(v) or isinstance(v, str) for v in values):
        raise ValueError('expected a list of files, each as {"b64": "..."}')
    return np.array(
        [v.encode() if isinstance(v, str) else base64.b64decode(v["b64"]) for v in values], object
    )


def _numbers(values: Any) -> np.ndarray:
    if not isinstance(values, list) or not all(type(value) in (int, float) for value in values):
        raise ValueError("expected a number for each picture")
    return np.array(values, np.float32)


def _pixels(values: Any) -> np.ndarray:
    array = np.array(values, object)  # left to itself, NumPy makes every string the longest's size
    try:
        return np.frombuffer(bytes(array.ravel().tolist()), np.uint8).reshape(array.shape)
    except (ValueError, TypeError):
        raise ValueError("expected rows of one length, of whole numbers from 0 to 255") from None
