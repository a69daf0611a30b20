"""Files as labelling tools and public sets write them. Every label in them outlines BOX."""

import gzip
import json
import re
from itertools import groupby

import numpy as np
import pytest
import shapely
from scipy.io import savemat

from tfcrpn.data.formats import read_dataset
from tfcrpn.errors import InputError

BOX = [[8, 12], [56, 12], [56, 24], [8, 24]]
FLAT = np.ravel(BOX).tolist()
TURNED = [[38, -6], [38, 42], [26, 42], [26, -6]]  # BOX, a quarter turn clockwise about its centre
FOURTEEN = np.array([(x, 12) for x in range(8, 57, 8)] + [(x, 24) for x in range(56, 7, -8)])
IMAGE = {"id": 1, "file_name": "a.jpg", "width": 64, "height": 48}
MASK = np.zeros((48, 64), int)
MASK[12:24, 8:56] = 1
SIZE = {"original_width": 64, "original_height": 48}
PERCENT = {"x": 12.5, "y": 25, "width": 75, "height": 25, "rotation": 0}


def row(*fields, gap=","):
    return gap.join(str(value) for field in fields for value in np.ravel(field))


def runs(mask):
    return [len(list(run)) for _, run in groupby(mask.flat)]


def coco(images=(IMAGE,), **annotation):
    plain = {"image_id": 1, "iscrowd": 0, "segmentation": [], "bbox": [8, 12, 48, 12]}
    return {"images": images, "annotations": [plain | annotation]}


def cvat(*shapes):
    image = f'<image id="0" name="a.jpg" width="64" height="48">{"".join(shapes)}</image>'
    return f'<?xml version="1.0" encoding="utf-8"?>\n<annotations>{image}</annotations>'


def task(*values, image="/data/upload/3/0a1b2c3d-a.jpg", **annotation):
    results = [{"id": name, "value": value, **SIZE} for name, value in values]
    return {"data": {"ocr": image}, "annotations": [{"result": results, **annotation}]}


