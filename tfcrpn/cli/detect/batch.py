"""Working through many files, several at a time, and putting their results out in order."""

from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

from tfcrpn._concurrency import map_ahead
from tfcrpn.cli.detect.inputs import Input
from tfcrpn.cli.detect.outputs import Output
from tfcrpn.detector import BaseDetector, memory_share
from tfcrpn.errors import InputError


def detect_all(
    detector: BaseDetector, inputs: Sequence[Input], output: Output[Any]
) -> Generator[InputError | None]:
    """Yields for each input, in order, why it failed, or None once its results are out."""

    def process(item: Input) -> Any:
        try:
            return output.process(item, detector)
        except ConnectionError:  # the server is down for the other pictures too
            raise
        except (InputError, OSError) as error:
            return _failure(item, error)

    pool, ahead = ThreadPoolExecutor(detector.threads), 2 * detector.threads
    results = map_ahead(process, inputs, pool, ahead, lambda item: memory_share(item.picture))
    with output.running(), closing(results):
        for item, result in zip(inputs, results, strict=True):
            if isinstance(result, InputError):
                output.record_failure(item)
                yield result
            else:
                yield _record(output, item, result)


def _record(output: Output[Any], item: Input, result: Any) -> InputError | None:
    try:
        output.record(item, result)
    except BrokenPipeError:
        raise
    except (InputError, OSError) as error:
        return _failure(item, error)
    return None


def _failure(item: Input, error: InputError | OSError) -> InputError:
    """A new error, without the traceback, which holds the pixels."""
    if isinstance(error, InputError):
        return InputError(*error.args)
    return InputError(f"{item.path}: its results were not written: {error}")
