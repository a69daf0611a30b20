from PIL import Image
from support import SAMPLE, finish, start_python

from tfcrpn.model.storage import load_model
from tfcrpn.quick_start import cache

COMMAND = f"""
import sys
from tfcrpn.cli import main
main(["detect", {str(SAMPLE)!r}, sys.argv[1]])
print("tensorflow" in sys.modules)
"""
THEN_KERAS = f"""
from tfcrpn import Detector
detector = Detector.load()
found = detector({str(SAMPLE)!r})
assert len(detector.stages({str(SAMPLE)!r}).detections["dense"][1]) == len(found) > 0
"""


def test_later_runs_skip_the_import_and_give_the_same_boxes(tmp_path, monkeypatch):
    monkeypatch.setenv("TFCRPN_CACHE_DIR", str(tmp_path / "cache"))
    Image.new("L", (50, 40)).save(blank := tmp_path / "blank.png")
    first, complaints = finish(start_python("-c", COMMAND, blank))
    assert "quad" in first and first.endswith("True\n") and not complaints
    assert finish(start_python("-c", COMMAND, blank)) == (first.replace("True", "False"), "")
    finish(start_python("-c", THEN_KERAS))

    (entry,) = (tmp_path / "cache").iterdir()
    entry.write_bytes(entry.read_bytes()[:-1000])
    assert cache.recall(entry) is None


def test_other_weights_options_or_settings_have_another_entry(monkeypatch):
    model = load_model("words")
    entries = [cache.entry_for(model, ()), cache.entry_for(model, (0.5,))]
    assert entries[0] == cache.entry_for(load_model("words"), ())

    model.weights["dense_head/predict/bias"][0] += 1
    entries.append(cache.entry_for(model, ()))
    monkeypatch.setenv("TFCRPN_NATIVE_OPS", "0")
    assert len({*entries, cache.entry_for(model, ())}) == 4
