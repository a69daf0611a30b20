"""Errors that the user can act on. The command line prints them as one line."""


class InputError(ValueError):
    """A picture, label file, model or run folder cannot be used. The message says which and why."""


class UsageError(ValueError):
    """The options given do not go together."""
