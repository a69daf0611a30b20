"""Outputs that are the inputs themselves, made searchable or redacted."""

import abc
import json
import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

import numpy as np

from tfcrpn.cli.detect import outputs
from tfcrpn.cli.detect.inputs import Input, distinct
from tfcrpn.cli.detect.outputs import Output, check_apart, check_not_redacted, first_result
from tfcrpn.cli.detect.replacing import check_replaceable, mark_pdf, save_picture, scratch, staged
from tfcrpn.detector import BaseDetector
from tfcrpn.errors import UsageError
from tfcrpn.images import is_stream, open_file, pdf, read_image, resolution
from tfcrpn.images.decoding import import_extra
from tfcrpn.rendering import pdf_pages
from tfcrpn.rendering.text_layer import TextLayer, add_text_layers, text_layer

SEARCHABLE_PDF = "{}.pdf"


@dataclass
class _Document:
    path: Path  # to be written
    pages: list[Input]
    has_failed: bool = False


@dataclass
class _Documents(Output[None]):
    """Writes one PDF for a file once all its pages are done. Until then they wait on disk."""

    pattern: ClassVar[str]
    folder: Path
    documents: dict[Path, _Document] = field(default_factory=dict)  # by the names of their pages
    numbers: dict[Path, int] = field(default_factory=dict)  # likewise, over all documents

    def _plan(self, inputs: Sequence[Input]) -> None:
        if inputs:
            import_extra("pikepdf", "pdf")
            if str(self.folder).encode(errors="replace").decode() != str(self.folder):
                raise UsageError("PDFs need an --out whose name is valid UTF-8")
        self.numbers = {item.name: number for number, item in enumerate(inputs)}
        files: list[list[Input]] = []
        for item in inputs:
            if not item.page or item.page.number == 1:
                files.append([])
            files[-1].append(item)
        for pages, name in zip(files, distinct([each[0].file_name for each in files]), strict=True):
            document = _Document(self.folder / name.parent / self.pattern.format(name.name), pages)
            self.documents |= {page.name: document for page in pages}

    @contextmanager
    def running(self) -> Iterator[None]:
        with scratch(self.folder) as self._scratch:
            yield

    def process(self, item: Input, detector: BaseDetector) -> None:
        document = self.documents[item.name]
        if item is document.pages[0]:
            check_replaceable(document.path)
        if not document.has_failed:
            self._process_page(item, detector)

    @abc.abstractmethod
    def _process_page(self, item: Input, detector: BaseDetector) -> None: ...

    @abc.abstractmethod
    def _write(self, document: _Document, path: Path) -> None: ...

    def record(self, item: Input, result: None) -> None:
        document = self.documents.get(item.name)
        if not document or item is not document.pages[-1]:
            return
        try:
            if not document.has_failed:
                with staged(document.path.parent) as stage:
                    self._write(document, stage / document.path.name)
                    mark_pdf(stage / document.path.name)
        finally:
            for page in document.pages:
                self._page_file(page).unlink(missing_ok=True)

    def record_failure(self, item: Input) -> None:
        if document := self.documents.get(item.name):
            document.has_failed = True

    def _page_file(self, item: Input, suffix: str = ".pdf") -> Path:
        return self._scratch / f"{self.numbers[item.name]}{suffix}"

    def _joined_pages(self, document: _Document) -> Path:
        joined = self._scratch / "joined.pdf"
        pdf_pages.join([self._page_file(page) for page in document.pages], joined)
        return joined


class Searchable(_Documents):
    pattern = SEARCHABLE_PDF

    def prepare(self, inputs: Sequence[Input]) -> None:
        check_apart(self.folder, inputs)
        check_not_redacted(self.folder, inputs)
        self._plan(inputs)

    def _process_page(self, item: Input, detector: BaseDetector) -> None:
        self._page_file(item, ".json").write_text(json.dumps(self._layer(item, detector)))

    def _layer(self, item: Input, detector: BaseDetector) -> TextLayer | None:
        if item.page and item.page.points:
            with open_file(item.page) as stream:
                if pdf.has_text(stream, item.page.frame):
                    return None
                matrix = pdf.page_matrix(stream, item.page.frame)
            return text_layer(detector(item.page), matrix)
        pixels = read_image(item.picture)
        dpi = None if is_stream(item.path) else resolution(item.picture)
        width, height = points = pdf_pages.page_size(pixels, dpi)
        pdf_pages.save(pixels, points, self._page_file(item))
        return text_layer(detector(pixels), np.array([(width, 0), (0, -height), (0, height)]))

    def _write(self, document: _Document, path: Path) -> None:
        first = document.pages[0]
        source = first.path if first.is_pdf else self._joined_pages(document)
        add_text_layers(source, self._stored_layers(document.pages), path)

    def _stored_layers(self, pages: Sequence[Input]) -> Iterator[TextLayer | None]:
        kept = 0
        for page in pages:
            fields = json.loads(self._page_file(page, ".json").read_text())
            kept += fields is None
            yield fields and TextLayer(*fields)
        if kept:
            message = "%s: pages left alone, as they have text already: %d of %d"
            logging.getLogger(__name__).info(message, pages[0].path, kept, len(pages))


class Redacted(_Documents):
    """A PDF for each PDF and a PNG for any other picture, in a folder that can be shared."""

    pattern = outputs.REDACTED_PDF

    def prepare(self, inputs: Sequence[Input]) -> None:
        check_apart(self.folder, inputs)
        revealing = [outputs.BOXES, outputs.CROPS, outputs.STAGES, SEARCHABLE_PDF]
        revealing += outputs.RESULT_NAMES.values()
        if result := first_result(self.folder, inputs, revealing):
            raise UsageError(f"{result} is not redacted, so give --redact a folder of its own")
        self._plan([item for item in inputs if item.is_pdf])

    def process(self, item: Input, detector: BaseDetector) -> None:
        if item.is_pdf:
            super().process(item, detector)
        else:
            redacted = detector.redact(item.picture)
            with staged(self.folder / item.name.parent) as stage:
                save_picture(redacted, stage / outputs.REDACTED_PICTURE.format(item.name.name))

    def _process_page(self, item: Input, detector: BaseDetector) -> None:
        assert item.page and item.page.points
        pdf_pages.save(detector.redact(item.page), item.page.points, self._page_file(item))

    def _write(self, document: _Document, path: Path) -> None:
        shutil.move(self._joined_pages(document), path)
