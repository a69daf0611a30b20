"""A run's checkpoint: one file with the weights, the optimiser and how far the run has come."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import filelock
import msgspec

from tfcrpn.config import Settings
from tfcrpn.errors import InputError
from tfcrpn.model.storage import Weights, read_arrays, write_arrays
from tfcrpn.training.plan import Plan

if TYPE_CHECKING:  # a checkpoint's plan decides how Keras is started
    import keras

    from tfcrpn.model.network import TextNetwork

CHECKPOINT_FILE = "checkpoint.safetensors"


class Progress(msgspec.Struct):
    step: int = 0
    seconds: float = 0.0
    validations: int = 0  # how many of the schedule's are done
    start_f: float | None = None  # of the model that fine-tuning began with
    best_f: float = -1.0
    best_step: int | None = None  # that the saved model is from
    is_finishing: bool = False  # the steps are done, and the saved model is not yet complete


class Header(Settings, frozen=True):
    plan: Plan
    progress: Progress


class Checkpoint(NamedTuple):
    plan: Plan
    progress: Progress
    state: Weights


def lock(folder: Path) -> AbstractContextManager:
    """Keeps other trainers out of a folder. The lock goes with its process, however that ends."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        return filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"{folder} is being trained by another process") from None


def load_checkpoint(folder: Path) -> Checkpoint | None:
    if not (folder / CHECKPOINT_FILE).exists():
        return None
    header, state = read_arrays(folder / CHECKPOINT_FILE, Header)
    return Checkpoint(header.plan, header.progress, state)


def save_checkpoint(folder: Path, plan: Plan, progress: Progress, network: "TextNetwork") -> None:
    state = {name: variable.numpy() for name, variable in _variables(network).items()}
    write_arrays(folder / CHECKPOINT_FILE, Header(plan, progress), state)


def restore(network: "TextNetwork", state: Weights) -> None:
    for name, variable in _variables(network).items():
        # A loss scale exists only in mixed precision, which depends on the machine.
        if name in state or not name.startswith("loss_scale/"):
            variable.assign(state[name])


def _variables(network: "TextNetwork") -> dict[str, "keras.Variable"]:
    return network.named_variables() | {v.path: v for v in network.optimizer.variables}
