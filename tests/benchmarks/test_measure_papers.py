import json

from support import ROOT, finish, start_python, write_signs


def test_the_shipped_model_is_scored_and_links_help_its_first_proposals(tmp_path):
    labels = write_signs(tmp_path, 12)
    script = ROOT / "benchmarks/measure_papers.py"
    printed, _ = finish(
        start_python(script, "words", "--train", labels, "--test", labels, "--links")
    )
    accuracy, recalls = map(json.loads, printed.splitlines())
    assert accuracy["f"] > 0.8
    assert recalls["links"]["5"] >= recalls["no_links"]["5"]
    assert recalls["links"]["200"] > 0.9