BRUSHED = {"segmentation": {"size": [48, 64], "counts": runs(MASK.T)}, "iscrowd": 1}
CVAT_BOX = '<box label="text" xtl="8" ytl="12" xbr="56" ybr="24" {}>{}</box>'
WORD = {"vertices": BOX, "text": "OPEN", "legible": True}
LINE = {"vertices": TURNED, "text": "OPEN NOW", "words": [WORD, WORD | {"legible": False}]}
HIERTEXT = {
    "annotations": [{"image_id": "a", "paragraphs": [{"vertices": BOX, "lines": [LINE]}]}],
}
TEXTOCR = {
    "imgs": {"a": IMAGE | {"id": "a", "file_name": "train/a.jpg", "set": "val"}},
    "anns": {
        "a_1": {"image_id": "a", "points": FLAT, "utf8_string": "OPEN"},
        "a_2": {"image_id": "a", "points": FLAT, "utf8_string": "."},
    },
}
TOTAL_TEXT = (
    "x: [[ 8 56 56\n  8]], y: [[12 12 24 24]], ornt: [u'h'], transcriptions: [u'OPEN']\n"
    "x: [[ 8 56 56  8]], y: [[12 12 24 24]], ornt: [u'#'], transcriptions: [u'#']\n"
)
# The picture, the label file, its content, and each label's text, or None if it is ignored.
SETS = {
    "coco 2017": ("images/val2017/a.jpg", "annotations/instances_val2017.json", coco(), [""]),
    "cvat coco": ("images/default/a.jpg", "annotations/instances_default.json", coco(), [""]),
    "cvat brush": (
        "a.jpg",
        "instances_default.json",
        coco(**BRUSHED, bbox=[], attributes={"occluded": False, "Text": "OPEN"}),
        ["OPEN"],
    ),
    "coco crowd": ("a.jpg", "instances.json", coco(**BRUSHED), [None]),
    "label studio coco": (
        "images/a.jpg",
        "result.json",
        coco([IMAGE | {"file_name": "images/a.jpg", "width": None, "height": None}]),
        [""],
    ),
    "cvat xml": (
        "images/a.jpg",
        "annotations.xml",
        cvat(
            CVAT_BOX.format("", '<attribute name="text">A &amp; B</attribute>'),
            CVAT_BOX.format("", '<attribute name="ignore">true</attribute>'),
            '<tag label="night"/><polygon label="###" points="8.00,12.00;56,12;56,24;8,24"/>',
            '<mask label="text" rle="0, 576" left="8" top="12" width="48" height="12"/>',
            '<ellipse label="text" cx="32" cy="18" rx="24" ry="6"/>',
        ),
        ["A & B", None, None, "", ""],
    ),
    "label studio": (
        "images/a.jpg",
        "project-3.json",
        [
            task(
                ("r", PERCENT),
                ("r", PERCENT | {"labels": ["Text"]}),
                ("r", PERCENT | {"text": ["OPEN"]}),
                (
                    "p",
                    {"points": (np.divide(BOX, (0.64, 0.48))).tolist(), "polygonlabels": ["###"]},
                ),
                ("e", {"x": 50, "y": 37.5, "radiusX": 37.5, "radiusY": 12.5}),
                ("c", {"choices": ["night"]}),
            ),
            task(image="/data/upload/3/b.jpg", was_cancelled=True),
        ],
        ["OPEN", None, ""],
    ),
    "label studio local files": (
        "my scans/a.jpg",
        "project-3.json",
        [task(("r", PERCENT), image="/data/local-files/?d=my%20scans/a.jpg")],
        [""],
    ),
    "ctw1500 offsets": (
        "train/text_image/0001.jpg",
        "train/text_label_curve/0001.txt",
        row(8, 12, 56, 24, FOURTEEN - (8, 12)),
        [""],
    ),
    "ctw1500 test": (
        "test_images/1001.jpg",
        "test_labels/0001001.txt",
        f"{row(FOURTEEN, '####A, B')}\n{row(FOURTEEN, '#######')}",
        ["A, B", None],
    ),
    "ctw1500 train": (
        "train_images/0001.jpg",
        "train_labels/0001.xml",
        '<Annotations><image file="0001.jpg"><box><label>OPEN</label>'
        f"<segs>{row(FOURTEEN)}</segs></box></image></Annotations>",
        ["OPEN"],
    ),
    "dota": (
        "images/a.jpg",
        "labelTxt/a.txt",
        f"{row(BOX, 'text 0', gap=' ')}\n{row(BOX, 'text 1', gap=' ')}",
        ["", None],
    ),
    "dota with titles": (
        "a.jpg",
        "a.txt",
        f"imagesource:scan\ngsd:0.14\n{row(BOX, 'text', gap=' ')}",
        [""],
    ),
    "yolo obb": (
        "images/a.jpg",
        "labels/a.txt",
        row(0, np.divide(BOX, (64, 48)), gap=" "),
        [""],
    ),
    "yolo box": ("images/a.jpg", "labels/a.txt", "3 0.5 0.375 0.75 0.25", [""]),
    "total-text": (
        "Images/Train/img1.jpg",
        "Groundtruth/Polygon/Train/poly_gt_img1.txt",
        TOTAL_TEXT,
        ["OPEN", None],
    ),
    "textocr": ("train_images/a.jpg", "TextOCR_0.1_train.json", TEXTOCR, ["OPEN", None]),
    "textocr val": (
        "train_val_images/train_images/a.jpg",
        "TextOCR_0.1_val.json",
        TEXTOCR,
        ["OPEN", None],
    ),
    "funsd": (
        "images/a.png",
        "annotations/a.json",
        {"form": [{"words": [{"box": [8, 12, 56, 24], "text": text} for text in ("OPEN", "")]}]},
        ["OPEN", None],
    ),
    "hiertext": ("train/a.jpg", "gt/train.jsonl", HIERTEXT, ["OPEN", None]),
    "sroie": ("img/a.jpg", "box/a.csv", row(BOX, "NO. 5, MAIN ST"), ["NO. 5, MAIN ST"]),
    "paddleocr named json": (
        "a.jpg",
        "labels.json",
        "a.jpg\t" + json.dumps([{"transcription": "OPEN", "points": BOX}]),
        ["OPEN"],
    ),
    "number as text": ("a.jpg", "gt_a.txt", row(BOX, "1,250,000,000"), ["1,250,000,000"]),
    "numbers as text": ("a.jpg", "gt_a.txt", row(BOX, "41 11 72 30", gap=" "), ["41 11 72 30"]),
    "index first": ("a.jpg", "gt_a.txt", f"{row(1, BOX, 'A')}\n{row(2, BOX, '###')}", ["A", None]),
    "xs then ys": ("a.jpg", "gt_a.txt", row(np.transpose(BOX), "OPEN"), ["OPEN"]),
}
RESAVED = {
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n\r\n",
    "old mac": lambda text: text.replace("\n", "\r"),
    "upper case": str.upper,
    "title": lambda text: f"Labels of 4 January\nx1,y1,x2,y2\n{text}",
    "tabs": lambda text: re.sub("[ ,]", "\t", text),
    "semicolons": lambda text: text.replace(",", ";"),
    "commas": lambda text: text.replace(" ", ","),
}


def assert_holds(sample, texts):
    np.testing.assert_allclose(sample.quads, [BOX] * len(texts), atol=1e-3)
    assert sample.ignored.tolist() == [text is None for text in texts]


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("by_file", [False, True])
def test_boxes_marks_texts_and_picture(write, name, by_file):
    picture, labels, content, texts = SETS[name]
    root = write({f"set/{picture}": None, f"set/{labels}": content}) / "set"
    (sample,) = read_dataset(root / labels if by_file else root)
    assert_holds(sample, texts)
    assert sample.image == root / picture and sample.read().shape == (48, 64, 3)
    for expected, text in zip(texts, sample.texts or [""] * len(texts), strict=True):
        assert expected in (None, text)


