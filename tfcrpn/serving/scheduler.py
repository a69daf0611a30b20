"""The queue in front of the model, and the limits that keep requests within the memory."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from grpc import StatusCode

from tfcrpn.serving.errors import RequestError, invalid

MOST_PICTURES = 1000  # in a request: TF Serving's max_batch_size


@dataclass(frozen=True)
class Limits:
    """Each is the flag of `tfcrpn serve` that has its name."""

    workers: int
    max_queued_requests: int
    max_queued_bytes: int
    max_request_bytes: int
    max_pixels: int
    max_pixels_in_flight: int


def check_count(pictures: int) -> None:
    if pictures > MOST_PICTURES:
        raise invalid(f"the request has {pictures} pictures, and the limit is {MOST_PICTURES}")


class Scheduler:
    """Runs pictures in turn, within the limits. Only the event loop's thread may call it."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._jobs: set[Job] = set()
        self._workers = ThreadPoolExecutor(limits.workers)
        self._parser = ThreadPoolExecutor(1)  # parsed JSON is many times the size of its text
        self._large_pixels = 0
        self._first_in_line, self._picture_done = asyncio.Lock(), asyncio.Event()

    @contextlib.asynccontextmanager
    async def job(self, seconds: float | None) -> AsyncIterator["Job"]:
        """Holds a place in the queue for one request, for `seconds` at most."""
        if len(self._jobs) >= self.limits.workers + self.limits.max_queued_requests:
            raise _queue_is_full()
        self._jobs.add(job := Job(self, None if seconds is None else time.monotonic() + seconds))
        try:
            async with asyncio.timeout(seconds):
                yield job
        except TimeoutError:
            raise RequestError(StatusCode.DEADLINE_EXCEEDED, "the request's time is up") from None
        finally:
            self._jobs.remove(job)

    def check_bytes(self, job: "Job") -> None:
        if job.bytes > self.limits.max_request_bytes:
            message = f"the request is over the limit of {self.limits.max_request_bytes} bytes"
            raise RequestError(StatusCode.RESOURCE_EXHAUSTED, message)
        if sum(each.bytes for each in self._jobs) > max(self.limits.max_queued_bytes, job.bytes):
            raise _queue_is_full()

    async def parse[T](self, work: Callable[[], T]) -> T:
        """Reads a request or writes a reply, without waiting for a worker."""
        return await asyncio.wrap_future(self._parser.submit(work))

    async def run[T](self, work: Callable[[], T], pixels: int) -> T:
        """Waits for a worker and, unless the picture is small, for room for its `pixels`.

        What the budget has beyond one picture at the limit is kept for small pictures, an equal
        share for each worker, so they never wait for room.
        """
        limits = self.limits
        for_large = min(limits.max_pixels, limits.max_pixels_in_flight)
        if pixels * limits.workers <= limits.max_pixels_in_flight - for_large:
            return await asyncio.wrap_future(self._workers.submit(work))

        room = max(for_large - pixels, 0)  # more than all of it runs alone
        async with self._first_in_line:  # or smaller pictures could keep it out for ever
            while self._large_pixels > room:
                self._picture_done.clear()
                await self._picture_done.wait()
        self._large_pixels += pixels
        loop, future = asyncio.get_running_loop(), self._workers.submit(work)

        def release() -> None:
            self._large_pixels -= pixels
            self._picture_done.set()

        # Not when the caller leaves: a picture that has started keeps its memory to the end.
        future.add_done_callback(lambda _: loop.is_closed() or loop.call_soon_threadsafe(release))
        return await asyncio.wrap_future(future)


@dataclass(eq=False)
class Job:
    """One request. It queues a picture at a time, so it stops at the next one when cancelled."""

    scheduler: Scheduler
    deadline: float | None
    bytes: int = 0
    seconds_run: float = 0.0

    def hold(self, count: int) -> None:
        """Counts `count` more bytes against the limits of the request and of the queue."""
        self.bytes += count
        self.scheduler.check_bytes(self)

    def seconds_left(self) -> float | None:
        return None if self.deadline is None else self.deadline - time.monotonic()

    def allow(self, *sides: int) -> int:
        """A picture's pixels, from its width and height or their product. Refuses too many."""
        if (pixels := math.prod(sides)) > (most := self.scheduler.limits.max_pixels):
            size = " by ".join(map(str, sides))
            raise invalid(f"the picture has {size} pixels, and the limit is {most:,}")
        return pixels

    async def run[T](self, work: Callable[[], T], pixels: int) -> T:
        def timed() -> T:
            began = time.perf_counter()
            result = work()
            self.seconds_run += time.perf_counter() - began
            return result

        # Awaiting work that is already done does not yield, so a cancellation could go unseen.
        await asyncio.sleep(0)
        return await self.scheduler.run(timed, pixels)


def _queue_is_full() -> RequestError:
    return RequestError(StatusCode.UNAVAILABLE, "the queue is full; try again later")
