"""Invisible text on the pages of a PDF, where each word shows, to be searched and copied.

The text is set in a font of one blank glyph. Each character of the document gets a two-byte code,
and a ToUnicode map leads back, so that any script can be copied and none needs a font.
"""

import io
import itertools
import re
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tfcrpn.errors import InputError

if TYPE_CHECKING:
    import pikepdf

    from tfcrpn.detections import Detections

FONT = "TfcrpnBlank"
# In thousandths of the font's size, which is the height of the line.
ADVANCE, ASCENT, DESCENT = 500, 800, -200
VERTICAL = 1.5  # a line this many times as high as it is wide runs downwards
# Poppler mixes up the lines of a skewed scan, so a line that rises by less than both is set level.
LEVEL_HEIGHTS, LEVEL_SLOPE = 0.7, 0.05
RISE = 0.4  # points; Poppler breaks up a word that rises more, unless its text is given as a whole

_LEFT_TO_RIGHT_RUNS = re.compile(r"[\dA-Za-z]+(?:[.,:/][\dA-Za-z]+)*|.", re.DOTALL)


class TextLayer(NamedTuple):
    texts: list[str]
    matrices: list[list[float]]  # each text's `Tm`, for a font of size 1


def text_layer(found: "Detections", matrix: np.ndarray) -> TextLayer:
    """`matrix` (3, 2) takes (x, y, 1), in shares of the picture, to the page's coordinates."""
    words, lines = found.texts, found.lines
    assert words is not None and lines.texts is not None
    texts, matrices = [], []
    for index, (quad, line_text) in enumerate(zip(lines.quads, lines.texts, strict=True)):
        rows = np.flatnonzero(found.line == index).tolist()
        members = [(found.quads[row], words[row]) for row in rows if words[row].strip()]
        for text, frame in _place(quad.astype(float), line_text, members or [(quad, line_text)]):
            frame = frame / (found.width, found.height) @ matrix[:2]
            frame[2] += matrix[2]
            texts.append(text)
            matrices.append(frame.ravel().tolist())
    return TextLayer(texts, matrices)


def _place(
    line: np.ndarray, line_text: str, words: list[tuple[np.ndarray, str]]
) -> Iterator[tuple[str, np.ndarray]]:
    """Each word with its x axis, y axis and origin. They share a baseline, so as to form a line."""
    a, b, c, d = line
    along, up = (b + c - a - d) / 2, (a + b - c - d) / 2
    if len(line_text) > 1 and np.hypot(*up) > VERTICAL * np.hypot(*along):
        along, up = -up, along
    if not (line_text.strip() and along.any() and up.any()):
        return
    if abs(along).min() < min(LEVEL_HEIGHTS * np.hypot(*up), LEVEL_SLOPE * np.hypot(*along)):
        along[abs(along).argmin()] = 0
    along /= np.hypot(*along)
    up = np.array([along[1], -along[0]]) * np.hypot(*up)
    baseline = line.mean(axis=0) - up * (ASCENT + DESCENT) / 2000
    spans = sorted((np.sort((quad - baseline) @ along).tolist(), text) for quad, text in words)
    for (ends, text), following in itertools.zip_longest(spans, spans[1:]):
        start, end = (ends[0] + ends[1]) / 2, (ends[2] + ends[3]) / 2
        if following:  # readers would join two words that overlap
            end = min(end, following[0][0] - 0.2 * np.hypot(*up) * (" " in line_text))
        step = max(end - start, 1) / len(text) * 1000 / ADVANCE
        yield _visual_order(text), np.array([along * step, up, baseline + along * start])


def _visual_order(text: str) -> str:
    """PDF lists glyphs from the left, and readers turn right-to-left text back."""
    if not _is_right_to_left(text):
        return text
    return "".join(reversed(_LEFT_TO_RIGHT_RUNS.findall(text)))


def _is_right_to_left(text: str) -> bool:
    return any(unicodedata.bidirectional(character) in ("R", "AL") for character in text)


def add_text_layers(source: Path, layers: Iterable[TextLayer | None], path: Path) -> None:
    """Copies a PDF, adding a layer to each page that has one. Nothing else changes."""
    import pikepdf

    codes: dict[str, str] = defaultdict(lambda: f"{len(codes) + 1:04X}")
    try:
        # Opened here, because pikepdf takes no name that is not UTF-8.
        with source.open("rb") as old, path.open("wb") as new, pikepdf.open(old) as pdf:
            font = pdf.make_indirect(pikepdf.Dictionary())  # filled in once the codes are known
            for page, layer in zip(pdf.pages, layers, strict=True):
                if layer and layer.texts:
                    page.add_resource(font, pikepdf.Name.Font, pikepdf.Name(f"/{FONT}"))
                    content = zlib.compress(_content(layer, codes))
                    # First, because a page's own content may leave the coordinates transformed.
                    stream = pdf.make_stream(content, Filter=pikepdf.Name.FlateDecode)
                    page.contents_add(stream, prepend=True)
            for key, value in _font(pdf, codes).items():
                font[key] = value
            pdf.save(new, encryption=pdf.is_encrypted, fix_metadata_version=False)
    except (pikepdf.PdfError, pikepdf.PasswordError, ValueError) as error:
        raise InputError(f"{source}: cannot be copied, and may be damaged: {error}") from error


