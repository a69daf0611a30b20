"""Turning a user's request into the plan of a run. Mistakes surface here, before Keras starts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import field
from msgspec.structs import asdict, replace

from tfcrpn.config import BackboneName, Settings
from tfcrpn.data.sources import LIVE_SOURCES, Labelled, Source, open_sources
from tfcrpn.errors import UsageError
from tfcrpn.model.storage import SHIPPED, Description, Weights, load_model
from tfcrpn.training.recipe import Recipe, load_recipe, stated_settings

# Rendered once by scripts/make_replay.py, so that fine-tuning needs no fonts.
REPLAY_SET = Path(__file__).with_name("replay.zip")
REPLAY_SHARE = 0.3
LEAST_VALIDATION = 20  # pictures of each data set, up to a third of it


class Request(NamedTuple):
    """The options of `tfcrpn train` that decide what is learnt. None leaves one to the recipe."""

    data: Sequence[str]
    recipe: str = "words"
    mix: Sequence[float] | None = None
    init: str | None = None
    backbone: BackboneName | None = None
    seed: int = 0
    steps: int | None = None
    minutes: float | None = None
    batch: int | None = None
    replay: float | None = None
    read_as: Sequence[str] = ()


class Plan(Settings, frozen=True):
    """Everything about a run, as settled at its start. The defaults are those of formats 1 to 3."""

    recipe: Recipe
    data: tuple[str, ...]  # the sources' fingerprints
    mix: tuple[float, ...]
    init: str | None
    seed: int
    replay: float = 0.0  # the share of examples that come from `REPLAY_SET`
    least_validation: int = 0
    asked: dict[str, Any] = field(default_factory=dict)  # what the user stated, by dotted name

    @property
    def shares(self) -> list[float]:
        """Of the examples, for each source that `open_data` returns."""
        own = [share * (1 - self.replay) for share in self.mix]
        return [*own, self.replay] if self.replay else own


class Run(NamedTuple):
    plan: Plan
    sources: list[Source]
    start: Weights | None  # those of `init`, or of the recipe's `backbone_from`


def make_plan(request: Request) -> Run:
    if request.mix and len(request.mix) != len(request.data):
        count = len(request.data)
        raise UsageError(f"--mix needs one weight for each of the {count} --data sources")
    if request.seed < 0:
        raise UsageError("--seed cannot be negative")
    if not 0 <= (replay := _replay_share(request)) < 1:
        raise UsageError("--replay is a share of the examples: at least 0, and below 1")

    recipe, start = load_recipe(request.recipe), None
    recipe = recipe.but(architecture=recipe.architecture.but(backbone=request.backbone))
    if request.init:
        description, start = load_model(request.init)
        recipe = _for_fine_tuning(recipe, description, request.init)
    elif recipe.backbone_from:
        start = _backbone_of(recipe.backbone_from, recipe.architecture.backbone)
    schedule = recipe.schedule.but(
        steps=request.steps, minutes=request.minutes, batch=request.batch
    )
    recipe = recipe.but(schedule=replace(schedule, minutes=None) if request.steps else schedule)

    sources = open_data(request, recipe, LEAST_VALIDATION, replay)
    own = sources[: len(request.data)]
    data, weights = tuple(s.fingerprint for s in own), request.mix or [s.size for s in own]
    mix = tuple(weight / sum(weights) for weight in weights)
    plan = Plan(
        recipe, data, mix, request.init, request.seed, replay, LEAST_VALIDATION, _asked(request)
    )
    return Run(plan, sources, start)


def open_data(
    request: Request, recipe: Recipe, least_validation: int, replay: float
) -> list[Source]:
    """The user's sources, and then the replayed one if any."""
    unit = recipe.decoding.unit
    sources = open_sources(request.data, unit, request.read_as, least_validation)
    if replay:
        # A model without a line head learns its one unit from the labels that it is given.
        sources.append(Labelled(str(REPLAY_SET), "words" if recipe.architecture.lines else unit))
    return sources


def _replay_share(request: Request) -> float:
    if request.replay is not None:
        return request.replay
    has_synthetic = any(name in LIVE_SOURCES for name in request.data)
    return REPLAY_SHARE if request.init in SHIPPED and not has_synthetic else 0.0


def _asked(request: Request) -> dict[str, Any]:
    options = {
        "mix": request.mix and list(request.mix),
        "replay": request.replay,
        "architecture.backbone": request.backbone,
        "schedule.steps": request.steps,
        "schedule.minutes": request.minutes,
        "schedule.batch": request.batch,
    }
    given = {name: value for name, value in options.items() if value is not None}
    return stated_settings(request.recipe) | given


def _backbone_of(model: str, wanted: BackboneName) -> Weights:
    description, weights = load_model(model)
    if (kind := description.architecture.backbone) != wanted:
        raise UsageError(f"backbone_from: the backbone of {model} is {kind}, not {wanted}")
    return {name: weight for name, weight in weights.items() if name.startswith("backbone/")}


def _for_fine_tuning(recipe: Recipe, start: Description, name: str) -> Recipe:
    """The recipe with the starting model's layers, and with its way of decoding them."""
    own, decoding = start.architecture, start.decoding
    shapes = {key: getattr(own, key) for key in ("neck_channels", "lines", "letters")}
    if replace(recipe.architecture, **shapes) != own:
        raise UsageError(f"{name} has another architecture; give its --recipe and --backbone")
    # The orientation classifier shares no weights with the rest, so it can be added or left out.
    letters = recipe.architecture.letters and (own.letters or recipe.architecture.letters)
    kept: dict[str, object] = {"thresholds": decoding.thresholds | recipe.decoding.thresholds}
    if decoding.unit == "lines":
        kept["unit"] = "lines"
    if recipe.architecture.lines and not own.lines:
        kept |= {key: getattr(decoding, key) for key in ("dense", "refine_dense", "fine_print")}
    return recipe.but(
        architecture=replace(own, letters=letters),
        decoding=recipe.decoding.but(**kept),
        schedule=recipe.fine_tuning and recipe.schedule.but(**asdict(recipe.fine_tuning)),
    )
