"""A detector that needs no TensorFlow, and pictures for it."""

import io

import cv2
import numpy as np
from PIL import Image

from tfcrpn.detections import Detections
from tfcrpn.detector import BaseDetector
from tfcrpn.images import read_image

BARS = [(10, 10, 50, 22), (58, 10, 100, 22), (10, 50, 70, 62)]  # left, top, right, bottom
QUADS = np.float32([[(x, y), (r, y), (r, b), (x, b)] for x, y, r, b in BARS])


class BarDetector(BaseDetector):
    """Takes each dark patch for a word, and reports the last first."""

    def _detect(self, picture):
        pixels = read_image(picture)
        _, _, stats, _ = cv2.connectedComponentsWithStats(np.uint8(pixels[..., 1] < 128))
        quads = [[(x, y), (x + w, y), (x + w, y + h), (x, y + h)] for x, y, w, h, _ in stats[:0:-1]]
        scores = np.linspace(0.9, 0.6, len(quads), dtype=np.float32)
        return Detections(np.float32(quads).reshape(-1, 4, 2), scores, *pixels.shape[1::-1])

    def _regions(self, picture):
        """Faint patches too, which it does not report as words."""
        return self._detect(np.where(read_image(picture) < 200, 0, 255).astype(np.uint8)).quads


def bars(count=3):
    image = Image.new("RGB", (120, 80), "white")
    for bar in BARS[:count]:
        image.paste((40, 40, 40), bar)
    return image


def faint_bars():
    return bars().point(lambda value: max(value, 160))


def encoded(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def stored_turned(image, orientation, format, **options):
    """A file that a viewer, following its EXIF orientation, shows as `image`."""
    undo = [None, None, "FLIP_LEFT_RIGHT", "ROTATE_180", "FLIP_TOP_BOTTOM", "TRANSPOSE"]
    undo += ["ROTATE_90", "TRANSVERSE", "ROTATE_270"]
    exif = Image.Exif()
    exif[0x0112], exif[0x010E] = orientation, "a private description"
    stored = image.transpose(Image.Transpose[undo[orientation]]) if orientation > 1 else image
    return encoded(stored, format, exif=exif.tobytes(), **options)


def document(format, **options):
    """Three pages, with one, two and three bars."""
    return encoded(bars(1), format, save_all=True, append_images=[bars(2), bars(3)], **options)
