"""What holds for both `tfcrpn serve` and, if it is on PATH, `tensorflow_model_server`."""

import base64
import re

import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from PIL import Image, ImageDraw, ImageFont
from serving_support import arrays_of, assert_same_boxes, failure_of, request_for, saved
from support import SAMPLE
from tensorflow_serving.apis.get_model_metadata_pb2 import GetModelMetadataRequest, SignatureDefMap
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusRequest

FILE, IMAGE = SAMPLE.read_bytes(), Image.open(SAMPLE).convert("RGB")
BLANK = saved(Image.new("L", (8, 8)), "PNG")
MODEL, PREDICT = "/v1/models/tfcrpn", "/v1/models/tfcrpn:predict"


def b64(file):
    return {"b64": base64.b64encode(file).decode()}


def test_predict_replies_in_typed_fields_and_names_the_version(server, found):
    reply = server.stub.Predict(request_for([FILE]))
    assert_same_boxes(arrays_of(reply), 0, found)
    assert (len(reply.outputs["quads"].float_val), reply.outputs["count"].int_val) == (
        8 * len(found),
        [len(found)],
    )
    assert (reply.model_spec.name, reply.model_spec.signature_name) == ("tfcrpn", "serving_default")
    assert server.states()[reply.model_spec.version.value] == "AVAILABLE"


def test_a_batch_of_mixed_files_gets_the_detectors_boxes(server, detector):
    turned, see_through = Image.Exif(), IMAGE.convert("RGBA")
    turned[0x0112] = 6
    see_through.putalpha(Image.linear_gradient("L").resize(IMAGE.size))
    files = [
        saved(IMAGE.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=turned),
        BLANK,
        saved(IMAGE.convert("L").crop((0, 0, 500, 333)), "JPEG"),
        saved(see_through, "PNG"),
        saved(IMAGE.reduce(2), "WEBP"),
    ]
    outputs = server.predict(files)
    assert list(outputs["count"] > 0) == [True, False, True, True, True]
    for row, file in enumerate(files):
        assert_same_boxes(outputs, row, detector(file))


def test_a_page_of_a_thousand_words_loses_none(server, detector):
    page, rng = Image.new("L", (1480, 1400), 255), np.random.default_rng(0)
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(20)
    for row, column in np.ndindex(50, 20):
        word = "".join(rng.choice(list("ABEHKNRSX"), 4))
        pen.text((12 + 73 * column, 12 + 27 * row), word, 0, font)
    file = saved(page, "PNG")
    expected = detector(file)
    assert len(expected) > 950
    assert_same_boxes(server.predict([file]), 0, expected)


def test_pixels_give_the_same_boxes(server, found):
    assert_same_boxes(server.predict(np.array(IMAGE)[None], signature_name="pixels"), 0, found)


def test_an_empty_batch_and_a_blank_picture_have_no_rows(server):
    assert server.predict([BLANK])["quads"].shape == (1, 0, 4, 2)
    request = request_for([BLANK])
    request.inputs["images"].tensor_shape.dim[0].size = 0
    assert arrays_of(server.stub.Predict(request))["quads"].shape == (0, 0, 4, 2)


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (b"junk", "not a JPEG"),
        (FILE[:40], "Invalid JPEG"),
        (FILE[:9000], "Invalid JPEG"),
        (BLANK[:16] + b"\0\1\0\0" * 2 + BLANK[24:], "65536 by 65536 pixels"),
    ],
    ids=["junk", "no header", "cut off", "huge"],
)
def test_a_bad_picture_is_named(server, file, cause):
    code, message = failure_of(server.predict, [BLANK, file])
    assert code == "INVALID_ARGUMENT" and cause in message and "Traceback" not in message
    status, reply = server.rest(PREDICT, {"instances": [b64(file)]})
    assert status == 400 and cause in reply["error"]


@pytest.mark.parametrize(
    ("images", "spec", "code"),
    [
        ([BLANK], {"name": ""}, "INVALID_ARGUMENT"),
        ([BLANK], {"version_label": "stable"}, "INVALID_ARGUMENT"),
        ([BLANK], {"name": "other"}, "NOT_FOUND"),
        ([BLANK], {"version": {"value": 999}}, "NOT_FOUND"),
        ([BLANK], {"signature_name": "other"}, "FAILED_PRECONDITION"),
        ([1.0], {}, "INVALID_ARGUMENT"),
        (BLANK, {}, "INVALID_ARGUMENT"),
        (np.zeros((1, 8, 8, 4), np.uint8), {"signature_name": "pixels"}, "INVALID_ARGUMENT"),
    ],
    ids=range(8),
)
def test_grpc_status_codes(server, images, spec, code):
    assert failure_of(server.predict, images, **spec)[0] == code


def test_inputs_and_the_output_filter_are_checked(server):
    request = request_for([BLANK])
    request.output_filter.append("count")
    assert list(server.stub.Predict(request).outputs) == ["count"]
    for names in (["count", "count"], ["other"]):
        request.output_filter[:] = names
        assert failure_of(server.stub.Predict, request)[0] == "INVALID_ARGUMENT"
    request = request_for([BLANK])
    request.inputs["other"].CopyFrom(request.inputs["images"])
    assert failure_of(server.stub.Predict, request)[0] == "INVALID_ARGUMENT"


def test_typed_values_are_repeated_but_content_must_fit(server):
    request = request_for(np.zeros((1, 8, 8, 3), np.uint8), signature_name="pixels")
    request.inputs["images"].tensor_content = b"short"
    assert failure_of(server.stub.Predict, request)[0] == "INVALID_ARGUMENT"
    request.inputs["images"].tensor_content = b""
    request.inputs["images"].int_val.append(200)
    assert server.stub.Predict(request).outputs["count"].int_val == [0]


