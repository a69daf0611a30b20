"""Keeps pixels in bytes in a converted graph.

TensorFlow cannot say that a uint8 tensor is quantised, with a step of 1. Without that, LiteRT runs
whatever touches pixels on slow kernels and one thread, and resizes them in float32.
"""

from typing import Any

from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.schema_py_generated import BuiltinOperator as Op
from ai_edge_litert.schema_py_generated import TensorType

RESIZING = [Op.CAST, Op.RESIZE_BILINEAR, Op.ADD, Op.CAST]  # to float, and rounded back


def quantise_pixels(model: Any) -> None:
    """Edits a `schema.ModelT`, whose own annotations make every field optional."""
    dequantise = schema.OperatorCodeT()
    dequantise.builtinCode = dequantise.deprecatedBuiltinCode = Op.DEQUANTIZE
    model.operatorCodes.append(dequantise)
    kinds = [code.builtinCode for code in model.operatorCodes]

    for graph in model.subgraphs:
        pixels = {i for i, tensor in enumerate(graph.tensors) if tensor.type == TensorType.UINT8}
        for index in pixels:
            steps = graph.tensors[index].quantization = schema.QuantizationParametersT()
            steps.scale, steps.zeroPoint = [1.0], [0]
        _resize_bytes(graph, kinds, pixels)
        for op in graph.operators:
            is_cast = kinds[op.opcodeIndex] == Op.CAST and op.inputs[0] in pixels
            if is_cast and graph.tensors[op.outputs[0]].type == TensorType.FLOAT32:
                op.opcodeIndex, op.builtinOptionsType, op.builtinOptions = len(kinds) - 1, 0, None


def _resize_bytes(graph: Any, kinds: list[int], pixels: set[int]) -> None:
    makers = {output: op for op in graph.operators for output in op.outputs}
    for last in list(graph.operators):
        chain = [last]
        while len(chain) < 4 and chain[0].inputs[0] in makers:
            chain.insert(0, makers[chain[0].inputs[0]])
        if [kinds[op.opcodeIndex] for op in chain] == RESIZING:
            first, resize, add, _ = chain
            if {first.inputs[0], last.outputs[0]} <= pixels:
                resize.inputs, resize.outputs = [first.inputs[0], *resize.inputs[1:]], last.outputs
                graph.operators = [op for op in graph.operators if op not in (first, add, last)]
