"""The queue and its budgets, with work that ends when a test says so."""

import asyncio
import threading
from concurrent.futures import wait
from dataclasses import replace

import numpy as np
import pytest

from tfcrpn.serving import batches, rest_json
from tfcrpn.serving.errors import RequestError
from tfcrpn.serving.scheduler import Limits, Scheduler

LIMITS = Limits(
    workers=4,
    max_queued_requests=4,
    max_queued_bytes=100,
    max_request_bytes=200,
    max_pixels=200,
    max_pixels_in_flight=100,
)


class Picture:
    """A request for one picture, whose work goes on until `finish`."""

    def __init__(self, scheduler, pixels):
        self.started, self._may_end = threading.Event(), threading.Event()
        self.task = asyncio.create_task(self._request(scheduler, pixels))

    async def _request(self, scheduler, pixels):
        async with scheduler.job(None) as job:
            await job.run(lambda: self.started.set() or self._may_end.wait(20), pixels)

    def finish(self):
        self._may_end.set()


async def assert_started(pictures, count):
    for picture in pictures[:count]:
        assert await asyncio.to_thread(picture.started.wait, 20)
    await asyncio.sleep(0.05)
    assert not any(picture.started.is_set() for picture in pictures[count:])


def test_pictures_wait_in_order_for_room_and_one_over_the_budget_runs_alone():
    async def main():
        scheduler = Scheduler(LIMITS)
        pictures = [Picture(scheduler, pixels) for pixels in (60, 30, 60, 5, 150, 5)]
        for picture, count in zip(pictures, (2, 4, 4, 4, 5, 6), strict=True):
            await assert_started(pictures, count)
            picture.finish()
            await picture.task

    asyncio.run(main())


def test_a_small_picture_passes_large_ones_that_wait():
    async def main():
        scheduler = Scheduler(replace(LIMITS, max_pixels_in_flight=240))
        first, second, medium, small = (Picture(scheduler, size) for size in (200, 200, 11, 10))
        await assert_started([first, small, second, medium], 2)
        for picture in (first, second, medium, small):
            picture.finish()
            await picture.task

    asyncio.run(main())


def test_a_cancelled_picture_keeps_its_room_only_while_it_runs():
    async def main():
        scheduler = Scheduler(replace(LIMITS, workers=1))
        running, queued, waiting, last = (Picture(scheduler, size) for size in (50, 50, 50, 100))
        await assert_started([running, queued, waiting, last], 1)
        for picture in (running, queued, waiting):
            picture.task.cancel()
        await assert_started([last], 0)
        assert scheduler._large_pixels == 50
        running.finish()
        await assert_started([last, queued, waiting], 1)
        last.finish()
        await last.task

    asyncio.run(main())


def test_the_bytes_of_all_requests_have_a_limit_that_one_alone_may_pass():
    async def main():
        scheduler = Scheduler(LIMITS)
        async with scheduler.job(None) as first:
            first.hold(150)
            with pytest.raises(RequestError, match="the queue is full"):
                async with scheduler.job(None) as second:
                    second.hold(1)
        async with scheduler.job(None) as third, scheduler.job(None) as fourth:
            third.hold(50)
            fourth.hold(50)

    asyncio.run(main())


class FakeModel:
    def __init__(self, boxes, on_run=lambda: None):
        self.boxes, self.on_run, self.runs = boxes, on_run, 0

    def check(self, signature, inputs):
        pass

    def run(self, signature, inputs, seconds):
        self.runs += 1
        self.on_run()
        return {"scores": np.ones((1, self.boxes), np.float32)}


async def predict(scheduler, model):
    async with scheduler.job(None) as job:
        await batches.predict(job, model, "pixels", {"images": np.zeros((1000, 1, 1, 3), np.uint8)})


@pytest.mark.parametrize("ends_before_the_wait", [False, True])
def test_a_cancelled_batch_stops_at_the_next_picture(ends_before_the_wait):
    async def main():
        loop, scheduler = asyncio.get_running_loop(), Scheduler(replace(LIMITS, workers=1))
        if ends_before_the_wait:
            submit = scheduler._workers.submit
            scheduler._workers.submit = lambda work: wait([submit(work)]).done.pop()
        model = FakeModel(1, lambda: loop.call_soon_threadsafe(task.cancel))
        task = asyncio.create_task(predict(scheduler, model))
        await asyncio.wait([task])
        assert task.cancelled() and await scheduler.run(lambda: model.runs, 1) == 1

    asyncio.run(main())


def test_padding_cannot_make_a_huge_reply():
    with pytest.raises(RequestError, match="send fewer pictures"):
        asyncio.run(predict(Scheduler(LIMITS), FakeModel(2001)))


def test_json_of_very_many_values_is_refused_before_it_is_parsed():
    with pytest.raises(RequestError, match="send a picture this large as a file"):
        rest_json.parse(b"[]," * 9_000_000)
