"""The quick way through a table gives what the careful way gives, or declines."""

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from spectide import SpectideError, read
from spectide.spectra.formats import cells, table
from spectide.spectra.formats.plain_rows import plain_rows
from spectide.spectra.formats.two_columns import two_columns
from spectide.spectra.sheets import read_sheet

PLAIN = st.sampled_from(["1.5", "-2", "3e-2", ".5", " 4.25", "7."])
ODD = st.sampled_from(["", "nan", "inf", "1,5", '"2.5"', "True", "1 2", "0x1", "1;2", "1_0"])
TEXT = st.sampled_from(["a", " b ", "", '"c"', '"d;e,f"', '"g ""h"""', '5" wafer', '"open', "12"])


@st.composite
def tables(draw):
    kinds = draw(st.sampled_from(["nnn", "tnn", "ttnn", "nnt", "tnntn"]))
    number = PLAIN if draw(st.booleans()) else st.one_of(PLAIN, PLAIN, PLAIN, ODD)
    row = st.tuples(*(TEXT if kind == "t" else number for kind in kinds)).map(list)
    rows = draw(st.lists(row, min_size=1, max_size=4))
    if draw(st.integers(0, 4)) == 0 and len(rows) > 1:
        rows[1].append(rows[0].pop())  # the count of cells stays right
    return kinds, rows + draw(st.sampled_from([[], [[""]], [["Exported by"], [""], ["Gain", "4"]]]))


@settings(max_examples=300)
@given(drawn=tables(), separator=st.sampled_from(",;\t "))
@example(drawn=("tnn", [["a", "1,5", "2,25"], ["b", "3", "4,5"]]), separator=";")
def test_both_ways_agree(tmp_path_factory, drawn, separator):
    kinds, rows = drawn
    path = tmp_path_factory.getbasetemp() / "ways.csv"
    path.write_text("\n".join([f"sep={separator}", *map(separator.join, rows)]))
    shape = read_sheet(path), 2, len(kinds), [at for at, kind in enumerate(kinds) if kind == "n"]
    try:
        quick = cells.in_one_pass(*shape)
    except SpectideError:
        quick = None
    if quick is not None:
        careful = cells.row_by_row(*shape)
        np.testing.assert_allclose(quick.numbers, careful.numbers, rtol=1e-12)
        assert (quick.text, quick.notes) == (careful.text, careful.notes)


@pytest.mark.parametrize("line", ["a,b,1.5,2", '"a",b,1.5,2', 'a,"b",1.5,"2"'])
def test_ordinary_rows_take_the_quick_way(line):
    numbers, text = plain_rows([line] * 3, ",", 4, [2, 3], ".")
    assert (numbers.tolist(), text) == ([[1.5, 2]] * 3, {0: ["a"] * 3, 1: ["b"] * 3})


HEADERS = [
    *(None, None, ("Wavenumber (cm-1)", "%T"), ("nm ", "Counts"), ("cm-1", "cm-1"), ("x", "y")),
    *(("XUNITS", "1/CM"), ("x axis (nm)", "a"), ("sample ppm", "b"), ("wn1000", "wn1001")),
]


@st.composite
def pairs(draw):
    first, step = draw(st.sampled_from([(4000.5, -2), (997, 1), (0, 1), (2.5, 0.5), (5, 0)]))
    number = st.one_of(*[st.sampled_from(["0.5", "12", "-3e-2"])] * 12, PLAIN, ODD, TEXT)
    rows = [(f"{first + n * step:g}", draw(number)) for n in range(draw(st.integers(1, 7)))]
    last = draw(st.sampled_from([(), (), (), ("9000",), ("Gain", "4"), ("9000", "1", "2")]))
    return [row for row in (draw(st.sampled_from(HEADERS)), *rows, last) if row is not None]


@settings(max_examples=600)
@given(rows=pairs(), separator=st.sampled_from(",;\t "), end=st.sampled_from(["\n", "\r\n"]))
def test_two_columns_give_what_any_table_gives(tmp_path_factory, rows, separator, end):
    path = tmp_path_factory.getbasetemp() / "pair.txt"
    path.write_bytes(end.join(map(separator.join, rows)).encode())
    if two_columns(path.read_bytes()) is None:
        return
    quick = read(path)
    with patch.object(table, "two_columns", lambda _: None):
        careful = read(path)
    np.testing.assert_array_equal(quick.values, careful.values)
    np.testing.assert_array_equal(quick.axis, careful.axis)
    assert quick.meta.equals(careful.meta)
    for name in "kind", "unit", "percent", "notes":
        assert getattr(quick, name) == getattr(careful, name)


@pytest.mark.parametrize("header", ["", "Wavenumber (cm-1),Absorbance\r\n"])
def test_an_ordinary_export_takes_the_quick_way(header):
    axis, values, _ = two_columns(f"{header}903,0.5\r\n902,1\r\n901,2\r\n900,3\r\n".encode())
    assert (axis.tolist(), values.tolist()) == ([903, 902, 901, 900], [0.5, 1, 2, 3])


def test_a_table_of_many_parts_keeps_its_order(monkeypatch):
    monkeypatch.setattr("spectide.spectra.formats.plain_rows.NUMBERS_AT_ONCE", 10)
    lines = [f'"s,{n}",{n},{-n}' if n % 7 else f"s{n},{n},{-n}" for n in range(100)]
    numbers, text = plain_rows(lines, ",", 3, [1, 2], ".")
    assert numbers.tolist() == [[n, -n] for n in range(100)]
    assert text[0] == [f"s,{n}" if n % 7 else f"s{n}" for n in range(100)]
    assert plain_rows([*lines, "s,1"], ",", 3, [1, 2], ".") is None
