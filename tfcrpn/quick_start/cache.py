"""The traced graphs in the user's cache folder."""

import contextlib
import hashlib
import importlib.metadata
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import msgspec
import platformdirs

from tfcrpn.model.storage import StoredModel
from tfcrpn.quick_start.session import Session, tensorflow_library

KEPT = 8  # graphs; the one used longest ago makes room
SETTINGS = ("CUDA_VISIBLE", "KERAS_", "ONEDNN_", "TF_ENABLE_", "TFCRPN_")  # in the environment


class Graph(msgspec.Struct):
    """The arguments of a `Session`."""

    graph_def: bytes
    feed: str
    fetches: list[str]
    op_libraries: list[str]


def entry_for(model: StoredModel, options: object) -> Path:
    """A file named after all that a graph depends on, so that it cannot be out of date."""
    package = Path(__file__).parents[1]
    code = [path for path in sorted(package.rglob("*")) if path.suffix in (".py", ".so", ".json")]
    facts = (
        model.description.architecture,
        options,
        [(path, path.stat().st_mtime_ns, path.stat().st_size) for path in code],
        [importlib.metadata.version(name) for name in ("tensorflow", "keras")],
        sorted(item for item in os.environ.items() if item[0].startswith(SETTINGS)),
        _processor(),  # which decides the precision; a home folder may serve several machines
    )
    digest = hashlib.sha256(ascii(facts).encode())
    for name, weight in sorted(model.weights.items()):
        digest.update(name.encode() + weight.tobytes())
    folder = os.environ.get("TFCRPN_CACHE_DIR") or platformdirs.user_cache_dir("tfcrpn")
    return Path(folder, f"tfcrpn-{digest.hexdigest()[:32]}.graph")


def recall(entry: Path) -> Session | None:
    try:
        graph = msgspec.msgpack.decode(entry.read_bytes(), type=Graph)
        session = Session(*msgspec.structs.astuple(graph))
    except (OSError, RuntimeError, msgspec.DecodeError):
        return None
    with contextlib.suppress(OSError):
        entry.touch()
    return session


def remember(entry: Path, function: Any) -> None:
    """Keeps the graph of a `tf.function`, if it is whole in itself and runs on the CPU."""
    from tfcrpn.ops import native, runtime

    if not runtime.ON_TENSORFLOW:  # Keras's own settings file may say so
        return
    import tensorflow as tf

    traced = function.get_concrete_function()
    if traced.captured_inputs or tf.config.list_physical_devices("GPU"):
        return
    graph = Graph(
        traced.graph.as_graph_def().SerializeToString(),
        traced.inputs[0].op.name,
        [output.op.name for output in traced.outputs],
        [str(native.LIBRARY)] if native.library() else [],
    )
    # Without a cache that can be written, every run is merely a first run.
    with contextlib.suppress(OSError):
        entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=entry.parent) as scratch:
            partial = Path(scratch, entry.name)
            partial.write_bytes(msgspec.msgpack.encode(graph))
            partial.replace(entry)
        for old in sorted(entry.parent.glob("tfcrpn-*.graph"), key=os.path.getmtime)[:-KEPT]:
            old.unlink()


def is_useful() -> bool:
    is_backend = os.environ.get("KERAS_BACKEND", "tensorflow") == "tensorflow"
    return is_backend and "tensorflow" not in sys.modules and bool(tensorflow_library())


def _processor() -> list[str]:
    rows = Path("/proc/cpuinfo").read_text().splitlines()
    return sorted({row for row in rows if row.startswith(("flags", "Features"))})
