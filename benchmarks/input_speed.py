"""Measures the input pipeline alone: crops a second, and memory, by worker count. Linux only."""

import argparse
import itertools
import multiprocessing
import re
import time
from pathlib import Path

from tfcrpn.data.batches import Batches
from tfcrpn.training.plan import Request, make_plan


def peak_megabytes(process: multiprocessing.process.BaseProcess) -> int:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) // 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", required=True)
    parser.add_argument("--recipe", default="words")
    parser.add_argument("--workers", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--batches", type=int, default=100)
    args = parser.parse_args()
    plan, sources, _ = make_plan(Request(args.data, args.recipe))
    recipe, size = plan.recipe, plan.recipe.schedule.batch
    batches = Batches(
        sources, plan.mix, recipe.augmentation, recipe.architecture, recipe.objective, 0
    )

    for workers in args.workers:
        stream = batches.stream((range(i, i + size) for i in itertools.count(0, size)), workers)
        arrivals = [
            time.perf_counter() for _ in itertools.islice(stream, 4 * workers + args.batches + 1)
        ]
        own = peak_megabytes(multiprocessing.current_process())
        worker = max(map(peak_megabytes, multiprocessing.active_children()))
        stream.close()
        speed = (
            args.batches * size / (arrivals[-1] - arrivals[4 * workers])
        )  # once all have started
        print(
            f"{workers} workers: {speed:.0f} crops/s, peak {own} MB here and {worker} MB a worker"
        )


if __name__ == "__main__":
    main()
