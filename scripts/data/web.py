"""Renders local HTML manuals in Chromium under random styles, labelled from the DOM."""

import argparse
import colorsys
import io
import os
import random
import shutil
from pathlib import Path

import numpy as np
from labels import SetWriter
from PIL import Image
from playwright.sync_api import Page, sync_playwright
from typeset import Run, all_visible, to_labels

GLYPHS = Path(__file__).with_name("glyphs.js")
OFFLINE = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
FACES = [
    *("Liberation Sans", "Liberation Serif", "Noto Sans", "Noto Serif", "Noto Sans Display"),
    *("DejaVu Sans", "DejaVu Serif", "DejaVu Sans Condensed", "Yrsa", "Manjari"),
]
FIXED_FACES = ["Liberation Mono", "DejaVu Sans Mono", "Noto Sans Mono CJK JP"]
ARABIC_FACES = ["Noto Naskh Arabic", "Noto Sans Arabic", "Noto Kufi Arabic", "AlArabiya"]
CJK_FACES = ["Noto Sans CJK JP", "Noto Serif CJK SC"]

# Removes text that the DOM does not hold or does not show, and so cannot label.
LABELLABLE = """
*::before, *::after { content: none }
* { text-transform: none; font-variant: normal; overflow: visible; position: static;
    background-image: none; text-shadow: none; hyphens: none; max-height: none;
    transform: none; transition: none }
#banner { display: none }
ol, ol > li { list-style: square }
html { scrollbar-width: none }
"""


def random_style(chance: random.Random) -> str:
    hue, dark = chance.random(), chance.random() < 0.3

    def colour(least: float, most: float, saturation: float) -> str:
        lightness = chance.uniform(least, most)
        rgb = colorsys.hls_to_rgb(hue, 1 - lightness if dark else lightness, saturation)
        return "rgb({:.0%} {:.0%} {:.0%})".format(*rgb)

    def faces(first: list[str]) -> str:
        return ", ".join(f'"{chance.choice(each)}"' for each in (first, ARABIC_FACES, CJK_FACES))

    paper, ink, accent = colour(0.88, 1, 0.2), colour(0, 0.4, 0.1), colour(0.25, 0.45, 0.8)
    size = 9 * (22 / 9) ** chance.random()
    rules = f"""{LABELLABLE}
    * {{ font-family: {faces(FACES)}; color: {ink}; background-color: transparent; font-size: 1em;
         line-height: {chance.uniform(1.15, 1.7):.2f} }}
    html {{ background-color: {paper}; font-size: {size:.1f}px }}
    body {{ margin: {chance.randrange(4, 60)}px; max-width: none }}
    p {{ text-align: {chance.choice(["start", "start", "start", "justify", "center"])} }}
    pre, pre *, code, code * {{ font-family: {faces(FIXED_FACES)}; white-space: pre-wrap }}
    pre, th, .sidebar, .note, .tip {{ background-color: {colour(0.78, 0.95, 0.5)} }}
    a, a * {{ color: {accent}; text-decoration: {chance.choice(["none", "underline"])} }}
    h1, h2, h3, h4 {{ font-size: {chance.uniform(1.2, 2.8):.1f}em;
                      letter-spacing: {chance.choice([0, 0, 0, 0.08])}em }}
    table {{ border-collapse: collapse }}
    td, th {{ border: {chance.choice([0, 1, 1])}px solid {colour(0.2, 0.8, 0.1)};
              padding: 0.2em 0.6em }}
    img {{ color: transparent; max-width: 40%; max-height: 160px; object-fit: contain }}
    """
    return rules.replace(";", " !important;").replace(" }", " !important }")


def shoot(page: Page, path: Path, chance: random.Random) -> tuple[Image.Image, list[Run], list]:
    width = chance.randrange(420, 1300)
    page.set_viewport_size({"width": width, "height": min(1000, 720_000 // width)})
    page.goto(path.absolute().as_uri())
    page.add_style_tag(content=random_style(chance))
    depth = max(0.0, chance.uniform(-0.15, 1))  # headings and menus are at the top
    page.evaluate(f"scrollTo(0, {depth} * (document.documentElement.scrollHeight - innerHeight))")
    seen = page.evaluate(GLYPHS.read_text())
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    return picture, [Run(**run) for run in seen["runs"]], seen["images"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("folders", type=Path, nargs="+", help="each gets an equal share")
    parser.add_argument("--megabytes", type=float, default=17)
    args = parser.parse_args()

    writer, chance, count = SetWriter(args.out), random.Random(0), 0
    manuals = [sorted(folder.rglob("*.html")) for folder in args.folders]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=OFFLINE,
            chromium_sandbox=os.geteuid() != 0,
        )
        page = browser.new_page(offline=True)
        while writer.megabytes < args.megabytes:
            path = chance.choice(chance.choice(manuals))
            picture, runs, images = shoot(page, path, chance)
            grey = picture.convert("L")
            if len(runs) >= 15 and all_visible(runs, np.asarray(grey)):
                count += 1
                labels = to_labels(runs, np.asarray(grey), images)
                writer.add(f"web-{count:04}", grey if chance.random() < 0.4 else picture, *labels)


if __name__ == "__main__":
    main()
