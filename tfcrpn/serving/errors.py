"""How a request fails, in terms that both gRPC and REST can report."""

import asyncio
import contextlib
import logging
from collections.abc import Iterator

from grpc import StatusCode

log = logging.getLogger(__name__)

LONGEST_MESSAGE = 1024  # gRPC drops a reply whose status is too long


class RequestError(Exception):
    def __init__(self, code: StatusCode, message: str) -> None:
        super().__init__(message[:LONGEST_MESSAGE])
        self.code = code


def invalid(message: str) -> RequestError:
    return RequestError(StatusCode.INVALID_ARGUMENT, message)


@contextlib.contextmanager
def logged(request: str) -> Iterator[None]:
    """Logs one line if the request fails. Quoting keeps a caller's text on that line."""
    try:
        yield
    except RequestError as error:
        log.warning("%s failed with %s: %r", request, error.code.name, str(error))
        raise
    except asyncio.CancelledError:
        log.warning("%s was cancelled by its caller", request)
        raise
