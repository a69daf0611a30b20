import numpy as np
from support import ROOT, finish, start_python, write_signs

from tfcrpn import Detector
from tfcrpn.images import read_image
from tfcrpn.storage import load_model


def test_a_new_head_reads_signs_either_way_up_and_nothing_else_changes(tmp_path):
    labels, out = write_signs(tmp_path / "signs", 12), tmp_path / "model"
    options = ["--data", labels, "--mix", 1, "--views", 40, "--steps", 150, "--out", out]
    finish(start_python(ROOT / "scripts/train_letters.py", "words", *options))

    old, new = load_model("words").weights, load_model(out).weights
    changed = {name for name in new if not np.array_equal(new[name], old.get(name))}
    assert {name.partition("/")[0] for name in changed} == {"letter_head"}

    detector, sign = Detector.load(out), read_image(labels.with_name("0.png"))
    for picture, sense in ((sign, 1), (np.rot90(sign, 2), -1)):
        quads = detector(picture).quads
        assert np.sign(quads[:, 1, 0] - quads[:, 0, 0]).tolist() == [sense, sense]
