"""PDFs whose pages are pictures. Each page is a file until all are joined, which bounds memory."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from tfcrpn.images.pdf import DPI

LEAST_DPI = 100  # cameras and screens state 72 or 96, whatever the size of what they show
LONGEST_PAGE = 14_400  # points; Acrobat opens no larger
LONGEST_JPEG = 65_500  # pixels


def page_size(pixels: np.ndarray, dpi: float | None) -> tuple[float, float]:
    """In points, for a picture that states this resolution."""
    scale = min(72 / (dpi if dpi and dpi >= LEAST_DPI else DPI), LONGEST_PAGE / max(pixels.shape))
    return pixels.shape[1] * scale, pixels.shape[0] * scale


def save(pixels: np.ndarray, points: tuple[float, float], path: Path) -> None:
    """A PDF of one page: lossless if the picture is black and white, and otherwise a JPEG."""
    image = Image.fromarray(pixels)
    image.thumbnail((LONGEST_JPEG, LONGEST_JPEG))
    if (colours := image.getcolors()) and all(len(set(np.ravel(rgb))) == 1 for _, rgb in colours):
        is_bilevel = {rgb for _, rgb in colours} <= {(0, 0, 0), (255, 255, 255)}
        image = image.convert("1" if is_bilevel else "L")
    quality = {} if image.mode == "1" else {"quality": 90}
    dpi = (72 * np.divide(image.size, points)).tolist()
    image.save(path, "PDF", dpi=dpi, title=None, **quality)


def join(files: Sequence[Path], path: Path) -> None:
    """A PDF of the pages of `files`, with none of their metadata. Paths must be UTF-8."""
    import pikepdf

    pages = [{"file": str(file)} for file in files]
    # Unlike `Pdf.pages.extend`, a job needs only one file open at a time.
    job = {"empty": "", "keepFilesOpen": "n", "pages": pages, "outputFile": str(path)}
    pikepdf.Job(job).run()
