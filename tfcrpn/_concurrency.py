"""Working ahead of a consumer."""

import collections
import itertools
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")


def map_ahead(
    function: Callable[[A], B], items: Iterable[A], pool: Executor, ahead: int
) -> Generator[B]:
    """Like `pool.map`, but takes only `ahead` items early, and shuts the pool down when closed."""
    try:
        futures = (pool.submit(function, item) for item in items)
        pending = collections.deque(itertools.islice(futures, ahead))
        while pending:
            yield pending.popleft().result()
            pending.extend(itertools.islice(futures, 1))
    finally:
        pool.shutdown(cancel_futures=True)
