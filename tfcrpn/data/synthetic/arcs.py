"""Bending a sheet along a circle, as lettering runs on arches and round logos."""

import cv2
import numpy as np
from PIL import Image

from tfcrpn.data.synthetic.canvas import Canvas, rectangle


class Arc:
    """Bends sheets of one `size`. A positive `radius` makes an arch, and a negative one a bowl."""

    def __init__(self, size: tuple[int, int], radius: float) -> None:
        self.radius, self.middle = radius, np.divide(size, 2)
        border = self._border(rectangle(*size))
        self.origin = border.min(axis=0)
        width, height = np.ceil(np.ptp(border, axis=0)).astype(int).tolist()
        self.size = width, height

    def bend(self, sheet: Canvas) -> Canvas:
        rows, columns = np.indices(self.size[::-1], np.float32) + 0.5
        x, y = (columns + self.origin[0]) / self.radius, 1 - (rows + self.origin[1]) / self.radius
        flat = self.radius * np.dstack([np.arctan2(x, y), 1 - np.hypot(x, y)]) + self.middle - 0.5
        pixels = np.asarray(sheet.image)
        edge = (*pixels[0, 0, :3].tolist(), 0)
        warped = cv2.remap(
            pixels, flat.astype(np.float32), None, cv2.INTER_LINEAR, borderValue=edge
        )
        bent = Canvas(Image.fromarray(warped))
        bent.quads, bent.texts = [*map(self._enclose, sheet.quads)], sheet.texts
        return bent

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
