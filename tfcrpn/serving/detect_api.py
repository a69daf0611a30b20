"""`POST /v1/detect`: any file that `tfcrpn detect` reads goes in, and its JSON comes out."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Annotated, NamedTuple

import msgspec
from grpc import StatusCode
from PIL import EpsImagePlugin

from tfcrpn.engines import Arrays
from tfcrpn.errors import InputError, UsageError
from tfcrpn.images import Page, Picture, count_pixels, pages
from tfcrpn.reading.direction import Direction
from tfcrpn.serving.errors import RequestError, invalid
from tfcrpn.serving.export_detector import EXPORT_AGAIN, ExportDetector
from tfcrpn.serving.model import Model
from tfcrpn.serving.scheduler import Job, check_count
from tfcrpn.serving.uploads import Parameters, Upload

EpsImagePlugin.gs_binary = False  # an EPS file is a program, and Pillow would have it run


class Options(msgspec.Struct, forbid_unknown_fields=True):
    threshold: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    text: bool = False
    direction: Direction = "auto"


class Input(NamedTuple):
    name: str
    picture: Picture
    pixels: int


class JobDetector(ExportDetector):
    """Runs the loaded export, within one request's deadline."""

    def __init__(self, job: Job, model: Model, options: Options) -> None:
        try:
            super().__init__(options.threshold, options.text, options.direction)
        except ModuleNotFoundError as error:
            raise RequestError(StatusCode.FAILED_PRECONDITION, str(error)) from None
        self._job, self._model = job, model

    def _predict(self, signature: str, inputs: Arrays) -> Arrays:
        if signature not in self._model.signatures:
            raise UsageError(EXPORT_AGAIN)
        try:
            return self._model.run(signature, inputs, self._job.seconds_left())
        except RequestError as error:
            if error.code == StatusCode.INVALID_ARGUMENT:
                raise InputError(str(error)) from None
            raise


async def detect(job: Job, model: Model, files: list[Upload], parameters: Parameters) -> list[str]:
    """One line of JSON for each page of each file."""
    detector = JobDetector(job, model, _options(parameters))

    def line_of(item: Input) -> str:
        page = {"page": item.picture.number} if isinstance(item.picture, Page) else {}
        with _named(item.name):
            return detector(item.picture).to_json(image=item.name, **page)

    inputs = await job.scheduler.parse(lambda: _inputs(job, files))
    return [await job.run(functools.partial(line_of, item), item.pixels) for item in inputs]


def _options(parameters: Parameters) -> Options:
    if len(dict(parameters)) < len(parameters):
        raise invalid("a parameter is given twice")
    try:
        return msgspec.convert(dict(parameters), Options, strict=False)
    except msgspec.ValidationError as error:
        known = ", ".join(Options.__struct_fields__)
        raise invalid(f"{error}; the parameters are {known}") from None


def _inputs(job: Job, files: list[Upload]) -> list[Input]:
    """Checks every page against the limits, before any is decoded."""
    inputs: list[Input] = []
    for name, data in files:
        with _named(name):
            pictures = pages(data)
        check_count(len(inputs) + len(pictures))
        inputs += [Input(name, each, job.allow(count_pixels(each))) for each in pictures]
    return inputs


@contextlib.contextmanager
def _named(name: str) -> Iterator[None]:
    """Fails the request, with the file's name where the library calls all bytes "image"."""
    try:
        yield
    except InputError as error:
        raise invalid(name + str(error).removeprefix("image")) from None
    except UsageError as error:
        raise RequestError(StatusCode.FAILED_PRECONDITION, str(error)) from None
