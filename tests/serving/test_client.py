import copy
import json
import socket

import numpy as np
import pytest
from PIL import Image
from serving_support import free_ports, png_claiming, saved
from support import SAMPLE, finish, start_python

from tfcrpn import Client, InputError
from tfcrpn.cli import main
from tfcrpn.errors import UsageError
from tfcrpn.serving.client import is_loopback

SMALL = Image.open(SAMPLE).convert("RGB").crop((0, 0, 400, 240))
TURNED = Image.Exif()
TURNED[0x0112] = 6
PICTURES = {
    "array": np.array(SMALL)[:, ::-1],
    "image": SMALL.convert("L"),
    "turned": saved(SMALL.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=TURNED),
    "cmyk": saved(SMALL.convert("CMYK"), "JPEG"),
    "gif": saved(SMALL, "GIF"),
    "tiff": saved(SMALL, "TIFF"),
    "png without its end": saved(SMALL, "PNG")[:-12],
}


@pytest.fixture(scope="module")
def client(server):
    with Client(server.address) as client:
        yield client


def assert_same(found, expected):
    assert len(expected) and (found.width, found.height) == (expected.width, expected.height)
    assert found.line.tolist() == expected.line.tolist()
    for ours, theirs in ((found, expected), (found.lines, expected.lines)):
        np.testing.assert_allclose(ours.quads, theirs.quads, atol=0.1)
        np.testing.assert_allclose(ours.scores, theirs.scores, atol=0.005)


@pytest.mark.parametrize("kind", PICTURES)
def test_gives_the_detectors_boxes(client, detector, kind):
    assert_same(client(PICTURES[kind]), detector(PICTURES[kind]))


def test_text_is_read_beside_the_client(server, detector):
    with Client(server.address, text=True) as client:
        assert client(SMALL).texts == detector(SMALL).read(SMALL).texts != []


def test_a_large_array_travels_as_png(client, detector, monkeypatch):
    monkeypatch.setattr(client, "most_raw_bytes", 1000)
    assert_same(client(SMALL), detector(SMALL))


def test_a_threshold_holds_for_one_client(server, client, detector, found, capsys):
    stricter = copy.copy(detector)
    stricter.threshold = between = float(np.unique(found.scores)[3:5].mean())
    expected = stricter(SAMPLE)
    assert len(expected) < len(found)
    with Client(server.address, threshold=between) as strict:
        assert_same(strict(SAMPLE), expected)
    assert_same(client(SAMPLE), found)
    assert main(["detect", str(SAMPLE), "--server", server.address, f"--threshold={between}"]) == 0
    assert len(json.loads(capsys.readouterr().out)["detections"]) == len(expected)
    with pytest.raises(UsageError, match="between 0 and 1"):
        Client(server.address, threshold=50)


def test_redacts_as_the_detector_does_whatever_its_threshold(server, detector):
    with Client(server.address, threshold=1) as client:
        redacted = client.redact(SAMPLE)
    assert np.mean(redacted != detector.redact(SAMPLE)) < 1e-4  # an edge may round the other way
    assert np.mean(redacted != np.array(Image.open(SAMPLE))) > 0.02


def test_a_bad_picture_gets_the_detectors_error(client, detector, found, tmp_path):
    (tmp_path / "cut.jpg").write_bytes(SAMPLE.read_bytes()[:9000])
    bad = [tmp_path / "cut.jpg", tmp_path / "missing.jpg", b"junk"]
    *errors, last = client.map([*bad, SAMPLE], errors="return")
    assert all(isinstance(error, InputError) for error in errors)
    assert list(map(str, errors)) == list(map(str, detector.map(bad, errors="return")))
    assert_same(last, found)


def test_detect_uses_the_server_and_never_imports_tensorflow(server, found):
    code = "import sys, tfcrpn.cli as c; sys.exit(c.main() or 'tensorflow' in sys.modules)"
    out, _ = finish(start_python("-c", code, "detect", SAMPLE, "--server", server.address))
    quads = [row["quad"] for row in json.loads(out)["detections"]]
    np.testing.assert_allclose(quads, found.quads, atol=0.2)


def test_a_picture_over_the_servers_limit_is_refused_without_being_decoded(client):
    with pytest.raises(InputError, match="20000 by 15000 pixels, and the limit is 210,000,000"):
        client(png_claiming(20000, 15000))


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_this_machine_is_not_called_through_a_proxy(server, monkeypatch, host):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        for name in ("grpc_proxy", "https_proxy", "http_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        for name in ("no_grpc_proxy", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        with Client(server.address.replace("127.0.0.1", host), timeout=20) as client:
            assert len(client(SMALL))
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()


def test_other_machines_keep_their_proxy():
    here = [
        "LocalHost:1",
        "a.localhost:1",
        "127.8.0.1:1",
        "0.0.0.0:1",
        "[::1]:1",
        "::1",
        "localhost",
    ]
    assert all(map(is_loopback, [*here, "dns:///localhost:1", "ipv6:[::ffff:127.0.0.1]:1"]))
    assert not any(map(is_loopback, ["pods:1", "localhost.example:1", "192.0.2.1:1", "[::2]:1"]))


def test_a_server_that_cannot_help_is_one_line(server, capsys):
    for address in (f"127.0.0.1:{free_ports(1)[0]}", f"{server.address}/other"):
        assert main(["detect", str(SAMPLE), str(SAMPLE), "--server", address]) == 1
        (line,) = capsys.readouterr().err.splitlines()
        assert line.startswith(f"tfcrpn: the server at {address.removesuffix('/other')}")


@pytest.mark.parametrize("option", [["--model", "words"], ["--scale", "2"]])
def test_options_that_the_server_would_ignore_are_refused(server, capsys, option):
    with pytest.raises(SystemExit, match="2"):
        main(["detect", str(SAMPLE), "--server", server.address, *option])
    assert f"{option[0]} does not go with --server" in capsys.readouterr().err