def test_grpc_metadata_status_and_health(server):
    request = GetModelMetadataRequest(model_spec={"name": "tfcrpn"})
    assert failure_of(server.stub.GetModelMetadata, request)[0] == "INVALID_ARGUMENT"
    request.metadata_field.append("signature_def")
    signatures = SignatureDefMap()
    assert server.stub.GetModelMetadata(request).metadata["signature_def"].Unpack(signatures)
    outputs = signatures.signature_def["pixels"].outputs
    shapes = {name: [dim.size for dim in outputs[name].tensor_shape.dim] for name in outputs}
    words = {"quads": [-1, -1, 4, 2], "scores": [-1, -1], "count": [-1]}
    assert shapes == words | {"line": [-1, -1]} | {f"line_{key}": words[key] for key in words}

    status = server.models.GetModelStatus
    assert failure_of(status, GetModelStatusRequest())[0] == "INVALID_ARGUMENT"
    assert failure_of(status, GetModelStatusRequest(model_spec={"name": "x"}))[0] == "NOT_FOUND"
    for name in ("", "PredictionService"):
        reply = health_pb2_grpc.HealthStub(server.channel).Check(
            health_pb2.HealthCheckRequest(service=name)
        )
        assert reply.status == reply.SERVING


def test_rest_by_rows_and_by_columns(server, found):
    _, reply = server.rest(PREDICT, {"instances": [{"images": b64(FILE)}, {"images": b64(BLANK)}]})
    rows = reply["predictions"]
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    assert_same_boxes(columns, 0, found)
    assert_same_boxes(columns, 1, [])
    assert server.rest(PREDICT, {"inputs": [b64(FILE), b64(BLANK)]}) == (200, {"outputs": columns})
    pixels = {
        "signature_name": "pixels",
        "inputs": {"images": np.zeros((1, 4, 4, 3), int).tolist()},
    }
    assert server.rest(PREDICT, pixels)[1]["outputs"]["count"] == [0]


def test_each_picture_may_have_a_threshold(server, found):
    def call(**body):
        return server.rest(PREDICT, {"signature_name": "threshold", **body})

    _, reply = call(instances=[{"images": b64(FILE), "threshold": each} for each in (1, 0.3)])
    none, many = (row["count"] for row in reply["predictions"])
    assert none == 0 and many >= len(found)
    assert call(inputs={"images": [b64(FILE)], "threshold": [0.3]})[1]["outputs"]["count"] == [many]
    for wrong in ([1.5], [float("nan")], ["0.5"], [], 0.5):
        assert call(inputs={"images": [b64(BLANK)], "threshold": wrong})[0] == 400
    assert call(instances=[b64(BLANK)])[0] == 400


def test_rest_status_and_metadata(server):
    (version,) = (str(number) for number, state in server.states().items() if state == "AVAILABLE")
    fine = {"error_code": "OK", "error_message": ""}
    expected = {
        "model_version_status": [{"version": version, "state": "AVAILABLE", "status": fine}]
    }
    assert server.rest(f"{MODEL}/versions/{version}") == (200, expected)
    _, reply = server.rest(f"{MODEL}/metadata")
    assert reply["model_spec"] == {"name": "tfcrpn", "signature_name": "", "version": version}
    signature = reply["metadata"]["signature_def"]["signature_def"]["serving_default"]
    assert signature["inputs"]["images"]["dtype"] == "DT_STRING"


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        (PREDICT, b"{", 400),
        (PREDICT, None, 400),
        (PREDICT, {}, 400),
        (PREDICT, {"instances": []}, 400),
        (PREDICT, {"instances": [1]}, 400),
        (PREDICT, {"instances": [b64(BLANK)], "inputs": [b64(BLANK)]}, 400),
        (PREDICT, {"instances": [b64(BLANK)], "signature_name": "other"}, 400),
        (PREDICT, {"inputs": {"other": [b64(BLANK)]}}, 400),
        (PREDICT, {"inputs": [[[[0, 0, 0], [0]]]], "signature_name": "pixels"}, 400),
        (PREDICT, {"inputs": [[[[0.5, 0, 0]]]], "signature_name": "pixels"}, 400),
        (PREDICT, {"inputs": [[[["a", 0, 0]]]], "signature_name": "pixels"}, 400),
        (PREDICT, {"inputs": [b64(BLANK)], "signature_name": "__saved_model_init_op"}, 400),
        ("/v1/other", None, 400),
        ("/v1/models/other:predict", b"{", 400),
        ("/v1/models/other:predict", {"instances": [b64(BLANK)]}, 404),
        (f"{MODEL}/versions/999", None, 404),
    ],
)
def test_rest_status_codes(server, path, body, status):
    code, reply = server.rest(path, body)
    assert (code, list(reply)) == (status, ["error"])


def test_metrics_count_and_time_requests(server):
    def total(name, label):
        page = server.rest("/monitoring/prometheus/metrics")[1]
        return sum(map(float, re.findall(rf":serving:{name}{{.*{label}.*}} (\S+)", page)))

    series = [("request_count", "NOT_FOUND"), ("request_latency_count", "GRPC")]
    before = [total(*each) for each in series]
    server.predict([BLANK])
    failure_of(server.predict, [BLANK], version={"value": 999})
    assert [total(*each) - 1 for each in series] == before
