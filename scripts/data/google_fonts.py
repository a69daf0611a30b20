"""Installs Google Fonts' display, handwriting and non-Latin families, for `tfcrpn synth`.

Debian has few of these. They come from Fontsource's packages, so npm is needed.
"""

import argparse
import json
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from fontTools.ttLib import TTFont

CATALOGUE = "google-font-metadata"
# Gujarati is left out, as it is of the synthetic text.
SCRIPTS = {"arabic", "bengali", "devanagari", "gurmukhi", "hebrew", "kannada", "khmer"}
SCRIPTS |= {"malayalam", "oriya", "sinhala", "tamil", "telugu", "thai"}
# Their packages are cut into a hundred files.
CJK = {"chinese-hongkong", "chinese-simplified", "chinese-traditional", "japanese", "korean"}
# Not letters, in colour, hardly legible, or one of many near copies.
LEFT_OUT = re.compile(
    r"Noto|Barcode|Charted|Flow |Redacted|Wavefont|Linefont|Yarndings|Symbols|Math|Keyboard|Guides|"
    r"Arrows|Ink$|Nabla|Honk|Foldit|Spice|Tint|Glaze|Coral|Convergence|Hairline|Badeen|Monofett|"
    r"Nastaliq|Gulzar|Playwrite (?!US|FR Trad|DE VA)|Edu (?!SA)|Bitcount (?!Single)|"
    r"Rubik (?!Dirt|Distressed|Spray|Bubbles)"
)

Family = dict[str, Any]


def download(packages: dict[str, str], folder: Path) -> Path:
    """The folder that holds them. They are optional, since a few families have no package."""
    (folder / "package.json").write_text(json.dumps({"optionalDependencies": packages}))
    subprocess.run(["npm", "install", "--ignore-scripts", "--no-audit"], cwd=folder, check=True)
    return folder / "node_modules"


def is_wanted(family: Family) -> bool:
    subsets = set(family["subsets"])
    is_plain = family["category"] in ("serif", "sans-serif") and not subsets & SCRIPTS
    return not (is_plain or subsets & CJK or LEFT_OUT.search(family["family"]))


def install(family: Family, package: Path, out: Path) -> None:
    """Writes the upright regular and bold faces, a file for each script."""
    # The synthetic text knows a font's style by its name.
    style = {"handwriting": " Handwriting", "monospace": " Mono"}.get(family["category"], "")
    for script in SCRIPTS | {"latin"}:
        for path in package.glob(f"files/*-{script}-[47]00-normal.woff"):
            font = TTFont(path, recalcBBoxes=False)
            font.flavor = None
            for record in font["name"].names:
                if record.nameID in (1, 16):
                    record.string = family["family"] + style
            font.save(out / f"{path.stem}.ttf")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a folder that fontconfig reads")
    out = parser.parse_args().out
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        catalogue = download({CATALOGUE: "6.0.8"}, Path(folder)) / CATALOGUE
        families = {
            f"@fontsource/{family['family'].lower().replace(' ', '-')}": family
            for family in json.loads((catalogue / "data/api-response.json").read_text())
            if is_wanted(family)
        }
        packages = download(dict.fromkeys(families, "^5"), Path(folder))
        for name, family in families.items():
            install(family, packages / name, out)


if __name__ == "__main__":
    main()
