"""What a data set holds, and what is wrong with it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from tfcrpn.data.exif import header_if_turned
from tfcrpn.data.files import is_file
from tfcrpn.data.samples import Sample, is_validation
from tfcrpn.errors import InputError
from tfcrpn.geometry.quads import enclosing_boxes
from tfcrpn.rendering.drawing import draw_labels

PERCENTILES = (0, 5, 50, 95, 100)
EXAMPLES = 5  # pictures named for each kind of problem
MANY = 0.1  # a larger share of twisted or stray labels means that the set is misread
_CURVED = "  too curved for a rectangle"


def require_trainable(samples: Sequence[Sample], source: object) -> None:
    """Refuses a set that has nothing to learn from or lacks pictures. Opens none of them."""
    if all(sample.ignored.all() for sample in samples):
        raise InputError(f"{source}: nothing to learn from, as no label counts as text")
    if missing := [sample.image for sample in samples if not is_file(sample.image)]:
        raise InputError(
            f"{source}: {len(missing)} of {len(samples)} pictures are missing, such as {missing[0]}"
        )


@dataclass
class Findings:
    counts: Counter[str] = field(default_factory=Counter)
    sizes: dict[str, np.ndarray] = field(default_factory=dict)  # at each of PERCENTILES
    problems: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    errors: list[str] = field(default_factory=list)  # these would stop or spoil training

    def __str__(self) -> str:
        lines = [f"{name:<34}{count:>9,}" for name, count in self.counts.items()]
        if self.sizes:
            lines += ["", " " * 34 + "".join(f"{rank:>8}%" for rank in PERCENTILES)]
        for name, sizes in self.sizes.items():
            lines.append(f"{name:<34}" + "".join(f"{size:>9.1f}" for size in sizes))
        for kind, cases in {**self.problems, "Errors": self.errors}.items():
            if cases:
                lines += ["", f"{kind}: {len(cases):,}", *(f"  {c}" for c in cases[:EXAMPLES])]
        return "\n".join(lines)


def check(samples: Sequence[Sample], limit: int | None, draw: Path | None) -> Findings:
    """Counts every label. Opens `limit` pictures, evenly spread, and draws them into `draw`."""
    findings, sides = Findings(), []
    for sample in samples:
        findings.counts.update(_count(sample))
        sides.append(enclosing_boxes(sample.quads[~sample.ignored])[:, 2:4])
        if sample.degenerate:
            findings.problems["Pictures with labels that have no area"].append(sample.name)
        if sample.twisted:
            findings.problems["Pictures with twisted labels"].append(sample.name)
        if len(np.unique(sample.quads, axis=0)) < len(sample.quads):
            findings.problems["Pictures with the same label twice"].append(sample.name)

    short, long = np.sort(np.concatenate(sides), axis=1).T
    if len(short):
        sizes = {"Text height, pixels": short, "Text length, pixels": long}
        findings.sizes = {name: np.percentile(size, PERCENTILES) for name, size in sizes.items()}
    else:
        findings.errors.append("nothing to learn from, as no label counts as text")

    twisted = sum(sample.twisted for sample in samples)
    if twisted > MANY * (drawn := findings.counts["Labels that count"] + findings.counts[_CURVED]):
        findings.errors.append(
            f"{twisted:,} of {drawn:,} labels are twisted; corners must go round the text in order"
        )
    _open_pictures(samples, limit, draw, findings)
    return findings


def _open_pictures(
    samples: Sequence[Sample], limit: int | None, draw: Path | None, findings: Findings
) -> None:
    outside = counted = 0
    chosen = np.linspace(0, len(samples) - 1, min(limit or len(samples), len(samples)), dtype=int)
    for index in tqdm(chosen, unit="picture", leave=False, disable=None):
        sample = samples[index]
        try:
            pixels = sample.read()
        except InputError as error:
            findings.errors.append(str(error))
            continue
        stray = sample.outside((pixels.shape[1], pixels.shape[0]))
        outside += stray[~sample.ignored].sum()
        counted += (~sample.ignored).sum()
        if stray.any():
            findings.problems["Pictures with labels centred outside them"].append(sample.name)
        if header_if_turned(sample.image):
            frame = "turned" if sample.apply_exif else "stored"
            findings.problems[f"Pictures with an EXIF rotation, read {frame}"].append(sample.name)
        if draw:
            drawn = Image.fromarray(draw_labels(pixels, sample.quads, sample.ignored))
            # Numbered, because pictures in different folders may share a name.
            drawn.save(draw / f"{index + 1:05}_{sample.image.stem}.jpg", quality=90)
    if outside > MANY * counted:
        # First, as only the first few errors are printed.
        findings.errors.insert(
            0,
            f"{outside:,} of {counted:,} labels are outside their pictures, "
            "which may have been resized or turned since",
        )


def _count(sample: Sample) -> dict[str, int]:
    ignored = int(sample.ignored.sum())
    return {
        "Pictures": 1,
        "  kept for validation": int(is_validation(sample.name)),
        "  with no label that counts": int(sample.ignored.all()),
        "Labels that count": len(sample.quads) - ignored,
        "  with a known reading direction": int(sample.directed[~sample.ignored].sum()),
        "Labels ignored": ignored,
        "  marked so in the files": ignored - sample.degenerate - sample.curved,
        _CURVED: sample.curved,
        "  with no area": sample.degenerate,
    }
