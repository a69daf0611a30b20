"""Text-free pictures to write on."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw

from tfcrpn.data.samples import Sample
from tfcrpn.data.synthetic.canvas import SIDE, Canvas
from tfcrpn.data.synthetic.chance import any_colour, grey, log_uniform, pick
from tfcrpn.geometry.quads import box_corners, enclosing_boxes

_COARSE = SIDE // 8  # inpainting costs by the pixel


def background(rng: Generator, photos: Sequence[Sample]) -> Canvas:
    if rng.random() < 0.08:
        return Canvas(Image.fromarray(wallpaper(rng)))
    use_photo = photos and rng.random() < 0.88
    return Canvas(Image.fromarray(photo_crop(rng, pick(rng, photos)) if use_photo else clouds(rng)))


def backdrop(rng: Generator) -> Canvas:
    """The ground of a web graphic: white, one colour or a gradient, with a few plain shapes."""
    first = pick(rng, (grey(255), grey(rng.uniform(0, 45)), any_colour(rng), any_colour(rng)))
    second = pick(rng, (first, any_colour(rng)))
    blend = rng.random((2, 2, 1))
    corners = (blend * first + (1 - blend) * second).round().astype(np.uint8)
    canvas = Canvas(Image.fromarray(cv2.resize(corners, (SIDE, SIDE))))
    for _ in range(pick(rng, (0, 0, 2, 5))):
        corner = rng.uniform(-100, SIDE, 2)
        draw = pick(rng, (canvas.draw.ellipse, canvas.draw.rectangle))
        draw((*corner, *(corner + rng.uniform(20, 400, 2))), any_colour(rng))
    return canvas


def clouds(rng: Generator) -> np.ndarray:
    """Two colours blended by noise of several scales."""
    field: np.ndarray = np.zeros((1, 1), np.float32)
    roughness = rng.uniform(0.2, 0.8)
    for octave, cells in enumerate((3, 8, 20, 60, 160)):
        field = cv2.resize(field, (cells, cells), interpolation=cv2.INTER_CUBIC)
        field = field + rng.standard_normal((cells, cells), np.float32) * roughness**octave
    blend = (0.5 + field[..., None] * rng.uniform(0.02, 0.6)).clip(0, 1)
    colours = blend * any_colour(rng) + (1 - blend) * any_colour(rng)
    return cv2.resize(colours.astype(np.uint8), (SIDE, SIDE))


def wallpaper(rng: Generator) -> np.ndarray:
    """A small motif over and over, as on fabric. Each one could pass for a lone character."""
    ground = np.array(pick(rng, (any_colour(rng), grey(rng.uniform(170, 255)))))
    sheet = Image.fromarray((0.8 * ground + 0.2 * clouds(rng)).astype(np.uint8))
    motif, size = _sprig(rng), log_uniform(rng, 9, 44)
    shape = round(size * rng.uniform(0.5, 1)), round(size)
    turns = rng.normal(rng.uniform(0, 360), pick(rng, (0, 10, 180)), 6)
    stamps = [motif.resize(shape).rotate(x, Image.Resampling.BICUBIC, expand=True) for x in turns]
    step, scatter = size * rng.uniform(1.3, 4), pick(rng, (0, 0.1, 0.3))
    for row, y in enumerate(np.arange(0, SIDE, step)):
        for x in np.arange(-step / 2 * (row % 2), SIDE, step):
            stamp, (left, top) = pick(rng, stamps), rng.normal((x, y), scatter * step)
            sheet.paste(stamp, (int(left), int(top)), stamp)
    return np.asarray(sheet)


def _sprig(rng: Generator) -> Image.Image:
    """Petals and leaves on thin stalks."""
    motif = Image.new("RGBA", (64, 64))
    draw, root = ImageDraw.Draw(motif), rng.uniform(16, 48, 2)
    colours = [(*any_colour(rng), int(rng.uniform(120, 255))) for _ in range(rng.integers(1, 4))]
    for tip in rng.uniform(10, 54, (rng.integers(4, 14), 2)):
        if rng.random() < 0.4:
            draw.line((*root, *tip), colours[0], 2)
        radii = rng.uniform(3, 10, 2)
        draw.ellipse((*(tip - radii), *(tip + radii)), pick(rng, colours))
    return motif


def photo_crop(rng: Generator, photo: Sample) -> np.ndarray:
    """A square of the photo that holds little text, with that text painted out."""
    pixels = photo.read()
    height, width = pixels.shape[:2]
    boxes = enclosing_boxes(photo.quads)
    # Labels often clip letters, and leave out their shadows.
    boxes[:, 2:4] += 0.4 * boxes[:, 2:4].min(axis=1, keepdims=True) + 8
    text = np.zeros((height, width), np.uint8)
    for quad in box_corners(boxes):
        cv2.fillConvexPoly(text, quad.round().astype(np.int32), (255,))

    def any_square() -> tuple[slice, slice]:
        side = int(np.ceil(min(height, width) * rng.uniform(0.5, 1)))
        top, left = rng.integers((height - side + 1, width - side + 1))
        return np.s_[top : top + side, left : left + side]

    square = min((any_square() for _ in range(4)), key=lambda square: cv2.mean(text[square])[0])
    return _paint_out(*(cv2.resize(layer[square], (SIDE, SIDE)) for layer in (pixels, text)))


def _paint_out(pixels: np.ndarray, text: np.ndarray) -> np.ndarray:
    if not text.any():
        return pixels
    small, holes = (
        cv2.resize(layer, (_COARSE, _COARSE), interpolation=cv2.INTER_AREA)
        for layer in (pixels, text)
    )
    paint = cv2.blur(cv2.inpaint(small, holes, 2, cv2.INPAINT_TELEA), (3, 3))
    return cv2.copyTo(cv2.resize(paint, (SIDE, SIDE)), text, pixels)
