import pytest
from support import write_signs

TINY = """
base = "words"
imagenet = false
litert = false
[augmentation]
crop = 96
[decoding]
min_pixels = 1
[schedule]
batch = 4
validations = 2
validation_pictures = 2
"""


@pytest.fixture(scope="session")
def signs(tmp_path_factory):
    return write_signs(tmp_path_factory.mktemp("signs"), 20)


@pytest.fixture
def recipe(tmp_path):
    """A recipe file whose steps take milliseconds. It ends in its [schedule] table."""
    (tmp_path / "tiny.toml").write_text(TINY)
    return tmp_path / "tiny.toml"


@pytest.fixture
def few_heads(recipe):
    """Leaves out the heads that take longest to trace, for tests of the loop itself."""
    heads = "[architecture]\ncorner = false\nroi = false\nletters = false\n"
    recipe.write_text(TINY.replace("[augmentation]", heads + "[augmentation]"))


@pytest.fixture
def unvalidated(monkeypatch):
    """Spares a run in this process the tracing that validation needs."""
    monkeypatch.setattr("tfcrpn.training.selection.make_validator", lambda *_: None)


@pytest.fixture
def train(signs, recipe):
    """The arguments of a quick run."""
    return ["train", "--data", str(signs), "--recipe", str(recipe), "--workers", "1"]
