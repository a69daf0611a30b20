"""Word F and time from file to text, beside RapidOCR with the same recogniser. See figures.md."""

import argparse
import json
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from accuracy import samples_of
from generality.sections import print_sections, row
from speed import in_turns

from tfcrpn.cli.options import add_model_options, load_local_detector
from tfcrpn.data.samples import Sample
from tfcrpn.evaluation import Score
from tfcrpn.evaluation.text import counted_words, score_text

PAGES = ("funsd", "sroie")
PHOTOS = ("icdar2015", "total-text")

Lines = tuple[Any, Sequence[str]]  # quads and texts


def load_peer() -> Callable[[Path], Lines]:
    """RapidOCR as it comes: detector, classifier and recogniser, all on ONNX Runtime."""
    from rapidocr import RapidOCR

    peer = RapidOCR(params={"Global.log_level": "error"})

    def read(file: Path) -> Lines:
        result: Any = peer(file)
        return (result.boxes.tolist(), result.txts) if getattr(result, "txts", None) else ([], [])

    return read


class Bench:
    """Each public method prints one section."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.peer = args, load_peer()
        self.detector = load_local_detector(args, text=True)

    def words(self) -> None:
        """The `text` protocol, on each one's lines."""
        row("", "F", "precision", "recall", "peer F", "precision", "recall")
        for name in self.args.sets:
            samples = samples_of(self.args.data, name)
            scores = [_total(samples, each) for each in self._both(name, samples)]
            row(name, *(x for score in scores for x in (score.f, score.precision, score.recall)))

    def lost(self) -> None:
        """The words that the peer reads and tfcrpn does not, and what it alone reads wrongly."""
        for name in self.args.sets:
            samples = samples_of(self.args.data, name)
            for sample, ours, peers in zip(samples, *self._both(name, samples), strict=True):
                (wanted, read), (_, other) = (counted_words(sample, *x) for x in (ours, peers))
                lost, wrong = (wanted & other) - read, read - (wanted | other)
                print(f"{name}/{sample.name}\n  lost: {_listed(lost)}\n  read: {_listed(wrong)}")

    def time(self) -> None:
        """Mean milliseconds from file to text, one picture at a time."""
        row("", "pictures", "tfcrpn", "peer", "ratio")
        for name in self.args.sets:
            files = [sample.image for sample in samples_of(self.args.data, name)]
            files = files[:: max(len(files) // self.args.count, 1)][: self.args.count]
            times = in_turns({"tfcrpn": self.detector, "peer": self.peer}, files)
            ours, peers = (float(np.mean(each)) for each in times.values())
            row(name, len(files), round(ours), round(peers), peers / ours)

    def _both(self, name: str, samples: Sequence[Sample]) -> tuple[list[Lines], list[Lines]]:
        cache = self.args.cache / f"{name}.json"
        if not cache.exists():
            cache.parent.mkdir(parents=True, exist_ok=True)
            cache.write_text(json.dumps([self.peer(sample.image) for sample in samples]))
        peers = [(np.reshape(q, (-1, 4, 2)), texts) for q, texts in json.loads(cache.read_text())]
        found = self.detector.map(sample.read() for sample in samples)
        return [(each.lines.quads, each.lines.texts or []) for each in found], peers


def _total(samples: Sequence[Sample], results: list[Lines]) -> Score:
    return sum((score_text(s, *lines) for s, lines in zip(samples, results, strict=True)), Score())


def _listed(words: Counter[str]) -> str:
    return " ".join(words.elements())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="a folder that holds the sets")
    add("--sections", nargs="+", default=["words", "time"], help="methods of Bench")
    add("--sets", nargs="+", default=[*PAGES, *PHOTOS])
    add("--count", type=int, default=20, help="pictures of each set to time")
    add("--cache", type=Path, default=Path("build/peer-text"), help="keeps the peer's text")
    add("--model", default="words")
    add_model_options(parser)
    args = parser.parse_args()

    print_sections(Bench(args), args.sections)


if __name__ == "__main__":
    main()
