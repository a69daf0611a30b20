import numpy as np
import pytest
from PIL import ExifTags, Image

from tfcrpn.data.formats import read_dataset
from tfcrpn.errors import InputError

BOX = [[10, 20], [50, 20], [50, 30], [10, 30]]
FLAT = np.ravel(BOX).tolist()
IMAGE = {"id": 7, "file_name": "a.jpg", "width": 64, "height": 48}

# Each holds the same box twice: as a polygon, and as a rectangle that is to be ignored.
COCO = {
    "images": [IMAGE],
    "annotations": [
        {"image_id": 7, "segmentation": [FLAT]},
        {"image_id": "7", "segmentation": {"counts": "x"}, "bbox": [10, 20, 40, 10], "iscrowd": 1},
    ],
}
COCO_TEXT = {
    "imgs": {"7": {**IMAGE, "set": "val"}},
    "anns": {
        "1": {"image_id": 7, "mask": FLAT, "bbox": [0, 0, 1, 1], "legibility": "legible"},
        "2": {"image_id": 7, "bbox": [10, 20, 40, 10], "legibility": "illegible"},
    },
}
INSTANCES = [{"polygon": FLAT}, {"bbox": [10, 20, 50, 30], "ignore": True}]
MMOCR = {"data_list": [{"img_path": "a.jpg", "width": 64, "height": 48, "instances": INSTANCES}]}
LABELME = {
    "imagePath": "..\\photos\\a.jpg",
    "shapes": [
        {"label": "text", "shape_type": "polygon", "points": BOX},
        {"label": "###", "shape_type": "rectangle", "points": [[50, 20], [10, 30]]},
    ],
}
ANYLABELING = {
    "imagePath": "a.jpg",
    "shapes": [
        {"label": "text", "shape_type": "rotation", "points": BOX, "description": None},
        {"label": "text", "shape_type": "rectangle", "points": BOX, "difficult": True},
    ],
}


@pytest.mark.parametrize("document", [COCO, COCO_TEXT, MMOCR, LABELME, ANYLABELING])
@pytest.mark.parametrize("given", ["", "a.json"])
def test_boxes_marks_and_picture(write, document, given):
    (sample,) = read_dataset(write({"a.json": document, "a.jpg": None}) / given)
    assert sample.quads.tolist() == [BOX, BOX]
    assert sample.ignored.tolist() == [False, True]
    assert sample.read().shape == (48, 64, 3)


@pytest.mark.parametrize("polygons", [[BOX, BOX], {"date": [BOX], "total": [BOX]}])
def test_doctr(write, polygons):
    root = write({"labels.json": {"a.jpg": {"polygons": polygons}}, "images/a.jpg": None})
    (sample,) = read_dataset(root)
    assert sample.quads.tolist() == [BOX, BOX]
    assert sample.image == root / "images/a.jpg"


def test_coco_text_sets_are_kept_apart(write):
    images = {**COCO_TEXT["imgs"], "8": {"id": 8, "file_name": "b.jpg", "set": "train"}}
    root = write({"cocotext.v2.json": {**COCO_TEXT, "imgs": images}, "train2014/b.jpg": None})
    (sample,) = read_dataset(root / "cocotext.v2.json#train")
    assert sample.image == root / "train2014/b.jpg"
    with pytest.raises(InputError, match=r"json#train or cocotext\.v2\.json#val"):
        read_dataset(root / "cocotext.v2.json")


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ('{\n"shapes": [,]}', "line 2"),
        ({"shapes": [{"points": [[1, "x"]]}]}, r"shapes\[0\]\.points\[0\]\[1\]"),
        ({**COCO, "images": []}, "image 7, which is not listed"),
        ({**COCO, "images": [IMAGE, IMAGE]}, "the same id"),
        ({"name": "not labels"}, "no labels in a known format"),
    ],
)
def test_errors_say_where(write, document, message):
    with pytest.raises(InputError, match=rf"a\.json: .*{message}"):
        read_dataset(write({"a.json": document}) / "a.json")


@pytest.mark.parametrize(
    ("name", "labels", "shape"),
    [
        ("gt_a.txt", "", (48, 64)),
        ("a.gt", "", (48, 64)),
        ("coco.json", COCO, (48, 64)),
        ("mmocr.json", MMOCR, (48, 64)),
        ("labels.json", {"a.jpg": {"polygons": []}}, (48, 64)),
        ("a.json", LABELME, (64, 48)),
        ("Label.txt", "a.jpg\t[]", (64, 48)),
    ],
)
def test_each_format_fixes_whether_exif_turns_the_picture(write, name, labels, shape):
    root, exif = write({name: labels}), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (64, 48)).save(root / "a.jpg", exif=exif)
    assert read_dataset(root)[0].read().shape[:2] == shape


def test_picture_resized_since_labelling_is_refused(write):
    root = write({"a.json": {**LABELME, "imageWidth": 128, "imageHeight": 96}, "a.jpg": None})
    with pytest.raises(InputError, match=r"a\.jpg: .* labelled at \(128, 96\)"):
        read_dataset(root)[0].read()
