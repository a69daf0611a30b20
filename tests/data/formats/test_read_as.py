"""Files with two readings: their own evidence decides, or else the user does."""

import numpy as np
import pytest
from PIL import ExifTags, Image

from tfcrpn.cli import main
from tfcrpn.data.exif import read_header
from tfcrpn.data.formats import labelme, paddleocr, read_dataset
from tfcrpn.data.sources import open_sources
from tfcrpn.errors import InputError, UsageError
from tfcrpn.images import read_image

BOX = [[10, 20], [40, 20], [40, 30], [10, 30]]  # inside the picture, whichever way it is turned
ROW = "10,20,40,20,40,30,10,30"
STORED, TURNED = (48, 64, 3), (64, 48, 3)


def photo(path, orientation=6):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    picture = Image.new("RGB", (64, 48))
    picture.paste("white", (10, 20, 40, 30))
    picture.save(path, exif=exif)
    return path


def coco(width=0, height=0, **annotation):
    return {
        "images": [{"id": 1, "file_name": "a.jpg", "width": width, "height": height}],
        "annotations": [{"image_id": 1, "bbox": [10, 20, 30, 10], **annotation}],
    }


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("gt_a.txt", ROW),
        ("a.txt", "0 0.5 0.5 0.2 0.2"),
        ("coco.json", coco()),
        ("result.json", coco(64, 48, ignore=0)),  # Label Studio's size says nothing
        ("labels.json", {"a.jpg": {"polygons": [BOX]}}),
        ("a.json", {"shapes": [{"points": BOX, "difficult": False}]}),  # X-AnyLabeling
    ],
)
def test_frame_that_the_labels_do_not_show_is_asked_for(write, name, labels):
    root = write({name: labels})
    photo(root / "a.jpg")
    with pytest.raises(InputError, match=r"a\.jpg: .*EXIF.*--read-as stored or --read-as turned"):
        read_dataset(root)
    assert read_dataset(root, ["stored"])[0].read().shape == STORED
    assert read_dataset(root, ["turned"])[0].read().shape == TURNED


@pytest.mark.parametrize(
    ("name", "labels", "shape"),
    [
        ("gt_a.txt", "50,20,60,20,60,30,50,30", STORED),
        ("gt_a.txt", "10,50,40,50,40,60,10,60", TURNED),
        ("coco.json", coco(64, 48), STORED),
        ("result.json", coco(48, 64, ignore=0), TURNED),
        ("labels.json", {"a.jpg": {"polygons": [BOX], "img_dimensions": [64, 48]}}, TURNED),
        ("labels.json", {"a.jpg": {"polygons": [BOX], "img_dimensions": [48, 64]}}, STORED),
        ("a.gt", "0 0 10 20 30 10 0", STORED),
        ("a.json", {"shapes": [{"points": BOX}]}, TURNED),
    ],
)
@pytest.mark.parametrize("read_as", [[], ["stored"], ["turned"]])
def test_frame_that_the_labels_show_is_kept(write, name, labels, shape, read_as):
    root = write({name: labels})
    photo(root / "a.jpg")
    assert read_dataset(root, read_as)[0].read().shape == shape


def test_one_photo_shows_the_frame_of_its_set(write):
    root = write({"a.txt": ROW, "b.txt": "10,50,40,50,40,60,10,60"})
    photo(root / "a.jpg", orientation=3), photo(root / "b.jpg")
    assert [sample.apply_exif for sample in read_dataset(root)] == [True, True]
    write({"c.txt": "50,20,60,20,60,30,50,30"}), photo(root / "c.jpg")
    with pytest.raises(InputError, match=r"a\.jpg: .*EXIF"):
        read_dataset(root)


def test_yolo_fractions_are_of_the_chosen_frame(write):
    root = write({"a.txt": "0 0.5 0.5 1 1"})
    photo(root / "a.jpg")
    assert read_dataset(root, ["turned"])[0].quads[0, 2].tolist() == [48, 64]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_quads_move_from_the_turned_picture_to_the_stored_pixels(tmp_path, orientation):
    path = photo(tmp_path / "a.png", orientation)
    ys, xs = np.nonzero(read_image(path)[..., 0])
    corners = np.array([[[xs.min(), ys.min()], [xs.max() + 1, ys.max() + 1]]])
    assert np.sort(read_header(path).unturn(corners)[0], axis=0).tolist() == [BOX[0], BOX[2]]


@pytest.mark.parametrize(
    ("rows", "other", "told_apart_by"),
    [
        (f"{ROW},Gate 1", "dota", lambda sample: sample.ignored[0]),
        ("10,10,30,12,50,30,48,50,28,52,8,30,17", "index-first", lambda s: s.texts == ()),
    ],
)
def test_rows_with_two_readings_are_asked_about(write, rows, other, told_apart_by):
    root = write({"a.txt": rows})
    with pytest.raises(InputError, match=rf"a\.txt: .*--read-as icdar or --read-as {other}"):
        read_dataset(root)
    assert told_apart_by(read_dataset(root, [other])[0])
    assert not told_apart_by(read_dataset(root, ["icdar"])[0])


def test_a_choice_made_for_one_set_does_not_spoil_another(write):
    root = write({"a.txt": f"{ROW},17"})
    assert read_dataset(root, ["index-first", "dota"])[0].quads.tolist() == [BOX]


def test_unknown_choice_is_refused(tmp_path):
    with pytest.raises(UsageError, match="stored, turned"):
        read_dataset(tmp_path, "turned")


@pytest.mark.parametrize(
    "command", ["check-data {}", "evaluate --truth {0} --predictions {0}/a.txt"]
)
def test_commands_ask_and_take_the_answer(write, capsys, command):
    root = write({"a.txt": ROW})
    photo(root / "a.jpg")
    assert main(command.format(root).split()) == 1
    assert "--read-as turned" in capsys.readouterr().err
    assert main([*command.format(root).split(), "--read-as", "turned"]) == 0


def test_training_asks_and_takes_the_answer(write, capsys):
    root = write({"b.txt": ROW})
    photo(root / "b.jpg")
    train = ["train", "--data", str(root), "--out", str(root / "run")]
    assert main(train) == 1
    assert "--read-as turned" in capsys.readouterr().err
    stored, turned = (open_sources([str(root)], read_as=[how])[0] for how in ("stored", "turned"))
    assert turned.draw(np.random.default_rng(0)).image.shape == TURNED
    assert stored.fingerprint != turned.fingerprint


@pytest.mark.parametrize("tool", [labelme, paddleocr])
def test_pre_labels_keep_the_direction_of_upside_down_text(write, tool):
    root, quads = write({"a.jpg": None}), np.roll(np.float32([BOX]), 2, axis=1)
    arguments = root / "a.jpg", quads, np.ones(1)
    labelme.write(*arguments, 64, 48) if tool is labelme else paddleocr.append(*arguments)
    (sample,) = read_dataset(root)
    assert (sample.quads.tolist(), sample.directed.tolist()) == (quads.tolist(), [True])


def test_direction_that_a_tool_did_not_mark_is_trusted_on_request(write):
    root = write({"Label.txt": f'a.jpg\t[{{"points": {BOX}}}, {{"points": {BOX[::-1]}}}]'})
    assert read_dataset(root)[0].directed.tolist() == [False, False]
    assert read_dataset(root, ["directed"])[0].directed.tolist() == [True, False]
