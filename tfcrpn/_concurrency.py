"""Counting cores, and working ahead of a consumer."""

import collections
import contextlib
import itertools
import math
import os
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor
from pathlib import Path
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")

CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")  # where Linux shows a container its limit


def usable_cores() -> int:
    """The cores that this process may run on, or fewer if its container has a CPU limit."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with contextlib.suppress(OSError, ValueError):  # without a limit, the quota is "max"
        quota, period = map(int, CPU_QUOTA.read_text().split())
        return min(cores or 1, math.ceil(quota / period))
    return cores or 1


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
