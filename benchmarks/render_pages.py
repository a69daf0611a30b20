"""Renders the fixed set of pages with Chromium, and labels them from the DOM.

Writes images/*.png and the PaddleOCR label files words.txt and lines.txt.
"""

import argparse
import json
import os
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from generality.content import ACCENTS, FACES, Author
from generality.pictures import Picture, pictures
from playwright.sync_api import sync_playwright
from tqdm import tqdm

PARTS = Path(__file__).parent / "generality"
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def html(picture: Picture) -> str:
    author = Author(picture.name)
    paper, ink = ("#1e1f24", "#d8dae0") if picture.dark else ("#fff", "#222")
    accent = "#4f8fe8" if picture.dark else author.choice(ACCENTS)
    theme = f"--paper:{paper};--ink:{ink};--accent:{accent};--face:{author.choice(FACES)}"
    style = (PARTS / "page.css").read_text()
    return f'<!doctype html><style>{style}</style><body style="{theme}">{picture.body}</body>'


def label_row(name: str, labels: list[dict[str, Any]], picture: Picture) -> str:
    """Labels that the frame cuts, and those of punctuation alone, are ignored."""
    kept = []
    for label in labels:
        points = np.array(label["points"])
        frame = np.array([picture.width, picture.height])
        if (points.max(axis=0) > 0).all() and (points.min(axis=0) < frame).all():
            whole = ((points > -2) & (points < frame + 2)).all()
            text = label["text"] if whole and any(map(str.isalnum, label["text"])) else "###"
            kept.append(
                {"transcription": text, "points": points.round(1).tolist(), "directed": True}
            )
    return f"{name}\t{json.dumps(kept, ensure_ascii=False)}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()

    rows = {"words": "", "lines": ""}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=OFFLINE,
            chromium_sandbox=not (hasattr(os, "geteuid") and os.geteuid() == 0),
        )
        page = browser.new_page(offline=True)
        for picture in tqdm(list(pictures(Author(0))), unit=" pictures", disable=None):
            name = f"images/{picture.name}.png"
            page.set_viewport_size({"width": picture.width, "height": picture.height})
            page.set_content(html(picture))
            labels = page.evaluate((PARTS / "labels.js").read_text())
            page.screenshot(path=args.out / name)
            for unit in rows:
                rows[unit] += label_row(name, labels[unit], picture)
    for unit, text in rows.items():
        (args.out / f"{unit}.txt").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
