"""The quick way through a table gives what the careful way gives, or declines."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from spectide import SpectideError
from spectide.spectra.formats import cells
from spectide.spectra.formats.plain_rows import plain_rows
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
@given(table=tables(), separator=st.sampled_from(",;\t "))
@example(table=("tnn", [["a", "1,5", "2,25"], ["b", "3", "4,5"]]), separator=";")
def test_both_ways_agree(tmp_path_factory, table, separator):
    kinds, rows = table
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
