"""The fields of TF Serving's Predict messages that the client uses.

The generated classes import TensorFlow, which would cost every client seconds at its start.
"""

from typing import Any

import numpy as np
from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto

PREDICT_METHOD = "/tensorflow.serving.PredictionService/Predict"
DTYPES = {"float32": 1, "int32": 3, "uint8": 4, "object": 7}  # their numbers in TensorFlow

# Each field's number and type. A list is a repeated field, and a map is a list of entries.
_MESSAGES: dict[str, dict[str, tuple[int, str | list[str]]]] = {
    "Dim": {"size": (1, "int64")},
    "Shape": {"dim": (2, ["Dim"])},
    "Tensor": {
        "dtype": (1, "int32"),
        "tensor_shape": (2, "Shape"),
        "tensor_content": (4, "bytes"),
        "float_val": (5, ["float"]),
        "int_val": (7, ["int32"]),
        "string_val": (8, ["bytes"]),
    },
    "Entry": {"key": (1, "string"), "value": (2, "Tensor")},
    "ModelSpec": {"name": (1, "string"), "signature_name": (3, "string")},
    "PredictRequest": {"model_spec": (1, "ModelSpec"), "inputs": (2, ["Entry"])},
    "PredictResponse": {"outputs": (1, ["Entry"])},
}


def _field(name: str, number: int, kind: str | list[str]) -> Field:
    label, (kind,) = ("REPEATED", kind) if isinstance(kind, list) else ("OPTIONAL", [kind])
    typed = (
        {"type": "TYPE_MESSAGE", "type_name": kind}
        if kind in _MESSAGES
        else {"type": f"TYPE_{kind.upper()}"}
    )
    return Field(name=name, number=number, label=f"LABEL_{label}", **typed)


_file = FileDescriptorProto(name="predict.proto", syntax="proto3")
for _name, _fields in _MESSAGES.items():
    _file.message_type.add(name=_name, field=[_field(key, *spec) for key, spec in _fields.items()])
_classes = message_factory.GetMessages([_file], descriptor_pool.DescriptorPool())
PredictRequest, PredictResponse = _classes["PredictRequest"], _classes["PredictResponse"]


def as_tensor(array: np.ndarray) -> dict[str, Any]:
    """An array of objects holds files."""
    shape = {"dim": [{"size": size} for size in array.shape]}
    tensor = {"dtype": DTYPES[array.dtype.name], "tensor_shape": shape}
    if array.dtype == object:
        return tensor | {"string_val": array.tolist()}
    return tensor | {"tensor_content": array.tobytes()}


def as_array(tensor: Any) -> np.ndarray:
    dtype = "float32" if tensor.dtype == DTYPES["float32"] else "int32"
    # TF Serving has a flag that chooses between the two.
    packed, typed = tensor.tensor_content, tensor.float_val or tensor.int_val
    array = np.frombuffer(packed, dtype) if packed else np.array(typed, dtype)
    return array.reshape([dim.size for dim in tensor.tensor_shape.dim])
