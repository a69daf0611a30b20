"""Bending a sheet along a circle, as lettering runs on arches and round logos."""

import math
from collections.abc import Iterator

import cv2
import numpy as np
from PIL import Image

from tfcrpn.data.synthetic.canvas import Canvas, rectangle
from tfcrpn.data.synthetic.ink import Tag

MOST_SAG = 0.3  # of a label that stays whole, as a share of its height


class Arc:
    """Bends sheets of one `size`. A positive `radius` makes an arch, and a negative one a bowl."""

    def __init__(self, size: tuple[int, int], radius: float) -> None:
        self.radius, self.middle = radius, np.divide(size, 2)
        border = self._border(rectangle(*size))
        self.origin = border.min(axis=0)
        width, height = np.ceil(np.ptp(border, axis=0)).astype(int).tolist()
        self.size = width, height

    def bend(self, sheet: Canvas) -> Canvas:
        columns, rows = (
            ((np.arange(length) + 0.5 + start) / self.radius).astype(np.float32)
            for length, start in zip(self.size, self.origin, strict=True)
        )
        x, y = columns, 1 - rows[:, None]
        across, down = (
            (self.radius * polar + float(middle - 0.5)).astype(np.float32)
            for polar, middle in zip(
                (np.arctan2(x, y), 1 - np.sqrt(x**2 + y**2)), self.middle, strict=True
            )
        )
        pixels = np.asarray(sheet.image)
        edge = (*pixels[0, 0, :3].tolist(), 0)
        warped = cv2.remap(pixels, across, down, cv2.INTER_LINEAR, borderValue=edge)
        bent = Canvas(Image.fromarray(warped))
        for quad, tag in zip(sheet.quads, sheet.tags, strict=True):
            for piece, text in self._pieces(quad, tag):
                bent.quads.append(self._enclose(piece))
                bent.tags.append(tag._replace(text=text))
        return bent

    def _pieces(self, quad: np.ndarray, tag: Tag) -> Iterator[tuple[np.ndarray, str]]:
        """A label too curved for one rectangle is cut: a word end to end, a line with overlaps."""
        width, height = quad[2] - quad[0]
        if width**2 / (8 * abs(self.radius)) < MOST_SAG * height or width < 2.5 * height:
            yield quad, tag.text
            return
        if tag.unit == "words":
            count = math.ceil(max(len(tag.text) / 4, width / (2.5 * height)))
            length = width / count
        else:
            length, count = 2.5 * height, math.ceil((width - height) / (1.5 * height))
        for start in np.linspace(0, width - length, count):
            first, last = (round(x / width * len(tag.text)) for x in (start, start + length))
            yield rectangle(length, height) + quad[0] + (start, 0), tag.text[first:last] or tag.text

    def _enclose(self, quad: np.ndarray) -> np.ndarray:
        """The rectangle round a bent label, along the tangent at its middle."""
        turn = (quad[:, 0].mean() - self.middle[0]) / self.radius
        axes = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
        border = self._border(quad) @ axes.T
        return (rectangle(*np.ptp(border, axis=0)) + border.min(axis=0)) @ axes - self.origin

    def _border(self, quad: np.ndarray) -> np.ndarray:
        """Points along a quad's sides once bent, measured from the sheet's middle."""
        points = np.linspace(quad, np.roll(quad, -1, axis=0), 17).reshape(-1, 2)
        turn, depth = ((points - self.middle) / self.radius).T
        x, y = (1 - depth) * np.sin(turn), 1 - (1 - depth) * np.cos(turn)
        return self.radius * np.column_stack([x, y])
