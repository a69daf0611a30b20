"""Reading crops of single words with Tesseract."""

import io
import os
import subprocess

import numpy as np
from PIL import Image


def read_words(crops: list[np.ndarray]) -> list[str]:
    """One process reads them all, as the pages of a TIFF."""
    if not crops:
        return []
    first, *rest = map(Image.fromarray, crops)
    first.save(tiff := io.BytesIO(), "TIFF", save_all=True, append_images=rest)
    pages = subprocess.run(
        ["tesseract", "stdin", "stdout", "--psm", "7"],
        input=tiff.getvalue(),
        env=os.environ | {"OMP_THREAD_LIMIT": "1"},
        capture_output=True,
        check=True,
    ).stdout.decode()
    return [page.strip() for page in pages.split("\f")][: len(crops)]
