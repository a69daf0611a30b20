"""The text found in one picture."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from tfcrpn.errors import InputError
from tfcrpn.images import Picture, read_image
from tfcrpn.rendering import notebook
from tfcrpn.rendering.drawing import crop_quad, draw_quads, fill_quads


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
    source: object = field(default=None, repr=False, kw_only=True)  # see `notebook.remember`

    def __post_init__(self) -> None:
        if self.scores.ndim != 1 or self.quads.shape != (len(self.scores), 4, 2):
            raise ValueError(
                f"expected quads (N, 4, 2) and scores (N,), got {self.quads.shape} "
                f"and {self.scores.shape}"
            )

    def __len__(self) -> int:
        return len(self.scores)

    def __iter__(self) -> Iterator[Detection]:
        return map(Detection, self.quads, self.scores.tolist())

    def __getitem__(self, index: int | slice | list[int] | np.ndarray) -> "Detections":
        rows = np.atleast_1d(np.arange(len(self))[index])
        return replace(self, quads=self.quads[rows], scores=self.scores[rows])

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
        """The picture with each quad and a margin round it filled in black, as RGB."""
        pixels = read_image(picture)
        if pixels.shape[:2] != (self.height, self.width):
            raise InputError(
                f"expected the {self.width} by {self.height} picture that the text was found in, "
                f"got one of {pixels.shape[1]} by {pixels.shape[0]}"
            )
        return fill_quads(pixels, self.quads)

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON, with coordinates to a tenth of a pixel."""
        detections = [
            {"quad": quad.astype(float).round(1).tolist(), "score": round(score, 4)}
            for quad, score in self
        ]
        return {"width": self.width, "height": self.height, "detections": detections}

    def to_json(self, **first: Any) -> str:
        """`to_dict` as one line, after any other keys given, such as `image="a.jpg"`."""
        return json.dumps(first | self.to_dict())

    def to_icdar(self) -> str:
        """One row of eight whole numbers for each quad."""
        rows = np.rint(self.quads).astype(int).reshape(-1, 8)
        return "".join(",".join(map(str, row)) + "\n" for row in rows)
