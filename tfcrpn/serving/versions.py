"""Keeps the highest version in a folder loaded."""

import contextlib
import gc
import logging
import time
from dataclasses import dataclass
from pathlib import Path

from tensorflow_serving.apis.get_model_status_pb2 import ModelVersionStatus as Status

from tfcrpn.errors import InputError
from tfcrpn.serving.model import Model, cause_of

log = logging.getLogger(__name__)


def list_versions(base: Path) -> dict[int, Path]:
    return {int(path.name): path for path in base.iterdir() if path.name.isdecimal()}


@dataclass
class Failures:
    count: int = 0
    retry_at: float = 0.0


class Versions:
    """One thread calls `refresh`, and any may read `current` and `statuses`."""

    def __init__(self, base: Path, retries: int = 0, retry_seconds: float = 0) -> None:
        self.base, self._retries, self._retry_seconds = base, retries, retry_seconds
        self.current: Model | None = None
        self.statuses: dict[int, Status] = {}
        self._failures: dict[int, Failures] = {}

    def refresh(self) -> None:
        """Raises `InputError` only if the first version of all is broken."""
        with contextlib.suppress(OSError):  # a folder that has vanished may be on its way back
            self._follow(list_versions(self.base))

    def _follow(self, folders: dict[int, Path]) -> None:
        highest = max(folders, default=None)
        for version in self._failures.keys() - {highest}:
            del self._failures[version]
            self._report(version, Status.END, self.statuses[version].status.error_message)
        if highest == (self.current and self.current.version):
            return
        if highest is None:
            self._replace(None)
        elif model := self._load(highest, folders[highest]):
            self._replace(model)

    def _load(self, version: int, folder: Path) -> Model | None:
        failures = self._failures.get(version, Failures())
        if failures.count > self._retries or time.monotonic() < failures.retry_at:
            return None
        is_first = not self.statuses
        self._report(version, Status.LOADING)
        try:
            model = Model(folder, version)
        except Exception as error:  # a damaged export can raise nearly anything
            message = f"{folder}: cannot be served: {cause_of(error)}"
            if is_first:
                raise InputError(message) from None
            log.error("%s", message)
            self._failures[version] = Failures(
                failures.count + 1, time.monotonic() + self._retry_seconds
            )
            self._report(
                version, Status.LOADING if failures.count < self._retries else Status.END, message
            )
            return None
        self._failures.pop(version, None)
        return model

    def _replace(self, model: Model | None) -> None:
        retired = self.current.version if self.current else None
        self.current = model
        if model:
            self._report(model.version, Status.AVAILABLE)
            log.info("Version %d is available", model.version)
        if retired is not None:
            self._report(retired, Status.END)
            gc.collect()  # a graph is full of cycles

    def _report(self, version: int, state: int, error: str = "") -> None:
        outcome = {"error_code": "UNKNOWN" if error else "OK", "error_message": error}
        # A new dict, because other threads may be reading the old one.
        self.statuses = self.statuses | {
            version: Status(version=version, state=state, status=outcome)
        }
