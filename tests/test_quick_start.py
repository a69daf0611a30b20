import os
import shutil

import numpy as np
from PIL import Image
from support import SAMPLE, finish, start_python

from tfcrpn.quick_start import cache
from tfcrpn.storage import MODEL_FILE, locate


def test_later_runs_skip_the_import_and_give_the_same_boxes(tmp_path):
    Image.fromarray(np.zeros((40, 50), np.uint8)).save(blank := tmp_path / "blank.png")

    def run():
        command = "-X", "importtime", "-m", "tfcrpn", "detect", SAMPLE, blank
        out, err = finish(start_python(*command, TFCRPN_CACHE_DIR=str(tmp_path / "cache")))
        assert all(line.startswith("import time:") for line in err.splitlines())
        return out, "tensorflow" in err

    (first, imported), (second, imported_again) = run(), run()
    assert imported and not imported_again and first == second and "quad" in first

    (entry,) = (tmp_path / "cache").iterdir()
    entry.write_bytes(entry.read_bytes()[:-1000])
    assert cache.recall(entry) is None


def test_another_model_option_or_setting_has_another_entry(tmp_path, monkeypatch):
    shutil.copy(locate("words"), tmp_path)
    entries = [cache.entry_for(str(tmp_path), {}), cache.entry_for("words", {"scale": 2})]
    assert entries[0] == cache.entry_for("words", {})

    before = (tmp_path / MODEL_FILE).stat()
    shutil.copy(locate("lines"), tmp_path)
    os.utime(tmp_path / MODEL_FILE, ns=(before.st_atime_ns, before.st_mtime_ns))
    entries.append(cache.entry_for(str(tmp_path), {}))
    monkeypatch.setenv("TFCRPN_NATIVE_OPS", "0")
    assert len({*entries, cache.entry_for("words", {})}) == 4
