import json

import numpy as np
import pytest
from PIL import Image
from serving_support import free_ports, saved
from support import SAMPLE, finish, start_python

from tfcrpn import Client, InputError
from tfcrpn.cli import main
from tfcrpn.serving import client as client_module

SMALL = Image.open(SAMPLE).convert("RGB").crop((0, 0, 400, 240))
TURNED = Image.Exif()
TURNED[0x0112] = 6
PICTURES = {
    "array": np.array(SMALL)[:, ::-1],
    "image": SMALL.convert("L"),
    "turned": saved(SMALL.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=TURNED),
    "cmyk": saved(SMALL.convert("CMYK"), "JPEG"),
    "tiff": saved(SMALL, "TIFF"),
    "png without its end": saved(SMALL, "PNG")[:-12],
}


@pytest.fixture(scope="module")
def client(server):
    with Client(server.address) as client:
        yield client


def assert_same(found, expected):
    assert len(expected) and (found.width, found.height) == (expected.width, expected.height)
    np.testing.assert_allclose(found.quads, expected.quads, atol=0.1)
    np.testing.assert_allclose(found.scores, expected.scores, atol=0.005)


@pytest.mark.parametrize("kind", PICTURES)
def test_gives_the_detectors_boxes(client, detector, kind):
    assert_same(client(PICTURES[kind]), detector(PICTURES[kind]))


def test_a_large_array_travels_as_png(client, detector, monkeypatch):
    monkeypatch.setattr(client_module, "MOST_RAW_BYTES", 1000)
    assert_same(client(SMALL), detector(SMALL))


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


def test_a_server_that_cannot_help_is_one_line(server, capsys):
    for address in (f"127.0.0.1:{free_ports(1)[0]}", f"{server.address}/other"):
        assert main(["detect", str(SAMPLE), str(SAMPLE), "--server", address]) == 1
        (line,) = capsys.readouterr().err.splitlines()
        assert line.startswith(f"tfcrpn: the server at {address.removesuffix('/other')}")


@pytest.mark.parametrize("option", [["--model", "words"], ["--threshold", "0"], ["--scale", "2"]])
def test_options_that_the_server_would_ignore_are_refused(server, capsys, option):
    with pytest.raises(SystemExit, match="2"):
        main(["detect", str(SAMPLE), "--server", server.address, *option])
    assert f"{option[0]} does not go with --server" in capsys.readouterr().err
