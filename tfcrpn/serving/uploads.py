"""Reading an HTTP request's body, which counts against the limits as it arrives."""

import io
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from aiohttp import BodyPartReader, http_exceptions, web

from tfcrpn.serving.errors import invalid
from tfcrpn.serving.scheduler import MOST_PICTURES, Job

Parameters = list[tuple[str, str]]


class Upload(NamedTuple):
    name: str
    data: bytes


async def read(next_chunk: Callable[[], Awaitable[bytes]], job: Job) -> bytes:
    body = io.BytesIO()
    try:
        while chunk := await next_chunk():
            job.hold(body.write(chunk))
    except web.RequestPayloadError as error:
        raise invalid(f"the body cannot be read: {error}") from None
    return body.getvalue()


async def files_and_parameters(request: web.Request, job: Job) -> tuple[list[Upload], Parameters]:
    """A form's files, and its other fields after the query's. Any other body is one file."""
    files: list[Upload] = []
    parameters = list(request.query.items())
    if request.content_type != "multipart/form-data":
        return [Upload("body", await read(request.content.readany, job))], parameters
    try:
        async for part in await request.multipart():
            if not isinstance(part, BodyPartReader) or len(files + parameters) > 2 * MOST_PICTURES:
                raise ValueError("it has too many parts, or parts within parts")
            data = await read(part.read_chunk, job)
            if part.filename is None:
                parameters.append((part.name or "", data.decode(errors="replace")))
            else:
                files.append(Upload(part.filename, data))
    except (ValueError, web.RequestPayloadError, http_exceptions.HttpProcessingError) as error:
        raise invalid(f"the form cannot be read: {error}") from None
    if not files:
        raise invalid("the form holds no file")
    return files, parameters
