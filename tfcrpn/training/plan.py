"""Turning a user's choices into the plan of a run. Mistakes surface here, before Keras starts."""

from collections.abc import Sequence

from msgspec.structs import asdict, replace

from tfcrpn.config import BackboneName, Settings
from tfcrpn.data.sources import Source, open_sources
from tfcrpn.errors import UsageError
from tfcrpn.model.storage import Weights, load_model
from tfcrpn.training.recipe import Recipe, load_recipe

EDITION = 4  # of the shipped recipes
# What differs in earlier editions. A run that began under one resumes with its own values.
RETUNED = (
    "edition",
    "architecture.letters",
    "augmentation.any_angle",
    "augmentation.quarter_turn",
    "augmentation.scale",
    "augmentation.word_height",
    "decoding.fused_corner",
    "decoding.lone_doubt",
    "decoding.margin",
    "decoding.min_pixels",
    "decoding.proposals",
    "decoding.sure_score",
    "objective.min_side",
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
        # The letter head shares no weights with the rest, so it can be added or left out.
        letters = description.architecture.letters
        if replace(architecture, letters=letters) != description.architecture:
            raise UsageError(f"{init} has another architecture; give its --recipe and --backbone")
        if architecture.letters:
            architecture = architecture.but(letters=letters)  # a trained one beats a new one
        if recipe.fine_tuning:
            schedule = schedule.but(**asdict(recipe.fine_tuning))
    schedule = schedule.but(**changes)
    if changes.get("steps"):
        schedule = replace(schedule, minutes=None)

    sources = open_sources(data)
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
