import shutil

import pytest
from serving_support import TFCRPN_SERVE, Server
from support import SAMPLE

from tfcrpn import Detector
from tfcrpn.serving.export import export

OFFICIAL = shutil.which("tensorflow_model_server")


@pytest.fixture(scope="session")
def detector():
    return Detector.load(precision="float32")


@pytest.fixture(scope="session")
def found(detector):
    return detector(SAMPLE)


@pytest.fixture(scope="session")
def exported(detector, tmp_path_factory):
    """The folder of an export as `tfcrpn export` makes it, with stock ops."""
    return export(detector, tmp_path_factory.mktemp("exports"))


@pytest.fixture(scope="session", params=["embedded", "official"] if OFFICIAL else ["embedded"])
def server(request, exported, tmp_path_factory):
    """A server process with a copy of that export in `server.base`."""
    base = tmp_path_factory.mktemp("served")
    shutil.copytree(exported, base / "1")
    command = TFCRPN_SERVE
    if request.param == "official":
        (base / "monitoring").write_text("prometheus_config { enable: true }")
        monitoring = f"--monitoring_config_file={base / 'monitoring'}"
        command = [OFFICIAL, "--enable_grpc_healthcheck_service=true", monitoring]
    with Server(*command, f"--model_base_path={base}", "--max_num_load_retries=0") as server:
        server.base = base
        yield server
