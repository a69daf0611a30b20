import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=50, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a model or a server run in one process."""
    for item in items:
        group = "serving" if item.path.parent.name == "serving" else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets and reference submissions, which is not in the repository."""
    if not (folder := os.environ.get("TFCRPN_REFERENCE_DIR")):
        pytest.skip("TFCRPN_REFERENCE_DIR is not set")
    return Path(folder).resolve()
