"""A recipe is everything about a training run but its data. The shipped ones are in recipes/."""

import math
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import msgspec

from tfcrpn.config import Architecture, Count, Decoding, Objective, Positive, Settings, Share
from tfcrpn.data.augmentation import Augmentation
from tfcrpn.errors import InputError

RECIPES = {path.stem: path for path in sorted(Path(__file__).with_name("recipes").glob("*.toml"))}


class Schedule(Settings, frozen=True):
    """Points in time are shares of the budget, so that one schedule suits any length of run."""

    optimizer: Literal["sgd", "adam"]
    learning_rate: Positive
    batch: Count
    steps: Count
    minutes: Positive | None = None  # replaces `steps` as the budget
    weight_decay: float = 0.0
    clip_norm: Positive | None = None
    warmup: Share = 0.0
    drops: tuple[Share, ...] = ()  # the rate falls tenfold at each
    decay_from: Share = 1.0  # from here the rate falls linearly to nothing
    averaging: Share = 0.0  # how much of the weights' moving average each step keeps
    validations: Count = 10
    validation_pictures: Count = 300  # at most, over all sources

    def progress(self, step: int, seconds: float) -> float:
        return min(seconds / (60 * self.minutes) if self.minutes else step / self.steps, 1.0)

    def rate_at(self, progress: float) -> float:
        rise = min(0.01 + progress / self.warmup, 1) if self.warmup else 1
        fall = (1 - progress) / (1 - self.decay_from) if progress > self.decay_from else 1
        drops = math.prod(0.1 for drop in self.drops if progress >= drop)
        return self.learning_rate * rise * fall * drops


class FineTuning(Settings, frozen=True):
    """What replaces the schedule's own when a run starts from a trained model."""

    learning_rate: Positive
    steps: Count
    drops: tuple[Share, ...] = ()


class Recipe(Settings, frozen=True):
    architecture: Architecture
    decoding: Decoding
    schedule: Schedule
    fine_tuning: FineTuning | None = None
    objective: Objective = Objective()
    augmentation: Augmentation = Augmentation()
    imagenet: bool = True  # where the backbone starts, if not from a trained model
    backbone_from: str | None = None  # a model whose backbone replaces ImageNet's as the start
    litert: bool = True  # whether the run ends by writing model.tflite

    def __post_init__(self) -> None:
        if self.decoding.proposals not in self.architecture.modes:
            raise ValueError(f"these heads cannot make {self.decoding.proposals} proposals")
        dense = self.architecture.dense
        if dense and dense.geometry != "seamless" and self.decoding.dense.merge == "components":
            raise ValueError("merging by components needs the seamless geometry")


def load_recipe(name: str) -> Recipe:
    """A shipped recipe, or a TOML file. A file may say `base = "words"` and give only changes."""
    try:
        return msgspec.convert(_with_base(_own_table(name)), Recipe)
    except FileNotFoundError:
        raise InputError(f"{name}: not a file, nor one of {', '.join(RECIPES)}") from None
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None


def stated_settings(name: str) -> dict[str, Any]:
    """What a recipe that loads says for itself, by dotted name: its `base`, and its changes."""
    return {"base": None} | dict(_leaves(_own_table(name)))


def _own_table(name: str) -> dict[str, Any]:
    return {"base": name} if name in RECIPES else _read(Path(name))


def _read(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text("utf-8-sig"))


def _leaves(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _with_base(table: dict[str, Any]) -> dict[str, Any]:
    if (base := table.pop("base", None)) is None:
        return table
    if str(base) not in RECIPES:
        raise ValueError(f"base must be one of {', '.join(RECIPES)}")
    return _overlaid(_with_base(_read(RECIPES[base])), table)


def _overlaid(base: Any, changes: Any) -> Any:
    if changes is False and isinstance(base, dict):
        return None  # TOML has no null to switch a head off with
    if isinstance(base, dict) and isinstance(changes, dict):
        return base | {key: _overlaid(base.get(key), value) for key, value in changes.items()}
    return changes
