"""Composing one labelled picture."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from tfcrpn.data.labels import Example
from tfcrpn.data.samples import Sample, is_validation
from tfcrpn.data.synthetic import pages
from tfcrpn.data.synthetic.backgrounds import backdrop, background
from tfcrpn.data.synthetic.boards import board, mural, poster
from tfcrpn.data.synthetic.canvas import SIDE, Canvas, blank, pose
from tfcrpn.data.synthetic.chance import any_angle, brightness, log_uniform, pick, pick_weighted
from tfcrpn.data.synthetic.devices import device
from tfcrpn.data.synthetic.fonts import any_script, check_fonts
from tfcrpn.data.synthetic.legibility import Rendering, finish
from tfcrpn.data.synthetic.scenes import Scene
from tfcrpn.data.synthetic.scripts import SCRIPTS, Script
from tfcrpn.data.synthetic.stamps import badge


class _Page(NamedTuple):
    share: float
    lay_out: Callable[[Generator, Script], Canvas]
    scanned: float  # the share that a scanner has damaged
    held: float  # the share photographed against a background


_PAGES = {
    "document": _Page(10, pages.document, 0.25, 0.2),
    "titles": _Page(6, pages.title_page, 0.15, 0.1),
    "form": _Page(12, pages.form, 0.7, 0.1),
    "ledger": _Page(6.5, pages.ledger, 0.25, 0.15),
    "screenshot": _Page(5.5, pages.screenshot, 0, 0.12),
    "receipt": _Page(5, pages.receipt, 0.3, 0.55),
    "notebook": _Page(4, pages.notebook, 0.15, 0.35),
    "vertical": _Page(2.5, pages.vertical_page, 0.2, 0.25),
    "identity": _Page(2, pages.identity_card, 0.1, 0.35),
    "seals": _Page(3.5, pages.sealed_page, 0.2, 0.2),
    "dashboard": _Page(1.5, pages.dashboard, 0.1, 0.1),
}
KINDS = {
    "scene": 10,
    "shopfront": 9,
    "devices": 6.5,
    "graphic": 5.5,
    "poster": 4,
    "mural": 3,
    "text-free": 3.5,
} | {kind: page.share for kind, page in _PAGES.items()}
# The scripts that a kind favours, and how often one of those is taken.
_FAVOURED: dict[str, tuple[Callable[[Script], bool], float]] = {
    "vertical": (lambda script: script.square, 1),
    "shopfront": (lambda script: script.name == "Devanagari", 0.45),
    **dict.fromkeys(
        ("form", "receipt", "notebook", "devices", "seals", "titles"),
        (lambda script: script.name == "Latin", 0.55),
    ),
}


class SyntheticText:
    """An endless source of labelled pictures. It can be pickled for worker processes.

    >>> image, words, lines = SyntheticText().render(np.random.default_rng(0))

    `backgrounds` are labelled photos to write on. Those kept for validation are left out.
    Numbers and codes are in ASCII, whatever the `scripts`.
    """

    def __init__(
        self, backgrounds: Iterable[Sample] = (), scripts: Sequence[Script] = SCRIPTS
    ) -> None:
        check_fonts(scripts)
        self.backgrounds = [photo for photo in backgrounds if not is_validation(photo.name)]
        self.scripts = scripts

    def render(self, rng: Generator) -> Example:
        pixels, words, lines = self.compose(rng)
        return Example(pixels, words.labels(), lines.labels())

    def compose(self, rng: Generator, kind: str | None = None) -> Rendering:
        """A picture of one of the `KINDS`, with its transcriptions."""
        kind = kind or pick_weighted(rng, KINDS)
        is_favoured, chance = _FAVOURED.get(kind, (bool, 0))
        favoured = [*filter(is_favoured, self.scripts)] if rng.random() < chance else []
        script = any_script(rng, favoured or self.scripts)
        if kind in _PAGES:
            return self._page(rng, _PAGES[kind], script)
        if kind == "mural":
            return finish(rng, mural(rng, script), pick(rng, ("screen", "camera", "camera")))
        # Signs often carry a second script.
        return self._scene(rng, kind, (script, script, script, any_script(rng, self.scripts)))

    def _scene(self, rng: Generator, kind: str, scripts: Sequence[Script]) -> Rendering:
        flat = rng.random() < {"graphic": 1, "poster": 1, "text-free": 0.5, "devices": 0.25}.get(
            kind, 0
        )
        canvas = backdrop(rng) if flat and rng.random() < 0.7 else background(rng, self.backgrounds)
        scene = Scene(rng, canvas, flat=flat)
        if not flat:
            scene.add_patterns(pick(rng, (1, 3, 6) if kind == "text-free" else (0, 0, 1, 2)))
        if kind == "poster":
            poster(rng, scripts, canvas)
        elif kind == "shopfront":
            for width in (rng.uniform(350, 660), *rng.uniform(150, 330, rng.integers(3))):
                scene.add(board(rng, scripts, int(width)))
            scene.add_signs(scripts, int(rng.integers(3)), drawings=0.2)
        elif kind == "devices":
            for largest in (170, 70, 50, 36):
                scene.add(device(rng, scripts[0], log_uniform(rng, max(largest / 4, 16), largest)))
        else:
            drawings = {"scene": 0.12, "graphic": 0.3, "text-free": 1}[kind]
            if kind != "text-free" and rng.random() < 0.3:
                scene.add(badge(rng, scripts[0], int(log_uniform(rng, 50, 220))))
            scene.add_signs(scripts, int(rng.integers(4, 15)), drawings)
        return finish(rng, canvas, "camera" if rng.random() < (0.2 if flat else 0.85) else "screen")

    def _page(self, rng: Generator, kind: _Page, script: Script) -> Rendering:
        page, roll = kind.lay_out(rng, script), rng.random()
        if roll < kind.held:
            scene = background(rng, self.backgrounds)
            outline = pose(rng, page.image.size, any_angle(rng, 0.06), rng.uniform(0, 0.5))
            scene.lay(page, outline * rng.uniform(1, 1.35) + rng.normal(SIDE / 2, 20, 2))
            return finish(rng, scene, "camera")
        red, green, blue = np.median(np.asarray(page.image.resize((16, 16), 0)), axis=(0, 1))[:3]
        paper = int(red), int(green), int(blue)
        scanned = roll < kind.held + kind.scanned and brightness(paper) > 180
        if scanned or page.image.size != (SIDE, SIDE):
            skew = pick(rng, (0, rng.normal(0, 0.008), rng.normal(0, 0.025))) * scanned
            glass = blank(SIDE, SIDE, paper)
            glass.lay(page, pose(rng, page.image.size, skew, 0) + SIDE / 2)
            page = glass
        return finish(rng, page, "scanner" if scanned else pick(rng, ("screen",) * 4 + ("camera",)))
