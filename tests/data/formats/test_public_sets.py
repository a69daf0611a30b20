import numpy as np
import pytest

from tfcrpn.data.formats import read_dataset


@pytest.mark.parametrize(
    ("form", "original"), [("paddleocr", "test_gt"), ("mmocr", "train_gt"), ("coco", "train_gt")]
)
def test_converted_labels_equal_the_originals(shared, form, original):
    originals = {s.name: s for s in read_dataset(shared / "data/icdar2015" / original)}
    samples = read_dataset(shared / "label-formats" / form)
    assert len(samples) == 10
    for sample in samples:
        np.testing.assert_array_equal(sample.quads, originals[sample.name].quads)
        np.testing.assert_array_equal(sample.ignored, originals[sample.name].ignored)


@pytest.mark.parametrize(
    ("path", "pictures", "labels"),
    [
        ("data/icdar2015/train_images", 1000, 11886),
        ("data/td500/train", 300, 1068),
        ("data/total-text/Label.txt", 1249, 10545),
        ("label-formats/icdar2013", 6, 25),
        ("label-formats/hust-tr400", 3, 7),
    ],
)
def test_every_row_is_read(shared, path, pictures, labels):
    samples = read_dataset(shared / path)
    assert (len(samples), sum(len(sample.quads) for sample in samples)) == (pictures, labels)
