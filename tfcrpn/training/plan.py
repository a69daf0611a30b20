"""Turning a user's choices into the plan of a run. Mistakes surface here, before Keras starts."""

from collections.abc import Collection, Sequence

from msgspec.structs import asdict, replace

from tfcrpn.config import BackboneName, Settings
from tfcrpn.data.sources import Source, open_sources
from tfcrpn.errors import UsageError
from tfcrpn.model.storage import Description, Weights, load_model
from tfcrpn.training.recipe import Recipe, load_recipe

EDITION = 5  # of the shipped recipes
# What differs in earlier editions. A run that began under one resumes with its own values.
RETUNED = (
    "edition",
    "architecture",
    "augmentation",
    "decoding",
    "fine_tuning",
    "objective",
    "schedule.learning_rate",
)


class Plan(Settings, frozen=True):
    """What makes two runs the same run."""

    recipe: Recipe
    data: tuple[str, ...]  # the sources' fingerprints
    mix: tuple[float, ...]
    init: str | None
    seed: int
    edition: int = 1


def make_plan(
    recipe_name: str,
    data: Sequence[str],
    mix: Sequence[float] | None = None,
    init: str | None = None,
    backbone: BackboneName | None = None,
    seed: int = 0,
    schedule_changes: dict[str, float | None] | None = None,
    read_as: Collection[str] = (),
) -> tuple[Plan, list[Source], Weights | None]:
    """Returns the plan, its data, and the weights of `init`."""
    if mix and len(mix) != len(data):
        raise UsageError(f"--mix needs one weight for each of the {len(data)} --data sources")
    if seed < 0:
        raise UsageError("--seed cannot be negative")
    recipe, changes = load_recipe(recipe_name), schedule_changes or {}
    architecture, schedule = recipe.architecture.but(backbone=backbone), recipe.schedule
    start = None
    if init:
        description, start = load_model(init)
        recipe = _fitted(recipe.but(architecture=architecture), description, init)
        architecture = recipe.architecture
        if recipe.fine_tuning:
            schedule = schedule.but(**asdict(recipe.fine_tuning))
    schedule = schedule.but(**changes)
    if changes.get("steps"):
        schedule = replace(schedule, minutes=None)

    sources = open_sources(data, recipe.decoding.unit, read_as)
    weights = mix or [source.size for source in sources]
    plan = Plan(
        recipe.but(architecture=architecture, schedule=schedule),
        tuple(source.fingerprint for source in sources),
        tuple(weight / sum(weights) for weight in weights),
        init,
        seed,
        EDITION,
    )
    return plan, sources, start


def _fitted(recipe: Recipe, start: Description, name: str) -> Recipe:
    """The recipe with the starting model's layers, and with its way of decoding them."""
    own, decoding = start.architecture, start.decoding
    shapes = {field: getattr(own, field) for field in ("neck_channels", "lines", "letters")}
    if replace(recipe.architecture, **shapes) != own:
        raise UsageError(f"{name} has another architecture; give its --recipe and --backbone")
    # The orientation classifier shares no weights with the rest, so it can be added or left out.
    letters = recipe.architecture.letters and (own.letters or recipe.architecture.letters)
    kept = {"unit": "lines"} if decoding.unit == "lines" else {}
    if recipe.architecture.lines and not own.lines:
        kept |= {
            field: getattr(decoding, field) for field in ("dense", "refine_dense", "fine_print")
        }
    return recipe.but(
        architecture=replace(own, letters=letters), decoding=recipe.decoding.but(**kept)
    )
