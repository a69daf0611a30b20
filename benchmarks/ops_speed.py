"""Times and compares the forms of each op, on the GPU if there is one. See docs/custom-ops.md."""

import argparse
import contextlib
import functools
import sys
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from tfcrpn import Detector  # before TensorFlow, whose settings it chooses

# isort: split
import tensorflow as tf

from tfcrpn.config import CornerSearch
from tfcrpn.geometry.quads import box_corners
from tfcrpn.images import read_image
from tfcrpn.ops import native
from tfcrpn.ops.corners import decode_corners
from tfcrpn.ops.nms import quad_nms
from tfcrpn.ops.roi_pool import rotated_roi_pool

Call = Callable[[], Any]
ON_GPU = bool(tf.config.list_physical_devices("GPU"))
rng = np.random.default_rng(0)


def timed(call: Call) -> tuple[float, Any]:
    """The milliseconds of the quickest call, and the result."""
    result = call()
    return 1000 * min(timeit.repeat(call, number=1, repeat=15)), result


def traced(call: functools.partial) -> Call:
    """A graph of an op, whose first two arguments are its tensors."""
    tensors = [tf.identity(tf.cast(x, tf.float32)) for x in call.args[:2]]
    op = tf.function(lambda a, b: call.func(a, b, *call.args[2:], **call.keywords), autograph=False)
    graph = op.get_concrete_function(*tensors)

    def run() -> list[tf.Tensor]:
        results = tf.nest.flatten(graph(*tensors))
        if ON_GPU:
            tf.test.experimental.sync_devices()
        return results

    return run


def report(call: functools.partial, rival: str, theirs: float, found: list) -> None:
    """Times the native form, and prints it beside a rival's time and results."""
    ours, expected = timed(traced(call))
    gap = max(
        np.abs(np.subtract(a, b)).max(initial=0) if a.shape == b.shape else np.inf
        for a, b in zip(expected, found, strict=False)
    )
    title = f"{call.func.__name__} {' '.join(str(x.shape[1:]) for x in call.args[:2])}"
    print(f"{title:54} native {ours:6.2f} ms, {rival} {theirs:7.2f} ms, differ by {gap:.0e}")


def words(count: int, copies: int, side: float, tilt: float) -> np.ndarray:
    """Rotated boxes (count * copies, 5): jittered copies of words that lie within a square."""
    boxes = rng.uniform((40, 40, 10, 8, -tilt), (side - 40, side - 40, 60, 20, tilt), (count, 5))
    jitter = rng.uniform(-1, 1, (count * copies, 5)) * (2, 2, 2, 2, 0)
    return (np.repeat(boxes, copies, axis=0) + jitter).astype(np.float32)


def pooling(tilt: float) -> functools.partial:
    features = rng.normal(size=(1, 90, 160, 512)).astype(np.float32)
    boxes = words(200, 1, 720, tilt) / np.array([8, 8, 8, 8, 1], np.float32)
    return functools.partial(rotated_roi_pool, features, boxes[None], 7, "bilinear", 2)


def suppression(count: int, copies: int, tilt: float, **options: Any) -> functools.partial:
    quads = box_corners(words(count, copies, 45 * count**0.5, tilt))
    scores = (rng.permutation(len(quads)) + 1).astype(np.float32) / len(quads)
    return functools.partial(quad_nms, quads[None], scores[None], **options)


def random_calls() -> Iterator[functools.partial]:
    """CRPN's sizes for a 720p photo, and the dense boxes of 1,000 and 10,000 words."""
    logits = rng.normal(0, 2, (1, 90, 160, 4, 25)) + 6 * np.eye(25)[0]
    offsets = rng.uniform(-0.5, 0.5, (1, 90, 160, 4, 2))
    yield functools.partial(decode_corners, logits, offsets, CornerSearch())
    yield pooling(0.5)
    yield suppression(200, 5, 0.5, overlap=0.7, limit=200)
    for count in (1000, 10_000):
        yield suppression(count, 30, 0.1, overlap=0.4, merge=True)


def recorded_calls(picture: Path) -> list[functools.partial]:
    """What the shipped model asks of the ops in one look at this picture."""
    finder, calls = Detector.load().keras_engine, []

    def record(op: Callable, *args: Any, **kwargs: Any) -> Any:
        calls.append(functools.partial(op, *args, **kwargs))
        return op(*args, **kwargs)

    heads = [module for name, module in sys.modules.items() if name.startswith("tfcrpn.model.")]
    with contextlib.ExitStack() as patches:
        for op in (decode_corners, quad_nms, rotated_roi_pool):
            for head in (head for head in heads if hasattr(head, op.__name__)):
                spy = functools.partial(record, op)
                patches.enter_context(mock.patch.object(head, op.__name__, spy))
        finder.pipeline(tf.constant(read_image(picture)))
    return calls


def report_torchvision() -> None:
    """On upright boxes, where its ops mean the same as ours."""
    import torch
    import torchvision

    tensor = functools.partial(torch.tensor, device="cuda" if ON_GPU else "cpu")

    def compare(call: functools.partial, run: Call, convert: Callable) -> None:
        def finished() -> Any:
            result = run()
            if ON_GPU:
                torch.cuda.synchronize()
            return result

        theirs, found = timed(finished)
        report(call, "torchvision", theirs, [convert(found.cpu().numpy())])

    pool = pooling(0)
    maps = tensor(pool.args[0]).permute(0, 3, 1, 2).contiguous()
    regions = [tensor(box_corners(pool.args[1][0])[:, ::2].reshape(-1, 4))]
    compare(
        pool,
        lambda: torchvision.ops.roi_align(maps, regions, 7, sampling_ratio=2, aligned=True),
        lambda pooled: pooled.transpose(0, 2, 3, 1)[None],
    )
    nms = suppression(200, 5, 0, overlap=0.7)
    quads, scores = nms.args
    boxes, weights = tensor(quads[0, :, ::2].reshape(-1, 4)), tensor(scores[0])
    compare(nms, lambda: torchvision.ops.nms(boxes, weights, 0.7), lambda kept: quads[:, kept])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", nargs="*", type=Path, help="default: random inputs")
    parser.add_argument("--torchvision", action="store_true", help="compare with it too")
    args = parser.parse_args()
    for gpu in tf.config.list_physical_devices("GPU"):
        tf.config.experimental.set_memory_growth(gpu, True)  # leaves PyTorch some
    if obstacle := native.obstacle():
        sys.exit(f"the native ops are not in use, because {obstacle}")
    print(f"CUDA kernels: {native.cuda_state()}")
    for picture in args.pictures or [None]:
        print(picture or "Random inputs")
        for call in recorded_calls(picture) if picture else random_calls():
            with native.turned_off():
                portable = traced(call)
            report(call, "portable", *timed(portable))
    if args.torchvision:
        report_torchvision()


if __name__ == "__main__":
    main()
