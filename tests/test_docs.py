import functools
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from fakes import document
from support import ROOT, SAMPLE, write_signs

from tfcrpn import Detector
from tfcrpn.cli import COMMANDS, main
from tfcrpn.data.formats import read_dataset

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("saved_models/*/*.md")]
EVERY_PAGE = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
GUIDES = ["README.md", "docs/detecting.md", "docs/data-formats.md", "docs/evaluation.md"]
GUIDES += ["docs/redacting.md"]

load_once = functools.cache(Detector.load)


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def commands(page):
    """The arguments of each `tfcrpn` command, up to any pipe, redirection or comment."""
    script = "\n".join(examples(page, "sh")).replace("\\\n", " ")
    found = re.findall(rf"\btfcrpn ((?:{'|'.join(COMMANDS)})\b[^\n#>|&;]*)", script)
    return list(map(shlex.split, found))


@pytest.fixture
def stand_ins(tmp_path, monkeypatch):
    """Small files under the names that the examples use."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Detector, "load", load_once)
    labels = ROOT / "tests/gt_sample.txt"
    files = {"docs/sample.jpg": SAMPLE, "photo.jpg": SAMPLE, "scans/a.jpg": SAMPLE}
    for split in ("train", "test"):
        files[f"icdar2015/{split}_images/a.jpg"] = files[f"td500/{split}/b.jpg"] = SAMPLE
        files[f"icdar2015/{split}_gt/gt_a.txt"] = files[f"td500/{split}/b.txt"] = labels
    for name, source in (files | {"results/res_a.txt": labels}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, name)
    Path("scans/fax.tif").write_bytes(document("TIFF"))
    shutil.make_archive("results", "zip", "results")
    write_signs(Path("total-text"), 2)


@pytest.mark.parametrize("page", [*GUIDES, "docs/training.md", "docs/synthetic-text.md"])
def test_python_examples_run(page, stand_ins):
    quads = [sample.quads for sample in read_dataset("td500/test")]
    assert examples(page, "python")
    for example in examples(page, "python"):
        exec(example, {"quads": quads, "scores": [np.ones(len(each)) for each in quads]})


@pytest.mark.skipif(not shutil.which("tesseract"), reason="Tesseract is not installed")
def test_both_recognisers_of_the_examples_read_the_sample(stand_ins, capsys):
    for example in examples("docs/text.md", "python"):
        exec(example, {})
        assert {"Bakery", "Tomato", "4.50", "Street"} <= set(capsys.readouterr().out.split())


@pytest.mark.parametrize("page", [*GUIDES, "docs/text.md"])
def test_commands_that_need_no_training_or_server_run(page, stand_ins):
    quick = [
        command
        for command in commands(page)
        if command[0] in ("detect", "check-data", "evaluate") and "--server" not in command
    ]
    assert quick and [command for command in quick if main(command) != 0] == []


@EVERY_PAGE
def test_every_command_is_understood(page, monkeypatch):
    for command in commands(page):
        monkeypatch.setattr(f"tfcrpn.cli.{command[0].replace('-', '_')}.run", lambda _: 0)
        has_placeholder = any(word.isalpha() and word.isupper() for word in command)
        assert has_placeholder or main(command) == 0


@EVERY_PAGE
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
