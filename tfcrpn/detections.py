"""The text found in one picture."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tfcrpn.errors import InputError, UsageError
from tfcrpn.images import Picture, read_image
from tfcrpn.reading.direction import Direction
from tfcrpn.reading.order import reading_order, word_order
from tfcrpn.reading.recogniser import Recogniser, recognise
from tfcrpn.reading.transcription import transcribe
from tfcrpn.rendering import notebook
from tfcrpn.rendering.drawing import crop_quad, draw_quads, fill_quads

if TYPE_CHECKING:
    from tfcrpn.detector import BaseDetector


class Detection(NamedTuple):
    quad: np.ndarray
    score: float


@dataclass(frozen=True, eq=False)
class Detections:
    """Parallel arrays, in reading order. Iterate for (quad, score) pairs, or index to filter:

    sure = found[found.scores > 0.8]
    """

    quads: np.ndarray  # float32 (N, 4, 2), in pixels, clockwise from the text's top-left
    scores: np.ndarray  # float32 (N,)
    width: int
    height: int
    _: KW_ONLY
    texts: Sequence[str] | None = None  # one for each quad, if the text was read
    source: object = field(default=None, repr=False)  # see `notebook.remember`
    detector: "BaseDetector | None" = field(default=None, repr=False)  # while nothing is left out
    _lines: "Detections | None" = field(default=None, repr=False)  # see `with_lines`
    _line: np.ndarray | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.scores.ndim != 1 or self.quads.shape != (len(self.scores), 4, 2):
            raise ValueError(
                f"expected quads (N, 4, 2) and scores (N,), got {self.quads.shape} "
                f"and {self.scores.shape}"
            )
        if self.texts is not None and len(self.texts) != len(self):
            raise ValueError(f"expected {len(self)} texts, got {len(self.texts)}")

    @property
    def lines(self) -> "Detections":
        """One detection for each line of text. Without any given, each word is its own line."""
        if self._lines is None:
            return self
        return replace(self._lines, source=self.source, detector=self.detector)

    @property
    def line(self) -> np.ndarray:
        """int32 (N,): the row of `lines` that each word lies in."""
        return np.arange(len(self), dtype=np.int32) if self._line is None else self._line

    @property
    def text(self) -> str:
        """The text of the lines that have any, with a newline between each two."""
        if (texts := self.lines.texts) is None:
            raise UsageError("the text was not read: give text=True to the detector")
        return "\n".join(filter(None, texts))

    def with_lines(self, lines: "Detections", line: np.ndarray) -> "Detections":
        """These words, each lying in the row of `lines` that `line` (N,) gives."""
        line = np.asarray(line, np.int32)
        if line.shape != (len(self),) or ((line < 0) | (line >= len(lines))).any():
            raise ValueError(f"expected {len(self)} rows of {len(lines)} lines, got {line}")
        return replace(self, _lines=lines, _line=line)

    def with_texts(self, words: Sequence[str], lines: Sequence[str]) -> "Detections":
        """These detections with a text for each word and for each line."""
        read_lines = replace(self.lines, texts=list(lines))
        return replace(self, texts=list(words)).with_lines(read_lines, self.line)

    def read(
        self, picture: Picture, recogniser: Recogniser = recognise, direction: Direction = "auto"
    ) -> "Detections":
        """These detections with the text of each line and word, in reading order."""
        pixels, lines = self._own_pixels(picture), self.lines.quads
        texts = transcribe(pixels, self.quads, self.line, lines, recogniser, direction)
        return self.with_texts(*texts).in_reading_order(direction)

    def in_reading_order(self, direction: Direction = "auto") -> "Detections":
        """The lines sorted as they are read, and the words by line and then along it."""
        lines = self if self._lines is None else self._lines
        order = reading_order(lines.quads, lines.texts, direction)
        if self._lines is None:
            return self._reordered(order)
        lines, line = lines._reordered(order), order.argsort().astype(np.int32)[self.line]
        order = word_order(self.quads, line, lines.quads, self.texts, direction)
        return self._reordered(order, _lines=lines, _line=line[order])

    def _reordered(self, rows: np.ndarray, **changes: Any) -> "Detections":
        texts = None if self.texts is None else [self.texts[row] for row in rows]
        changes |= {"quads": self.quads[rows], "scores": self.scores[rows], "texts": texts}
        return replace(self, **changes)

    def __len__(self) -> int:
        return len(self.scores)

    def __iter__(self) -> Iterator[Detection]:
        return map(Detection, self.quads, self.scores.tolist())

    def __getitem__(self, index: int | slice | list[int] | np.ndarray) -> "Detections":
        """A selection of words keeps only the lines that they lie in."""
        rows = np.atleast_1d(np.arange(len(self))[index])
        if np.bincount(rows, minlength=len(self)).all():  # nothing is left out
            return self._reordered(rows, _line=None if self._line is None else self._line[rows])
        chosen = self._reordered(rows, detector=None)
        if self._lines is None:
            return chosen
        kept, line = np.unique(self.line[rows], return_inverse=True)
        return chosen.with_lines(self._lines[kept], line)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"detector": None}  # a model or a connection cannot be pickled

    def _repr_png_(self) -> bytes:
        return notebook.preview(self.source, self.quads, self.width, self.height)

    def draw(self, picture: Picture) -> np.ndarray:
        """The picture with each quad outlined and its top-left marked, as RGB."""
        return draw_quads(read_image(picture), self.quads)

    def crops(self, picture: Picture, margin: float = 0.0) -> list[np.ndarray]:
        """Each word as an upright RGB rectangle. `margin` is a share of its height."""
        pixels = read_image(picture)
        return [crop_quad(pixels, quad, margin) for quad in self.quads]

    def redact(self, picture: Picture) -> np.ndarray:
        """The detector's `redact`, which searches again and covers more than these quads."""
        if self.detector is None:
            raise UsageError(
                "a selection, or a result without its detector, would leave text showing: call "
                "detector.redact(picture) to cover it all, or fill(picture) for these quads only"
            )
        return self.detector.redact(self._own_pixels(picture))

    def fill(self, picture: Picture) -> np.ndarray:
        """The picture with only these quads, and a margin round them, filled in black, as RGB."""
        return fill_quads(self._own_pixels(picture), self.quads)

    def _own_pixels(self, picture: Picture) -> np.ndarray:
        pixels = read_image(picture)
        if pixels.shape[:2] != (self.height, self.width):
            raise InputError(
                f"expected the {self.width} by {self.height} picture that the text was found in, "
                f"got one of {pixels.shape[1]} by {pixels.shape[0]}"
            )
        return pixels

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON, with coordinates to a tenth of a pixel."""
        return {
            "width": self.width,
            "height": self.height,
            "detections": self._rows(line=self.line.tolist()),
            "lines": self.lines._rows(),
        }

    def _rows(self, **more: Sequence[Any]) -> list[dict[str, Any]]:
        columns = {
            "quad": self.quads.astype(float).round(1).tolist(),
            "score": self.scores.astype(float).round(4).tolist(),
            **more,
        }
        if self.texts is not None:
            columns["text"] = self.texts
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def to_json(self, **first: Any) -> str:
        """`to_dict` as one line, after any other keys given, such as `image="a.jpg"`."""
        return json.dumps(first | self.to_dict())

    def to_icdar(self) -> str:
        """One row of eight whole numbers for each quad."""
        rows = np.rint(self.quads).astype(int).reshape(-1, 8)
        return "".join(",".join(map(str, row)) + "\n" for row in rows)
