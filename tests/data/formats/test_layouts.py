import multiprocessing
import shutil

import numpy as np
import pytest

from tfcrpn.data.formats import read_dataset
from tfcrpn.data.samples import Sample
from tfcrpn.errors import InputError

ROW = "10,20,50,22,50,32,10,30,word"
COCO = {"images": [{"id": 1, "file_name": "a.jpg"}], "annotations": []}


@pytest.mark.parametrize(
    ("picture", "labels", "given"),
    [
        ("set/a.JPG", "set/a.TXT", "set"),
        ("set/images/a.png", "set/labels/a.txt", "set"),
        ("set/images/a.png", "set/a.txt", "set"),
        ("train_images/a.jpg", "train_gt/gt_a.txt", "train_images"),
        ("train_images/a.jpg", "train_gt/gt_a.txt", "train_gt"),
        (
            "ch4_training_images/a.jpg",
            "ch4_training_localization_gt/gt_a.txt",
            "ch4_training_images",
        ),
        ("images/train/a.jpg", "labels/train/a.txt", "images/train"),
    ],
)
def test_labels_named_after_their_picture(write, picture, labels, given):
    decoys = {"test_images/a.jpg": None, "test_gt/gt_a.txt": "", "labels/test/a.txt": ""}
    root = write({picture: None, labels: ROW, **decoys})
    (sample,) = read_dataset(root / given)
    assert (sample.image, len(sample.quads)) == (root / picture, 1)


@pytest.mark.parametrize("name", ["set/a.jpg", "old_name/a.jpg", "D:\\work\\set\\a.jpg", "A.JPG"])
def test_ppocrlabel_folder(write, name):
    files = {"set/Label.txt": f"{name}\t[]", "set/fileState.txt": "", "set/a.jpg": None}
    root = write(files)
    assert [sample.image for sample in read_dataset(root / "set")] == [root / "set/a.jpg"]


@pytest.mark.parametrize("folders", [("val2017", "train2017"), ("val_images", "train_images")])
def test_label_file_takes_pictures_of_its_own_split(write, folders):
    labels = "annotations/instances_val2017.json"
    root = write({labels: COCO} | {f"{folder}/a.jpg": None for folder in folders})
    assert read_dataset(root / labels)[0].image == root / folders[0] / "a.jpg"


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("wrapped", [False, True])
def test_zips_are_read_in_place_by_several_processes(write, wrapped):
    root = write({"train_images/a.jpg": None, "train_gt/gt_a.txt": ROW, "train_gt/._gt_a.txt": "x"})
    for name in ("train_images", "train_gt"):
        shutil.make_archive(root / name, "zip", *((root, name) if wrapped else (root / name,)))
        shutil.rmtree(root / name)
    (sample,) = read_dataset(root / "train_images.zip")
    assert sample.read().shape == (48, 64, 3)
    with multiprocessing.Pool(2) as pool:
        assert np.shape(pool.map(Sample.read, [sample] * 20)) == (20, 48, 64, 3)


def test_what_is_left_out_is_reported(write, caplog):
    root = write({"a.jpg": None, "a.txt": ROW, "b.jpg": None, "readme.txt": "Hello"})
    assert [sample.name for sample in read_dataset(root)] == ["a.jpg"]
    assert "b.jpg" in caplog.text
    assert "readme.txt" in caplog.text


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"train/a.txt": ROW, "test/b.txt": ROW}, "several splits"),
        ({"a.txt": ROW, "a.gt": "", "a.jpg": None}, "both describe a.jpg"),
        ({"a.txt": ROW, "a.png": None, "a.jpg": None}, "could describe a.jpg or a.png"),
        ({"gt/a.txt": ROW, "big_images/a.jpg": None, "small_images/a.jpg": None}, "could belong"),
        ({"a.txt": "a caption", "a.jpg": None}, "a.txt, line 1"),
        ({"a.jpg": None}, "no labels"),
    ],
)
def test_nothing_is_guessed(write, files, message):
    root = write({f"set/{name}": content for name, content in files.items()})
    with pytest.raises(InputError, match=message):
        read_dataset(root / "set")


@pytest.mark.parametrize(("name", "message"), [("gone", "No such file"), ("a.zip", "not a zip")])
def test_unreadable_path(write, name, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write({"a.zip": "text"}) / name)
