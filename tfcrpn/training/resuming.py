"""Deciding whether a request begins a run, or goes on with the one in its folder.

Only what the user stated is compared, so a run outlives changes to the shipped recipes.
"""

from pathlib import Path

from tfcrpn.config import Settings
from tfcrpn.errors import InputError
from tfcrpn.model.storage import MODEL_FILE
from tfcrpn.training.checkpoints import load_checkpoint
from tfcrpn.training.plan import Plan, Request, Run, make_plan, open_data

ADVICE = "choose another --out, and add --init to start from this one"


def open_run(request: Request, folder: Path) -> Run:
    """The run that the folder holds, with the plan that it began with, or else a new one."""
    run, checkpoint = make_plan(request), load_checkpoint(folder)
    if not checkpoint:
        if (folder / MODEL_FILE).exists():
            raise InputError(f"{folder} already holds a model; {ADVICE}")
        return run
    begun = checkpoint.plan
    if changed := _changes_asked_for(begun, run.plan):
        raise InputError(f"{folder} holds a run with another {', '.join(changed)}; {ADVICE}")
    if begun == run.plan:
        return run
    return Run(begun, open_data(request, begun.recipe, begun.least_validation, begun.replay), None)


def _changes_asked_for(begun: Plan, wanted: Plan) -> list[str]:
    old, new = begun.asked, wanted.asked
    if old and old["base"] != new["base"]:
        return ["recipe"]
    restated = [name for name in old | new if old.get(name) != new.get(name)]
    # Formats 1 to 3 do not name their recipe, which only its network tells from the others.
    restated += ["data", "init", "seed", "architecture.backbone", "architecture.neck"]
    return [
        name
        for name in _differences(begun, wanted)
        if any(_is_within(name, other) or _is_within(other, name) for other in restated)
    ]


def _is_within(name: str, table: str) -> bool:
    return f"{name}.".startswith(f"{table}.")


def _differences(old: object, new: object, path: str = "") -> list[str]:
    if not (isinstance(old, Settings) and isinstance(new, Settings)):
        return [] if old == new else [path.removeprefix(".").removeprefix("recipe.")]
    return [
        difference
        for name in old.__struct_fields__
        for difference in _differences(getattr(old, name), getattr(new, name), f"{path}.{name}")
    ]
