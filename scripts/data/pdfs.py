"""Renders a few pages of each PDF under the given folders, labelled from their text layers."""

import argparse
import ctypes
import gzip
import itertools
import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw
from labels import Box, Label, SetWriter, window
from PIL import Image
from typeset import Run, all_visible, to_labels

MATHS_FONT = re.compile(rb"CMMI|CMSY|CMEX|MSAM|MSBM|Math|[tp]x(mi|sy|ex)", re.IGNORECASE)
MAX_SIDE = 1500
MAX_UNEXPLAINED = 12  # letter-sized marks outside the text layer


def text_layer(page: pdfium.PdfPage, scale: float) -> tuple[list[Run], list[Box]]:
    """The level glyphs, and the boxes of turned glyphs and of raster images."""
    page_left, _, _, page_top = page.get_bbox()

    def in_pixels(left: float, bottom: float, right: float, top: float) -> Box:
        x, y = page_left * scale, page_top * scale
        return left * scale - x, y - top * scale, right * scale - x, y - bottom * scale

    glyphs, ignored, spaced = [], [], True
    text, matrix, font = page.get_textpage(), raw.FS_MATRIX(), ctypes.create_string_buffer(200)
    x, y = ctypes.c_double(), ctypes.c_double()
    for index in range(text.count_chars()):
        character = chr(raw.FPDFText_GetUnicode(text, index))
        ink = in_pixels(*text.get_charbox(index))
        if character.isspace() or ink[0] >= ink[2]:
            spaced = True
            continue
        raw.FPDFText_GetMatrix(text, index, matrix)
        raw.FPDFText_GetCharOrigin(text, index, x, y)
        raw.FPDFText_GetFontInfo(text, index, font, len(font), None)
        size = raw.FPDFText_GetFontSize(text, index) * matrix.d * scale
        if abs(matrix.b) > 0.01 * matrix.a or size <= 0:
            ignored.append((ink[0] - 2, ink[1] - 2, ink[2] + 2, ink[3] + 2))
            continue
        character = character if character.isprintable() else "?"
        baseline, maths = (page_top - y.value) * scale, bool(MATHS_FONT.search(font.value))
        glyphs.append(Run(character, ink, baseline, size, spaced, maths=maths))
        spaced = False

    for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
        bounds, form = image.get_bounds(), image.container
        while form is not None:
            bounds, form = form.get_matrix().on_rect(*bounds), form.container
        ignored.append(in_pixels(*bounds))
    return glyphs, ignored


def unexplained(grey: np.ndarray, boxes: Sequence[Box]) -> list[Box]:
    """Marks of a letter's or word's size outside `boxes`, which may be text drawn as outlines."""
    edges = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > 50
    for box in boxes:
        edges[window(box, 2)] = False
    marks = cv2.connectedComponentsWithStats(edges.view(np.uint8))[2][1:].tolist()
    return [
        (left, top, left + width, top + height)
        for left, top, width, height, area in marks
        if 5 <= height <= 80 and 4 <= width <= 120 and area > 0.3 * width * height
    ]


def render(page: pdfium.PdfPage, dpi: float) -> tuple[Image.Image, list[Label], list[Label]] | None:
    """None unless the text layer and the ink explain each other."""
    scale = min(dpi / 72, MAX_SIDE / max(page.get_size()))
    glyphs, ignored = text_layer(page, scale)
    if page.get_rotation() or len(glyphs) < 30 or len(ignored) > 100:
        return None
    picture = page.render(scale, may_draw_forms=False, draw_annots=False).to_pil()
    grey = np.asarray(picture.convert("L"))
    marks = unexplained(grey, [glyph.ink for glyph in glyphs] + ignored)
    # The sizes of Type 3 fonts mean nothing.
    missized = any(run.ink[3] - run.ink[1] > 2 * run.size for run in glyphs if run.text.isalnum())
    if len(marks) > MAX_UNEXPLAINED or missized or not all_visible(glyphs[::3], grey):
        return None
    coloured = (np.ptp(np.asarray(picture)[::8, ::8], axis=2) > 20).mean() > 0.03
    return picture if coloured else picture.convert("L"), *to_labels(glyphs, grey, ignored + marks)


def in_turns(folders: Sequence[Path], chance: random.Random) -> Iterator[Path]:
    """Documents without end. Large folders get more turns, but less than in proportion."""
    found = [sorted([*folder.rglob("*.pdf"), *folder.rglob("*.pdf.gz")]) for folder in folders]
    found = [chance.sample(paths, len(paths)) for paths in found if paths]
    cycles = [itertools.cycle(paths) for paths in found]
    while True:
        yield next(chance.choices(cycles, [len(paths) ** 0.6 for paths in found])[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--megabytes", type=float, default=24)
    args = parser.parse_args()

    writer, chance, done = SetWriter(args.out), random.Random(0), set()
    for path in itertools.islice(in_turns(args.folders, chance), 3000):
        data = path.read_bytes()
        with pdfium.PdfDocument(gzip.decompress(data) if path.suffix == ".gz" else data) as pdf:
            number = chance.randrange(len(pdf))
            name = f"{path.name.partition('.pdf')[0].replace('.', '-')}-p{number + 1}"
            is_slide = pdf[number].get_width() < 400
            dpi = chance.uniform(80, 130) * (1.5 if is_slide else 1)
            if name not in done and (rendered := render(pdf[number], dpi)):
                writer.add(name, *rendered)
            done.add(name)
        if writer.megabytes > args.megabytes:
            break


if __name__ == "__main__":
    main()
