"""What scanners, fax machines and cameras do to a picture, short of making its text illegible."""

import cv2
import numpy as np


def recoloured(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    saturation = rng.uniform(0.3, 1.5) * (rng.random() > 0.1)
    mix = saturation * np.eye(3) + (1 - saturation) / 3
    mix *= np.exp(rng.uniform(-0.45, 0.3)) * rng.uniform(0.9, 1.1, (3, 1))
    if rng.random() < 0.2:
        mix = rng.permutation(mix)
    if rng.random() < 0.07:
        mix = -mix
    return cv2.transform(image, np.column_stack([mix, 116 * (1 - mix.sum(1)) + rng.normal(0, 16)]))


def damaged(image: np.ndarray, text_height: float, rng: np.random.Generator) -> np.ndarray:
    """Small text gets less of each kind of damage."""
    room = float(np.clip(text_height / 14, 0.5, 3))
    is_paper = np.mean(image[::16, ::16].min(axis=-1) > 200) > 0.6
    if is_paper and text_height >= 8 and rng.random() < 0.5:
        return _faxed(image, room, rng)
    image = cv2.GaussianBlur(image, (0, 0), 0.3 + 0.7 * room * rng.random() ** 2)
    light = cv2.resize(rng.integers(170, 256, (4, 4, 1), np.uint8).repeat(3, 2), image.shape[1::-1])
    image = cv2.multiply(image, light, scale=1 / 235)
    noise = cv2.merge([_grain(image, rng.uniform(0, 7), rng)] * 3)
    image = cv2.add(image, noise, dtype=cv2.CV_8U)
    _, encoded = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 90))))
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))


def _faxed(image: np.ndarray, room: float, rng: np.random.Generator) -> np.ndarray:
    """Black and white, with strokes broken or fattened, and with specks."""
    grey = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (0, 0), 0.2 + 0.3 * room)
    # Measured against the darkest ink nearby, so that faint text survives.
    window = np.ones((int(8 * room) | 1,) * 2, np.uint8)
    dark, light = (np.float32(extreme(grey, window)) for extreme in (cv2.erode, cv2.dilate))
    ink = (light - grey) / np.maximum(light - dark, 30) + _grain(image, 10, rng) * 0.01
    is_black = (ink > rng.uniform(0.35, 0.62)) | (light < 110)
    specks = rng.integers(0, grey.shape, (int(rng.uniform(0, 22) ** 2), 2))
    is_black[*specks.T] = True
    page = cv2.GaussianBlur(
        np.where(is_black, 0, 255).astype(np.uint8), (0, 0), rng.uniform(0.3, 0.8)
    )
    return cv2.cvtColor(page, cv2.COLOR_GRAY2RGB)


def _grain(image: np.ndarray, deviation: float, rng: np.random.Generator) -> np.ndarray:
    # Drawing noise for every pixel would take longer than all the rest.
    height, width = image.shape[:2]
    patch = (rng.standard_normal((101, 103), np.float32) * deviation).astype(np.int16)
    return np.tile(patch, (height // 101 + 1, width // 103 + 1))[:height, :width]
