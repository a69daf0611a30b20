"""Converts a stored model's whole inference graph to one LiteRT file of built-in operators."""

import contextlib
import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf
from ai_edge_litert.tools import flatbuffer_utils

from tfcrpn.engines import Arrays, Engine, Options, int8
from tfcrpn.engines.keras_engine import KerasEngine
from tfcrpn.engines.litert import COUNTS, LITERT_FILE, LiteRtEngine, stamp_of
from tfcrpn.engines.pixels import quantise_pixels
from tfcrpn.engines.silence import silence
from tfcrpn.errors import InputError
from tfcrpn.model.storage import Description, load_model, locate, write_whole
from tfcrpn.ops import runtime

MOST_LOSS = 0.005  # of validation F, that int8 may cost

Score = Callable[[Callable[[np.ndarray], Arrays]], float]

log = logging.getLogger(__name__)


def add_litert_file(folder: Path, pictures: Sequence[np.ndarray], score: Score | None) -> None:
    """Writes the LiteRT file of the model in `folder` beside it, if the model can have one.

    It is int8, calibrated on `pictures`, unless that costs too much. `score` is given a function
    from pixels to results, and returns its validation F.
    """
    model = load_model(folder)
    if obstacle := _obstacle(model.description):
        log.info("The model will run on TensorFlow, because %s", obstacle)
        return
    content = convert(folder, pictures)
    if score and pictures:
        options = Options.of(model.description.decoding)

        def f_of(engine: Engine) -> float:
            return score(lambda pixels: engine(pixels, options))

        exact, rounded = f_of(KerasEngine(model)), f_of(LiteRtEngine(content))
        log.info("Validation F is %.3f in float32 and %.3f in int8", exact, rounded)
        if exact - rounded > MOST_LOSS:
            log.info("%s stays in float32", LITERT_FILE)
            content = convert(folder)
    write_whole(folder / LITERT_FILE, content)


def convert(model: str | os.PathLike[str], pictures: Sequence[np.ndarray] = ()) -> bytes:
    """A model's LiteRT file: in int8 if there are `pictures` to calibrate on, else in float32."""
    file = locate(model)
    stored = load_model(file.parent)
    if obstacle := _obstacle(stored.description):
        raise InputError(f"{model}: cannot be converted to LiteRT, because {obstacle}")
    engine, options = KerasEngine(stored), Options.of(stored.description.decoding)

    precision = _calibrated(engine, options, pictures) if pictures else contextlib.nullcontext()
    with precision, runtime.for_litert():
        traced = _traced(engine, options)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([traced], tf.Module())
    converter.optimizations = [tf.lite.Optimize.DEFAULT] if pictures else []
    with silence():
        converted = flatbuffer_utils.read_model_from_bytearray(converter.convert())
    quantise_pixels(converted)
    converted.description = f"{stamp_of(file)}, in {'int8' if pictures else 'float32'}"
    return bytes(flatbuffer_utils.convert_object_to_bytearray(converted))


def _obstacle(description: Description) -> str | None:
    decoding = description.decoding
    if decoding.proposals != "dense" or decoding.dense.merge != "components":
        return "its decoding needs NMS"
    if description.architecture.roi and decoding.refine_dense:
        return "its decoding needs the RoI head"
    return None


def _calibrated(
    engine: KerasEngine, options: Options, pictures: Sequence[np.ndarray]
) -> contextlib.AbstractContextManager:
    network = engine.pipeline.network
    ranges = int8.activation_ranges(network, lambda pixels: engine(pixels, options), pictures)
    return int8.quantised(network, ranges)


def _traced(engine: KerasEngine, usual: Options) -> tf.types.experimental.ConcreteFunction:
    def find(pixels: tf.Tensor, threshold: tf.Tensor, *rest: tf.Tensor) -> dict[str, tf.Tensor]:
        threshold = tf.where(threshold < 0, usual.threshold, threshold)
        text = engine.find(pixels, threshold, *rest)._asdict()
        counts = {count: tf.shape(text[name])[0] for name, count in COUNTS.items()}
        return counts | {name: _with_spare_row(text[name]) for name in COUNTS}

    options = (tf.TensorSpec([], x.dtype, name) for name, x in usual.arrays().items())
    inputs = [tf.TensorSpec([None, None, 3], tf.uint8, "pixels"), *options]
    return tf.function(find, inputs, autograph=False).get_concrete_function()


def _with_spare_row(rows: tf.Tensor) -> tf.Tensor:
    return tf.concat([rows, tf.zeros([1, *rows.shape[1:]], rows.dtype)], 0)
