import json
import runpy
from types import SimpleNamespace

import numpy as np
from maps import perfect_corners
from support import ROOT, quads_of, write_signs

from tfcrpn.config import Decoding
from tfcrpn.model.corner_head import corner_proposals

SCRIPT = runpy.run_path(str(ROOT / "benchmarks/measure_papers.py"))


def test_the_shipped_model_is_scored(tmp_path, monkeypatch, capsys):
    labels = str(write_signs(tmp_path, 12))
    monkeypatch.setattr("sys.argv", ["", "words", "--train", labels, "--test", labels, "--links"])
    SCRIPT["main"]()
    accuracy, recalls = map(json.loads, capsys.readouterr().out.splitlines())
    assert accuracy["f"] > 0.8
    assert recalls["links"]["200"] > 0.9


def test_links_raise_the_recall_of_the_first_proposals(monkeypatch):
    """In a column, the corners of different words make as good a rectangle as a word's own."""
    truth = quads_of(*((160, y, 100, 24, 0) for y in range(24, 300, 44)))

    def lister(_, decoding):
        quads, scores = corner_proposals(perfect_corners(truth), decoding.corner, fixed=False)
        return lambda *_: (np.asarray(quads), np.asarray(scores))

    measure = SCRIPT["proposal_recalls"]
    monkeypatch.setitem(measure.__globals__, "lister", lister)
    network = SimpleNamespace(corner_head=SimpleNamespace(classes=25))
    sample = SimpleNamespace(quads=truth, ignored=np.zeros(len(truth), bool))
    recalls = measure(network, Decoding("corner"), [sample])
    assert recalls["links"][10] >= recalls["no_links"][10] + 0.3
    assert recalls["links"][200] == 1
