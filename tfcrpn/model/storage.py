"""Saved models. One is a folder holding a safetensors file, which cannot carry code.

The file's metadata has the format version and, as JSON, the `Description`. Kernels are float16.
"""

import os
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import safetensors.numpy

from tfcrpn.config import Architecture, Decoding, Settings
from tfcrpn.errors import InputError

FORMAT = 4  # earlier ones lack some settings that have defaults, and may have the retired ones
RETIRED_SETTINGS = ("lone_doubt", "sure_score", "edition")
MODEL_FILE = "model.safetensors"
# A wheel holds the shipped models inside the package, and a checkout beside it.
SHIPPED_FOLDERS = [folder / "saved_models" for folder in Path(__file__).parents[1:3]]
SHIPPED = ("words", "lines")  # one model, which reports either unit

Weights = dict[str, np.ndarray]


class Description(Settings, frozen=True):
    architecture: Architecture
    decoding: Decoding
    examples_seen: int = 0
    validation_f: float | None = None


class StoredModel(NamedTuple):
    description: Description
    weights: Weights


def locate(model: str | os.PathLike[str]) -> Path:
    """The file of a shipped model, given by name, or of the model in a folder."""
    folders = [each / "words" for each in SHIPPED_FOLDERS] if model in SHIPPED else [Path(model)]
    for folder in folders:
        if (folder / MODEL_FILE).is_file():
            return folder / MODEL_FILE
    raise InputError(
        f"{model}: no such model. Give a folder that holds {MODEL_FILE}, "
        f"or a shipped model: {', '.join(SHIPPED)}"
    )


def load_model(model: str | os.PathLike[str]) -> StoredModel:
    description, weights = read_arrays(locate(model), Description)
    if model == "lines":
        description = description.but(decoding=description.decoding.but(unit="lines"))
    return StoredModel(description, {name: w.astype(np.float32) for name, w in weights.items()})


def as_stored(weights: Weights) -> Weights:
    """Rounds kernels to float16. Batch-norm statistics are few, and need float32's range."""
    return {name: w.astype(np.float16) if w.ndim > 1 else w for name, w in weights.items()}


def save_model(folder: Path, model: StoredModel) -> None:
    write_arrays(folder / MODEL_FILE, model.description, as_stored(model.weights))


def write_arrays(path: Path, header: Settings, arrays: Weights) -> None:
    metadata = {"format": str(FORMAT), "header": msgspec.json.encode(header).decode()}
    # safetensors writes memory as it lies, whatever the strides.
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    write_whole(path, safetensors.numpy.save(arrays, metadata))


def write_whole(path: Path, content: bytes) -> None:
    """Replaces `path` in one step: a crash or a full disk leaves the old file whole."""
    partial = path.with_suffix(".partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _current(settings: object) -> object:
    if not isinstance(settings, dict):
        return settings
    return {name: _current(x) for name, x in settings.items() if name not in RETIRED_SETTINGS}


def read_arrays[Header: Settings](path: Path, kind: type[Header]) -> tuple[Header, Weights]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") not in [str(n + 1) for n in range(FORMAT)]:
                raise InputError(
                    f"{path}: its format is {metadata.get('format', 'unknown')}, and this version "
                    f"of tfcrpn reads up to format {FORMAT}"
                )
            header = msgspec.convert(
                _current(msgspec.json.decode(metadata.get("header", ""))), kind
            )
            return header, {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, msgspec.DecodeError) as error:
        raise InputError(f"{path}: damaged, or not written by tfcrpn ({error})") from None
