"""Runs an export through the C front of TF Serving's loader, with no Python package imported.

Usage: c_loader.py EXPORT PICTURE INPUT_TENSOR OUTPUT_TENSOR. Prints the output's floats as JSON.
"""

import ctypes as c
import importlib.util
import json
import sys
from pathlib import Path

TF_STRING, TF_STRING_SIZE = 7, 24
folder = Path(importlib.util.find_spec("tensorflow").origin).parent
library = c.CDLL(str(folder / "libtensorflow_cc.so.2"))


class Pointer(c.c_void_p):
    """Unlike its base, is not turned into an int when a function returns it."""


class Output(c.Structure):
    _fields_ = (("operation", Pointer), ("index", c.c_int))


def call(name, *args):
    function = getattr(library, f"TF_{name}")
    function.restype = Pointer
    return function(*args)


def checked(name, *args):
    status = call("NewStatus")
    result = call(name, *args, status)
    if library.TF_GetCode(status):
        sys.exit(c.string_at(call("Message", status)).decode())
    return result


def tensor_named(name):
    operation, index = name.split(":")
    return c.byref(Output(call("GraphOperationByName", graph, operation.encode()), int(index)))


export, picture, feed, fetch = sys.argv[1:]
graph, tags, options = call("NewGraph"), (c.c_char_p * 1)(b"serve"), call("NewSessionOptions")
session = checked("LoadSessionFromSavedModel", options, None, export.encode(), tags, 1, graph, None)

file, result = Path(picture).read_bytes(), Pointer()
images = call("AllocateTensor", TF_STRING, (c.c_int64 * 1)(1), 1, c.c_size_t(TF_STRING_SIZE))
call("StringInit", call("TensorData", images))
call("StringCopy", call("TensorData", images), file, c.c_size_t(len(file)))
inputs, outputs = (
    (tensor_named(feed), c.byref(images), 1),
    (tensor_named(fetch), c.byref(result), 1),
)
checked("SessionRun", session, None, *inputs, *outputs, None, 0, None)
data = c.string_at(call("TensorData", result), call("TensorByteSize", result).value)
print(json.dumps(memoryview(data).cast("f").tolist()))
