"""CVAT for images 1.1: annotations.xml, with an `image` for each picture and shapes inside it."""

from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import ArrayLike

from tfcrpn.data.files import blame
from tfcrpn.data.layout import Pictures
from tfcrpn.data.masks import mask_outline
from tfcrpn.data.outlines import UNREADABLE, Outline, make_sample, turned_box
from tfcrpn.data.samples import Sample


def matches(root: Element) -> bool:
    return root.tag == "annotations"


def outline_with(points: ArrayLike, attributes: dict[str, Any], ignored: bool) -> Outline:
    """Users name a label's attributes themselves, so this looks for the usual names."""
    values = {name.lower(): str(value or "") for name, value in attributes.items()}
    flagged = any(values.get(name, "").lower() in ("true", "1") for name in ("ignore", "difficult"))
    text = values.get("text") or values.get("transcription", "")
    return Outline(points, ignored or flagged, text=text)


def _points(shape: Element) -> ArrayLike:
    def numbers(*names: str) -> list[float]:
        if missing := [name for name in names if name not in shape.attrib]:
            raise ValueError(f"a {shape.tag} has no {missing[0]}")
        return [float(shape.attrib[name]) for name in names]

    degrees = float(shape.get("rotation", 0))
    match shape.tag:
        case "box":
            left, top, right, bottom = numbers("xtl", "ytl", "xbr", "ybr")
            return turned_box(left, top, right - left, bottom - top, degrees)
        case "ellipse":
            x, y, across, down = numbers("cx", "cy", "rx", "ry")
            return turned_box(x - across, y - down, 2 * across, 2 * down, degrees)
        case "mask":
            left, top, width, height = numbers("left", "top", "width", "height")
            runs = [*map(int, shape.get("rle", "").split(","))]
            return mask_outline(runs, int(width), int(height)) + np.array([left, top])
        case "polygon" | "polyline" | "points":
            return np.array(shape.get("points", "").replace(";", ",").split(","), float)
    raise ValueError(f"a {shape.tag} is not an outline of text")


def _outline(shape: Element) -> Outline:
    attributes = {each.get("name", ""): each.text for each in shape.iterfind("attribute")}
    return outline_with(_points(shape), attributes, shape.get("label") == UNREADABLE)


def read(root: Element, path: Path, pictures: Pictures) -> list[Sample]:
    if root.find("track") is not None:
        raise ValueError('holds video tracks; export it as "CVAT for images"')
    samples = []
    for image in root.iterfind("image"):
        name = image.get("name", "")
        with blame(f"{path}, {name}"):
            outlines = [_outline(shape) for shape in image if shape.tag != "tag"]
            size = int(image.get("width", 0)), int(image.get("height", 0))
        # A project's export has a folder of pictures for each subset.
        found = pictures.by_name(path, f"images/{image.get('subset', 'default')}/{name}", name)
        samples.append(make_sample(found, outlines, apply_exif=None, size=size))
    return samples