def _content(layer: TextLayer, codes: dict[str, str]) -> bytes:
    rows = [f"q BT 3 Tr /{FONT} 1 Tf"]  # mode 3 is invisible
    for text, matrix in zip(layer.texts, layer.matrices, strict=True):
        numbers = " ".join(f"{number:.3f}" for number in matrix)
        shown = f"<{''.join(codes[character] for character in text)}> Tj"
        is_sloped = min(map(abs, matrix[:2])) * len(text) * ADVANCE / 1000 > RISE
        # PDFium garbles ActualText that runs leftwards, or has a surrogate pair.
        if is_sloped and max(text) <= "\uffff" and not _is_right_to_left(text):
            shown = f"/Span <</ActualText <FEFF{_utf16(text)}>>> BDC {shown} EMC"
        rows.append(f"{numbers} Tm {shown}")
    return "\n".join([*rows, "ET Q\n"]).encode()


def _font(pdf: "pikepdf.Pdf", codes: dict[str, str]) -> "pikepdf.Object":
    from pikepdf import Dictionary, Name

    def indirect(**entries: Any) -> "pikepdf.Object":
        return pdf.make_indirect(Dictionary(**entries))

    name, program = Name(f"/{FONT}"), _blank_font()
    descriptor = indirect(
        Type=Name.FontDescriptor,
        FontName=name,
        Flags=5,  # fixed pitch, symbolic
        FontBBox=[0, DESCENT, ADVANCE, ASCENT],
        ItalicAngle=0,
        Ascent=ASCENT,
        Descent=DESCENT,
        CapHeight=ASCENT,
        StemV=0,
        FontFile2=pdf.make_stream(program, Length1=len(program)),
    )
    glyphs = indirect(
        Type=Name.Font,
        Subtype=Name.CIDFontType2,
        BaseFont=name,
        CIDSystemInfo=Dictionary(Registry="Adobe", Ordering="Identity", Supplement=0),
        FontDescriptor=descriptor,
        DW=ADVANCE,
        CIDToGIDMap=pdf.make_stream(b"\0\1" * (len(codes) + 1)),
    )
    return indirect(
        Type=Name.Font,
        Subtype=Name.Type0,
        BaseFont=name,
        Encoding=Name("/Identity-H"),
        DescendantFonts=[glyphs],
        ToUnicode=pdf.make_stream(_to_unicode(codes)),
    )


def _to_unicode(codes: dict[str, str]) -> bytes:
    pairs = [f"<{code}> <{_utf16(c)}>" for c, code in codes.items()]
    rows = [
        "/CIDInit /ProcSet findresource begin 12 dict begin begincmap",
        "/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def",
        "/CMapName /Adobe-Identity-UCS def /CMapType 2 def",
        "1 begincodespacerange <0000> <FFFF> endcodespacerange",
    ]
    for start in range(0, len(pairs), 100):  # the most that a block may hold
        block = pairs[start : start + 100]
        rows += [f"{len(block)} beginbfchar", *block, "endbfchar"]
    rows.append("endcmap CMapName currentdict /CMap defineresource pop end end")
    return "\n".join(rows).encode()


def _utf16(text: str) -> str:
    return text.encode("utf-16-be", "replace").hex()


def _blank_font() -> bytes:
    from fontTools.fontBuilder import FontBuilder
    from fontTools.pens.ttGlyphPen import TTGlyphPen

    # The glyph is a box, never painted: some viewers highlight a selection by its outline.
    pen = TTGlyphPen(None)
    pen.moveTo((0, DESCENT))
    for corner in [(0, ASCENT), (ADVANCE, ASCENT), (ADVANCE, DESCENT)]:
        pen.lineTo(corner)
    pen.closePath()
    glyphs = {".notdef": TTGlyphPen(None).glyph(), "box": pen.glyph()}
    builder = FontBuilder(1000)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (ADVANCE, 0)))
    builder.setupHorizontalHeader(ascent=ASCENT, descent=DESCENT)
    builder.setupNameTable({"familyName": FONT, "styleName": "Regular", "psName": FONT})
    builder.setupPost()
    builder.save(file := io.BytesIO())
    return file.getvalue()
