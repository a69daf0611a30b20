"""Files in earlier formats, made again from what tests/formats/ records of them."""

import numpy as np
import pytest
from formats.seeded import PATCH, PICTURE, recorded, write
from support import checkpoint_of, write_signs

from tfcrpn import Detector, InputError
from tfcrpn.cli import main
from tfcrpn.data.samples import is_validation
from tfcrpn.data.sources import open_sources
from tfcrpn.model.storage import load_model
from tfcrpn.training import plan as planning
from tfcrpn.training.checkpoints import load_checkpoint, restore
from tfcrpn.training.optimisation import build_network
from tfcrpn.training.plan import Request, make_plan
from tfcrpn.training.resuming import open_run


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    """The data of the run in format 3."""
    return [str(write_signs(tmp_path_factory.mktemp("signs"), 30))]


@pytest.mark.parametrize(("version", "threshold"), [(1, 0.59), (2, 0.61), (3, 0.6)])
def test_a_model_opens_whole_and_gives_the_same_outputs(tmp_path, labels, version, threshold):
    arrays, expected = write("model", version, tmp_path), recorded("outputs", version)
    np.testing.assert_equal(load_model(tmp_path).weights, arrays)
    assert make_plan(Request(labels, "lines", init=str(tmp_path))).start.keys() == arrays.keys()

    detector = Detector.load(tmp_path)
    assert detector.threshold == threshold
    quads, scores = detector.stages(PICTURE).detections[detector.proposals]
    best = np.argsort(-scores)[:8]
    np.testing.assert_allclose(scores[best], expected["scores"], atol=1e-3)
    np.testing.assert_allclose(quads[best], expected["quads"], atol=0.1)
    if version > 1:
        classifier = detector.keras_engine.pipeline.network.orientation
        logits = classifier(PICTURE[None], np.float32([[[*PATCH, 0]]]))
        np.testing.assert_allclose(logits[0, 0], expected["orientation"], atol=1e-3)
    else:  # the whole graph, without a line head or an orientation classifier
        detector.threshold = 0.3
        assert len(detector(PICTURE))


@pytest.mark.parametrize(("version", "min_side"), [(1, 7), (2, 4), (3, 4)])
def test_a_run_opens_with_the_plan_that_it_began_with(
    tmp_path, labels, monkeypatch, version, min_side
):
    def with_the_fingerprint_of_td500(*args):
        (source,) = open_sources(*args)
        source.fingerprint = "839dbe0a611c1392"
        return [source]

    if version < 3:
        monkeypatch.setattr(planning, "open_sources", with_the_fingerprint_of_td500)
    arrays = write("checkpoint", version, tmp_path)
    request = Request(labels, "lines", init="words", minutes=8)
    plan, (source,), _ = open_run(request, tmp_path)  # nothing is replayed
    assert plan.recipe.objective.min_side == min_side and plan.recipe.architecture.lines is None
    assert all(is_validation(sample.name) for sample in source.validation)

    _, progress, state = load_checkpoint(tmp_path)
    network = build_network(plan.recipe)
    restore(network, state)
    assert progress.step == 900
    for name, variable in network.named_variables().items():
        np.testing.assert_array_equal(variable, arrays[name])
    for change in ({"seed": 1}, {"minutes": 9}, {"batch": 3}):
        with pytest.raises(InputError, match=rf"another (schedule\.)?{next(iter(change))};"):
            open_run(request._replace(**change), tmp_path)


@pytest.mark.slow
def test_a_run_in_format_3_goes_on_to_its_end(tmp_path, labels):
    write("checkpoint", 3, tmp_path)
    train = ["train", "--data", *labels, "--recipe", "lines", "--init", "words", "--minutes", "8"]
    assert main([*train, "--out", str(tmp_path)]) == 0
    assert checkpoint_of(tmp_path)[0].step == 902
    assert load_model(tmp_path).description.architecture.lines is None
