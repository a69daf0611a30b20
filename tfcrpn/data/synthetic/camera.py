"""What a camera does to a picture: uneven light, blur, noise and compression."""

import cv2
import numpy as np
from numpy.random import Generator


def photograph(rng: Generator, pixels: np.ndarray, blur: float) -> np.ndarray:
    """`blur` is the standard deviation of the defocus or shake, in pixels."""
    height, width = pixels.shape[:2]
    light = 255 - rng.random((4, 4, 1)) * rng.uniform(0, 100) - rng.uniform(0, 15, 3)
    pixels = cv2.multiply(
        pixels, cv2.resize(light.astype(np.uint8), (width, height)), scale=1 / 240
    )
    if rng.random() < 0.08:
        pixels = _ribbed(rng, pixels, blur)
    if rng.random() < 0.3:
        pixels = cv2.filter2D(pixels, -1, _streak(rng, blur))
    else:
        pixels = cv2.GaussianBlur(pixels, (0, 0), blur)
    # Drawing noise for every pixel would take longer than all the rest.
    grain = rng.standard_normal((height // 4, width // 4, 3), np.float32) * rng.uniform(0, 2.8) ** 2
    pixels = cv2.add(pixels, np.tile(grain.astype(np.int16), (4, 4, 1)), dtype=cv2.CV_8U)
    _, encoded = cv2.imencode(".jpg", pixels, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 96))))
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))


def _ribbed(rng: Generator, pixels: np.ndarray, blur: float) -> np.ndarray:
    """Shaded in level bands, as a roller shutter, a blind or a filmed screen is."""
    phases = np.arange(len(pixels)) / (rng.uniform(4, 9) + 6 * blur) % 1
    shade = rng.uniform(0.2, 0.65) * phases ** rng.uniform(1, 4)
    return (pixels * (1 - shade.astype(np.float32))[:, None, None]).astype(np.uint8)


def _streak(rng: Generator, blur: float) -> np.ndarray:
    reach = int(np.ceil(2 * blur))
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    turn = rng.uniform(0, np.pi)
    along, across = x * np.cos(turn) + y * np.sin(turn), y * np.cos(turn) - x * np.sin(turn)
    kernel = np.exp(-0.5 * ((along / blur) ** 2 + (across / 0.4) ** 2))
    return kernel / kernel.sum()
