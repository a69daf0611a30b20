"""A run's checkpoint: one file with the weights, the optimiser and how far the run has come."""

from contextlib import AbstractContextManager
from pathlib import Path

import filelock
import keras
import msgspec

from tfcrpn.config import Settings
from tfcrpn.errors import InputError
from tfcrpn.model.network import TextNetwork
from tfcrpn.model.storage import MODEL_FILE, Weights, read_arrays, write_arrays
from tfcrpn.training.plan import RETUNED, Plan

CHECKPOINT_FILE = "checkpoint.safetensors"


class Progress(msgspec.Struct):
    step: int = 0
    seconds: float = 0.0
    validations: int = 0  # how many of the schedule's are done
    best_f: float = -1.0


class Header(Settings, frozen=True):
    plan: Plan
    progress: Progress


def lock(folder: Path) -> AbstractContextManager:
    """Keeps other trainers out of a folder. The lock goes with its process, however that ends."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        return filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"{folder} is being trained by another process") from None


def find_checkpoint(folder: Path, plan: Plan) -> tuple[Plan, Progress, Weights] | None:
    """The plan that this run began with, and where it got to. Refuses another run's folder."""
    advice = "choose another --out, and add --init to start from this one"
    if not (folder / CHECKPOINT_FILE).exists():
        if (folder / MODEL_FILE).exists():
            raise InputError(f"{folder} already holds a model; {advice}")
        return None
    header, state = read_arrays(folder / CHECKPOINT_FILE, Header)
    excused = RETUNED if header.plan.edition < plan.edition else ()
    changed = [name for name in _differences(header.plan, plan) if not name.startswith(excused)]
    if changed:
        raise InputError(f"{folder} holds a run with another {', '.join(changed)}; {advice}")
    return header.plan, header.progress, state


def save_checkpoint(folder: Path, plan: Plan, progress: Progress, network: TextNetwork) -> None:
    state = {name: variable.numpy() for name, variable in _variables(network).items()}
    write_arrays(folder / CHECKPOINT_FILE, Header(plan, progress), state)


def restore(network: TextNetwork, state: Weights) -> None:
    for name, variable in _variables(network).items():
        # A loss scale exists only in mixed precision, which depends on the machine.
        if name in state or not name.startswith("loss_scale/"):
            variable.assign(state[name])


def _variables(network: TextNetwork) -> dict[str, keras.Variable]:
    return network.named_variables() | {v.path: v for v in network.optimizer.variables}


def _differences(old: object, new: object, path: str = "") -> list[str]:
    if not (isinstance(old, Settings) and isinstance(new, Settings)):
        return [] if old == new else [path.removeprefix(".").removeprefix("recipe.")]
    return [
        difference
        for name in old.__struct_fields__
        for difference in _differences(getattr(old, name), getattr(new, name), f"{path}.{name}")
    ]
