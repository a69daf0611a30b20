"""Errors that the user can act on. The command line prints them as one line."""

import contextlib
from collections.abc import Iterator


class InputError(ValueError):
    """A picture, label file, model or run folder cannot be used. The message says which and why."""


class UsageError(ValueError):
    """The options given do not go together."""


@contextlib.contextmanager
def needing_full_install() -> Iterator[None]:
    """Says what to install if an import inside fails, as many do in the lite install."""
    try:
        yield
    except ModuleNotFoundError as error:
        if not error.name or error.name.startswith("tfcrpn"):
            raise
        raise ModuleNotFoundError(
            f"this needs {error.name}, which comes with the full install: "
            "run `pip install .` in a clone of tfcrpn"
        ) from error
