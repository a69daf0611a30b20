import pytest

from tfcrpn.ops import native


@pytest.fixture(params=["native", "portable"])
def form(request, monkeypatch):
    """Runs a test once on each form of the ops."""
    if request.param == "portable":
        monkeypatch.setenv("TFCRPN_NATIVE_OPS", "0")
    elif native.obstacle():
        pytest.skip(f"no native ops: {native.obstacle()}")


@pytest.fixture
def library():
    return native.library() or pytest.skip(f"no native ops: {native.obstacle()}")


@pytest.fixture
def both_forms(library):
    """Calls a function on the native ops and then on the portable ones."""

    def call(function, *args, **kwargs):
        on_native = function(*args, **kwargs)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TFCRPN_NATIVE_OPS", "0")
            return on_native, function(*args, **kwargs)

    return call
