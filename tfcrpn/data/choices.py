"""`--read-as`: the user's answers to what label files leave open."""

from collections.abc import Collection, Sequence

from tfcrpn.errors import InputError

CHOICES = {
    "stored": "the pixels as the file stores them",
    "turned": "the picture as a viewer turns it",
    "icdar": "x1,y1,...,x4,y4,text",
    "index-first": "index,x1,y1,...,x4,y4,text",
    "score-first": "score,x1,y1,...,x4,y4",
    "xs-then-ys": "x1,...,x4,y1,...,y4,text",
    "dota": "x1 y1 ... x4 y4 category difficult",
    "directed": "polygons that start at the text's top-left",
}


def choose(doubt: str, possible: Sequence[str], read_as: Collection[str]) -> str:
    """The one of `possible` that is left, or that the user chose. `doubt` opens the error."""
    chosen = [name for name in possible if name in read_as or len(possible) == 1]
    if len(chosen) == 1:
        return chosen[0]
    meanings = " or ".join(CHOICES[name] for name in possible)
    options = " or ".join(f"--read-as {name}" for name in possible)
    raise InputError(
        f"{doubt} {meanings}; choose with {options}, and see the result with check-data --draw"
    )
