"""Counting cores, and working ahead of a consumer."""

import collections
import contextlib
import math
import os
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future
from pathlib import Path

CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")  # where Linux shows a container its limit


def usable_cores() -> int:
    """The cores that this process may run on, or fewer if its container has a CPU limit."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with contextlib.suppress(OSError, ValueError):  # without a limit, the quota is "max"
        quota, period = map(int, CPU_QUOTA.read_text().split())
        return min(cores or 1, math.ceil(quota / period))
    return cores or 1


def map_ahead[A, B](
    function: Callable[[A], B],
    items: Iterable[A],
    pool: Executor,
    ahead: int,
    share: Callable[[A], float] = lambda _: 0,
) -> Generator[B]:
    """Like `pool.map`, but takes only `ahead` items early, and shuts the pool down when closed.

    Each item takes a `share` of a budget. One that does not fit waits, if need be to run alone.
    """
    pending: collections.deque[tuple[Future[B], float]] = collections.deque()
    try:
        for item in items:
            needed = share(item)
            while pending and needed + sum(taken for _, taken in pending) > 1:
                yield pending.popleft()[0].result()
            pending.append((pool.submit(function, item), needed))
            if len(pending) >= ahead:
                yield pending.popleft()[0].result()
        while pending:
            yield pending.popleft()[0].result()
    finally:
        pool.shutdown(cancel_futures=True)
