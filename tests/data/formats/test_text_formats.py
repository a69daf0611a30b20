import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tfcrpn.data.formats import read_dataset
from tfcrpn.errors import InputError

QUAD = [[10, 20], [50, 22], [50, 32], [10, 30]]
ROW = "10,20,50,22,50,32,10,30"
rewrites_its_file = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def read(write):
    return lambda text, name="gt_a.txt": read_dataset(write({name: text}) / name)[0]


@rewrites_its_file
@given(
    bom=st.sampled_from(["", "\ufeff"]),
    gap=st.sampled_from([",", ", ", " , ", " ", "\t"]),
    spelling=st.sampled_from(["{}", "{}.0", "{:.2e}", "+{}"]),
    text=st.sampled_from(["word", "a,b", "出口", "1,250,000", "1,250,000 ₩", "7", "", "a\u2028b"]),
    end=st.sampled_from(["\n", "\r\n", "\r", "\r\r\n", " \n\n"]),
)
def test_icdar_rows_as_people_save_them(read, bom, gap, spelling, text, end):
    corners = gap.join(spelling.format(value) for value in np.ravel(QUAD))
    sample = read(f"{bom}{corners}{gap}{text}{end}{corners}{gap}###{end}")
    assert sample.quads.tolist() == [QUAD, QUAD]
    assert sample.ignored.tolist() == [False, True]
    assert sample.directed.all()


@rewrites_its_file
@given(st.text('0123456789,.-e #"\t\nx', max_size=40))
def test_any_text_gives_finite_quads_or_names_the_line(read, text):
    try:
        assert np.isfinite(read(text).quads).all()
    except InputError as error:
        assert "gt_a.txt, line " in str(error)


@pytest.mark.parametrize(
    "row", [ROW.replace(",", ";") + ";###;", '"' + ROW.replace(",", '","') + '","###"']
)
def test_icdar_rows_from_a_spreadsheet(read, row):
    sample = read(f"{row}\n,,,,,,,,\n")
    assert (sample.quads.tolist(), sample.ignored.tolist()) == ([QUAD], [True])


def test_decimal_commas_are_not_taken_for_separators(read):
    with pytest.raises(InputError, match="line 1"):
        read("10;20,5;50;22;50;32;10;30;word")


@pytest.mark.parametrize(
    "row", ['10 20 50 30 "1 2 3 4"', '10, 20, 50, 30, "a, b",', "10,20,50,30,出口", "10,20,50,30"]
)
def test_icdar_2013_boxes(read, row):
    sample = read(row)
    assert sample.quads.tolist() == [[[10, 20], [50, 20], [50, 30], [10, 30]]]
    assert not sample.directed.any()


@pytest.mark.parametrize("row", [f"{ROW},Latin,###", f'{ROW},"###"', '1 2 30 40 "###"'])
def test_marks_for_unreadable_text(read, row):
    assert read(row).ignored.tolist() == [True]


@pytest.mark.parametrize("text", ["", ",word", ",1999"])
def test_icdar_polygon_is_not_cut_to_four_corners(read, text):
    sample = read("0,0,20,0,40,0,40,10,20,10,0,10" + text)
    np.testing.assert_allclose(sample.quads, [[[0, 0], [40, 0], [40, 10], [0, 10]]], atol=1e-4)


@pytest.mark.parametrize(
    "row", ["10,20,50,22,50,32,10,word", "10,20,50,22", "0 0.5 0.5 0.1 0.1", "1e99,0,1,1,2,2,3,3"]
)
def test_bad_row_names_file_and_line(read, row):
    with pytest.raises(InputError, match=r"gt_a\.txt, line 3: "):
        read(f"{ROW},a\r\n\r\n{row}\r\n")


def test_other_encoding_names_the_line(tmp_path):
    (tmp_path / "gt_a.txt").write_bytes(f"{ROW},a\n{ROW},café".encode("latin-1"))
    with pytest.raises(InputError, match="line 2: not UTF-8"):
        read_dataset(tmp_path)


def test_td500_turns_boxes_about_their_centre(read):
    sample = read(f"0 0 10 20 40 10 {np.pi / 2} WASH BOARD\n1 1 0 0 9 9 0\n", "a.gt")
    np.testing.assert_allclose(sample.quads[0], [[35, 5], [35, 45], [25, 45], [25, 5]], atol=1e-4)
    assert sample.ignored.tolist() == [False, True]


def test_td500_refuses_degrees(read):
    with pytest.raises(InputError, match="line 1: expected an angle in radians"):
        read("0 0 10 20 40 10 45", "a.gt")


@pytest.mark.parametrize("gap", ["\t", "    "])
def test_paddleocr(read, gap):
    extras = [{}, {"directed": True}, {"transcription": "###"}, {"difficult": True}]
    words = [{"transcription": "a [b]", "points": QUAD, **extra} for extra in extras]
    sample = read(f"my photos/a 1.jpg{gap}{json.dumps(words)}\r\n", "Label.txt")
    assert sample.name == "a 1.jpg"
    assert sample.quads.tolist() == [QUAD] * 4
    assert sample.ignored.tolist() == [False, False, True, True]
    assert sample.directed.tolist() == [False, True, False, False]


def test_paddleocr_error_names_line_and_key(read):
    with pytest.raises(InputError, match=r"Label\.txt, line 2: .*`points`"):
        read('a.jpg\t[]\nb.jpg\t[{"transcription": "x"}]', "Label.txt")
