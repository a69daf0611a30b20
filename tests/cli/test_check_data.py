import re

import pytest
from PIL import Image

from tfcrpn.cli import main

WORD = "10,20,50,20,50,30,10,30"


@pytest.fixture
def data(tmp_path):
    folder = tmp_path / "set"
    folder.mkdir()
    Image.new("RGB", (64, 48)).save(folder / "a.png")
    (folder / "a.txt").write_text(f"{WORD},word\n")
    return folder


def test_counts_sizes_and_problems(data, capsys):
    rows = [f"{WORD},a", f"{WORD},###", "1,1,1,1,1,1,1,1,b", "90,0,99,0,99,9,90,9,###"]
    (data / "a.txt").write_text("\n".join(rows))
    assert main(["check-data", str(data)]) == 0
    report = re.sub(" +", " ", capsys.readouterr().out)
    for expected in (
        "Labels that count 1\n",
        "Labels ignored 3\n",
        "with no area 1\n",
        "Text height, pixels 10.0",
        "the same label twice: 1\n a.png",
        "centred outside them: 1\n a.png",
    ):
        assert expected in report


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [("a.png", "broken", "a.png: not an image"), ("a.txt", f"{WORD},###", "nothing to learn")],
)
def test_fails_on_what_would_stop_training(data, capsys, name, content, message):
    (data / name).write_text(content)
    assert main(["check-data", str(data)]) == 1
    assert message in capsys.readouterr().out


@pytest.mark.parametrize(
    ("row", "message"),
    [("10,20,50,20,10,30,50,30", "twisted"), ("90,0,99,0,99,9,90,9", "outside their pictures")],
)
@pytest.mark.parametrize(("bad", "status"), [(1, 0), (3, 1)])
def test_fails_when_many_labels_are_wrong(data, capsys, row, message, bad, status):
    (data / "a.txt").write_text("\n".join([row] * bad + [WORD] * (20 - bad)))
    assert main(["check-data", str(data)]) == status
    assert (f"of 20 labels are {message}" in capsys.readouterr().out) == status


def test_draws_into_a_new_folder_only(data, tmp_path):
    assert main(["check-data", str(data), "--draw", str(data)]) == 1
    assert main(["check-data", str(data), "--draw", str(tmp_path / "drawn")]) == 0
    assert Image.open(tmp_path / "drawn/00001_a.jpg").getpixel((10, 20))[1] > 100
