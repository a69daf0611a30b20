"""How a request fails, in terms that both gRPC and REST can report."""

from grpc import StatusCode

LONGEST_MESSAGE = 1024  # gRPC drops a reply whose status is too long


class RequestError(Exception):
    def __init__(self, code: StatusCode, message: str) -> None:
        super().__init__(message[:LONGEST_MESSAGE])
        self.code = code


def invalid(message: str) -> RequestError:
    return RequestError(StatusCode.INVALID_ARGUMENT, message)