@pytest.mark.parametrize("resave", RESAVED)
@pytest.mark.parametrize("name", [name for name in SETS if SETS[name][1][-3:] in ("txt", "csv")])
def test_resaved_text_files(write, name, resave):
    picture, labels, content, texts = SETS[name]
    root = write({f"set/{picture}": None, f"set/{labels}": RESAVED[resave](content)})
    assert_holds(read_dataset(root / "set")[0], texts)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", coco(attributes={"occluded": False, "rotation": 90})),
        ("a.xml", cvat(CVAT_BOX.format('rotation="90.00"', ""))),
        ("a.json", [task(("r", PERCENT | {"x": 38 / 0.64, "y": -6 / 0.48, "rotation": 90}))]),
    ],
)
def test_each_tool_turns_a_box_about_its_own_point(write, name, content):
    (sample,) = read_dataset(write({name: content}) / name)
    np.testing.assert_allclose(sample.quads, [TURNED], atol=1e-3)


def test_label_studio_takes_the_ground_truth_or_else_the_latest_annotation(write):
    tasks = [task(("r", PERCENT), updated_at="2026-02"), task(updated_at="2026-01")]
    both = tasks[0] | {"annotations": [each["annotations"][0] for each in tasks]}
    assert len(read_dataset(write({"a.json": [both]}))[0].quads) == 1
    both["annotations"][1]["ground_truth"] = True
    assert len(read_dataset(write({"a.json": [both]}))[0].quads) == 0


def test_hiertext_is_read_compressed_and_by_lines(write):
    path = write({"gt/README": "", "train/a.jpg": None}) / "gt/train.jsonl.gz"
    path.write_bytes(gzip.compress(json.dumps(HIERTEXT).encode()))
    (sample,) = read_dataset(f"{path}#lines")
    assert (sample.quads.tolist(), sample.texts) == ([TURNED], ("OPEN NOW",))
    assert sample.image.exists()


def test_total_text_matlab_files(write):
    root, table = write({"img1.jpg": None}), np.empty((2, 6), object)
    for cells, text in zip(table, ("OPEN", "#"), strict=True):
        cells[:] = "x:", np.int16(BOX)[:, 0], "y:", np.int16(BOX)[:, 1], text, "h"
    savemat(root / "poly_gt_img1.mat", {"polygt": table})
    (sample,) = read_dataset(root)
    assert_holds(sample, ["OPEN", None])
    assert (sample.name, sample.texts) == ("img1.jpg", ("OPEN", ""))


def test_mask_keeps_its_curve(write):
    arch = np.zeros((48, 64), int)
    arch[4:44, 4:60], arch[8:, 8:56] = 1, 0
    mask = {"size": [48, 64], "counts": runs(arch.T)}
    (sample,) = read_dataset(write({"a.json": coco(segmentation=mask)}))
    assert sample.is_curved.tolist() == [True]
    assert shapely.Polygon(sample.polygons[0]).area == arch.sum()


def test_polygon_of_16_points_is_not_taken_for_offsets(write):
    points = [(x, 12) for x in range(0, 57, 8)] + [(x, 24) for x in range(56, -1, -8)]
    (sample,) = read_dataset(write({"gt_a.txt": row(points)}))
    np.testing.assert_array_equal(sample.polygons, [points])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xml", "<annotations><track/></annotations>", "CVAT for images"),
        ("a.xml", "<annotations><image>", "line 1"),
        ("a.xml", cvat('<box xtl="1"/>'), "a.jpg: a box has no ytl"),
        ("a.xml", cvat("<cuboid/>"), "a cuboid is not"),
        ("a.json", [{"ocr": "a.jpg", "annotator": 1, "annotation_id": 1}], "JSON-MIN"),
        ("a.json", [task(("b", {"format": "rle", "rle": [0]}))], "not brushes"),
        ("a.json", coco(segmentation={"size": [2, 2], "counts": [1, 9]}), "do not fit"),
        ("a.txt", "0 0.5 0.5 0.2 0.1\n0 32 18 48 12", "line 2: expected a class"),
        ("a.txt", "0 0,5 0,5 0,25 0,125", "line 1: write decimals with a point"),
        (
            "a.txt",
            row([f"{value},5" for value in FLAT], "text 0", gap=" "),
            "line 1: write decimals",
        ),
        ("a.txt", row(8, 12, 56, 24, FOURTEEN - (8, 12))[:-3], "line 1: expected 32 numbers"),
        ("a.txt", "x,y,width,height\n8,12,48,13", "line 1"),
        ("a.txt", TOTAL_TEXT.replace("12 12", "12"), "word 1: a word has 4 values of x but 3"),
        ("a.txt", TOTAL_TEXT.replace("\nx:", "\n"), "word 1: expected x, y"),
    ],
)
def test_what_cannot_be_read_is_named(write, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_dataset(write({name: content, "a.jpg": None}))


def test_other_files_in_a_set_are_not_taken_for_labels(write):
    others = {"Lines.txt": "a.jpg\t[]", "Cache.cach": "a.jpg\t[]", "a.xml": "<annotation/>"}
    others |= {"results.csv": row(BOX), "found.jsonl": '{"a": 1}\n{"a": 2}', "other.mat": ""}
    labels = "a.jpg\t" + json.dumps([{"points": BOX}])
    (sample,) = read_dataset(write({"a.jpg": None, "Label.txt": labels, **others}))
    assert_holds(sample, [""])
