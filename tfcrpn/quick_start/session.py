"""Runs a graph through TensorFlow's C API."""

import ctypes
import functools
import importlib.util
import weakref
from collections.abc import Sequence
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

TF_UINT8 = 4


class _Port(ctypes.Structure):
    _fields_ = (("operation", c_void_p), ("index", c_int))


def tensorflow_library() -> Path | None:
    """Where a Linux wheel of TensorFlow keeps it."""
    package = importlib.util.find_spec("tensorflow")
    path = (
        Path(package.origin).with_name("libtensorflow_cc.so.2")
        if package and package.origin
        else None
    )
    return path if path and path.exists() else None


class Session:
    """A graph from one uint8 array to float32 arrays.

    Raises `RuntimeError` with TensorFlow's message. It may be called from several threads.
    """

    def __init__(
        self, graph_def: bytes, feed: str, fetches: Sequence[str], op_libraries: Sequence[str]
    ) -> None:
        for path in op_libraries:
            _checked("LoadLibrary", path.encode(errors="surrogateescape"))
        graph = _call("NewGraph")
        buffer = _call("NewBufferFromString", graph_def, c_size_t(len(graph_def)))
        _checked("GraphImportGraphDef", graph, buffer, _call("NewImportGraphDefOptions"))
        _call("DeleteBuffer", buffer)
        self._session = _checked("NewSession", graph, _call("NewSessionOptions"))
        _call("DeleteGraph", graph)  # deferred until the session goes
        weakref.finalize(self, _checked, "DeleteSession", self._session).atexit = False

        def ports(names: Sequence[str]) -> ctypes.Array[_Port]:
            found = [_call("GraphOperationByName", graph, name.encode()) for name in names]
            if not all(found):
                raise RuntimeError(f"the graph lacks one of {names}")
            return (_Port * len(found))(*(_Port(operation, 0) for operation in found))

        self._feeds, self._fetches = ports([feed]), ports(fetches)

    def __call__(self, array: np.ndarray) -> list[np.ndarray]:
        shape = (c_int64 * array.ndim)(*array.shape)
        tensor = _call("AllocateTensor", TF_UINT8, shape, array.ndim, c_size_t(array.size))
        results = (c_void_p * len(self._fetches))()
        try:
            _view(tensor, ctypes.c_uint8)[...] = array
            feeds = self._feeds, ctypes.byref(tensor), 1
            fetches = self._fetches, results, len(results)
            _checked("SessionRun", self._session, None, *feeds, *fetches, None, 0, None)
            return [_view(c_void_p(result), ctypes.c_float).copy() for result in results]
        finally:
            for owned in (tensor, *map(c_void_p, results)):
                _call("DeleteTensor", owned)


def _view(tensor: c_void_p, element: Any) -> np.ndarray:
    rank = _call("NumDims", tensor, returns=c_int).value
    shape = [_call("Dim", tensor, axis, returns=c_int64).value for axis in range(rank)]
    memory = (element * int(np.prod(shape))).from_address(_call("TensorData", tensor).value or 0)
    return np.frombuffer(memory, element).reshape(shape)


def _call(name: str, *arguments: object, returns: Any = c_void_p) -> Any:
    return returns(ctypes.CFUNCTYPE(returns)((f"TF_{name}", _library()))(*arguments))


def _checked(name: str, *arguments: object) -> c_void_p:
    status = _call("NewStatus")
    try:
        result = _call(name, *arguments, status)
        if _call("GetCode", status, returns=c_int).value:
            raise RuntimeError(_call("Message", status, returns=c_char_p).value.decode())
        return result
    finally:
        _call("DeleteStatus", status)


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(str(tensorflow_library()))
