import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from spectide import SpectideError, read
from tests.spectra import writers

ROWS = (
    "id,Label,patient,well,1800.5,1700,1600.25,1500\n"
    "0,NA,007,a1,0.5,0.25,1.5,-0.125\n"
    "1,Müller,,B10,0.75,2,1.25,0\n"
)
COLUMNS = "wavenumber,a,b\n1800.5,0.5,0.75\n1700,0.25,2\n1600.25,1.5,1.25\n1500,-0.125,0\n"
BARE = COLUMNS.partition("\n")[2]
AXIS = [1500, 1600.25, 1700, 1800.5]
VALUES = [[-0.125, 1.5, 0.25, 0.5], [0, 1.25, 2, 0.75]]

SAVED = {
    "clean": lambda t: t,
    "decimal commas": lambda t: t.replace(",", ";").replace(".", ","),
    "tabs": lambda t: t.replace(",", "\t"),
    "mark and CRLF": lambda t: "\ufeff" + t.replace("\n", "\r\n"),
    "UTF-16": lambda t: t.replace(",", "\t").encode("utf-16"),
    "Windows-1252": lambda t: t.encode("cp1252"),
    "title": lambda t: "Study 12, March 2024\n\n" + t,
    "padded title": lambda t: "Export,,,\n,,,\n" + t,
    "empty rows": lambda t: t.replace("\n", "\n,,\n\n"),
    "empty columns": lambda t: "".join(f",{line},,\n" for line in t.splitlines()),
    "spaces": lambda t: t.replace(",", " , "),
    "quoted": lambda t: "".join('"' + r.replace(",", '","') + '"\n' for r in t.splitlines()),
    "stated separator": lambda t: "sep=;\n" + t.replace(",", ";"),
    "footer": lambda t: t + "\nEnd of report\n",
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("text", [ROWS, COLUMNS, BARE], ids=["rows", "columns", "bare"])
def test_tables_as_people_save_them(read_as, text, saved):
    s = read_as(SAVED[saved](text))
    assert (s.axis.tolist(), s.values.tolist()) == (AXIS, VALUES)
    expected = {
        ROWS: {
            "id": ["0", "1"],
            "Label": ["NA", "Müller"],
            "patient": ["007", "missing"],
            "well": ["A01", "B10"],
        },
        COLUMNS: {"name": ["a", "b"]},
        BARE: {},
    }
    assert s.meta.fillna("missing").to_dict("list") == expected[text]


@pytest.mark.parametrize(
    "text",
    [
        "1800.5,1700,1600.25,1500\n0.5,0.25,1.5,-0.125\n0.75,2,1.25,0",
        ",1800.5,1700,1600.25,1500\n0,0.5,0.25,1.5,-0.125\n1,0.75,2,1.25,0",
        "X1800.5,X1700,X1600.25,X1500\n0.5,0.25,1.5,-0.125\n0.75,2,1.25,0",
        "1800.5 cm-1,1700 cm-1,1600.25 cm-1,1500 cm-1\n0.5,0.25,1.5,-0.125\n0.75,2,1.25,0",
        "1800.5,1700,note,1600.25,1500\n0.5,0.25,x,1.5,-0.125\n0.75,2,y,1.25,0",
        "id,1700,1800.5,1500,1600.25\na,0.25,0.5,-0.125,1.5\nb,2,0.75,0,1.25",
        ROWS.replace("\n1,", "\n" + ROWS.splitlines()[0] + "\n1,"),
        COLUMNS.replace("a,b", "1,2"),
        COLUMNS.replace("a,b", "a,b\ncm-1,-,-"),
        COLUMNS.replace("-0.125", "−0.125"),
        ROWS + "Total,,,,1.25,2.25,2.75,-0.125\n",
        ROWS + "Sum,,,,1801.75,1702.25,1603,1499.875\n",
        "# 1800.5,1700,1600.25,1500\n0.5,0.25,1.5,-0.125\n0.75,2,1.25,0",
        "a,b,cm-1\n0.5,0.75,1800.5\n0.25,2,1700\n1.5,1.25,1600.25\n-0.125,0,1500\n",
        COLUMNS.replace("wavenumber,a,b", ",0,1"),
        "".join(f"{n - 1 if n else ''},{row}\n" for n, row in enumerate(COLUMNS.splitlines())),
        BARE.replace(",", "   "),
        BARE.replace(",", " ").replace(".", ","),
        "TITLE\tx\nXUNITS\t1/CM\nNPOINTS\t4\nXYDATA\n" + BARE.replace(",", "\t") + "\nScans\t32\n",
    ],
)
def test_layouts(read_as, text):
    s = read_as(text)
    assert (s.axis.tolist(), s.values.tolist()) == (AXIS, VALUES)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (ROWS.replace("1.25", "oops"), "line 3, column 7: 'oops'"),
        (ROWS[:-8], "line 3: 6 cells"),
        (ROWS.replace("NA", "a,b"), "line 2: 9 cells"),
        (ROWS.replace("patient", "id"), "2 columns 'id'"),
        (ROWS.replace("1600.25", "1700"), "1700 twice"),
        ('id,"1,002","1,000",998,996\na,1,2,3,4\n', "thousands separator"),
        ("id;1 800,5;1 700;1 600\na;0,1;0,2;0,3\n", "thousands separator"),
        (COLUMNS.replace("1800.5", "#N/A"), "has a gap"),
        ("wavenumber,a,b\n,0.1,0.5\n1700,0.2,0.3\n1600,0.3,0.9\n1500,0.4,0.2\n", "has a gap"),
        (ROWS.replace("NA", '"NA'), "quote"),
        (ROWS.splitlines()[0], "no spectra"),
        ("id;900;910;920\na;1,250;980;2,400\n", "decimals or thousands"),
        ("id;900;910;920\na;1.250,5;0,5;0,25\n", "thousands separator"),
        (",900,910,920\n5,1,2,3\n7,1,2,3\n9,1,2,3\n", "Both"),
        (COLUMNS + "1700,1,1\n", "turns back"),
        ('"X900","X910","X920"\n"1",0.5,0.25,1.5\n', "4 cells, but the table has 3"),
        ("a,0.31,0.12,0.77,0.4\nb,0.3,0.1,0.7,0.45\n", "No spectra"),
        ("file,label\na.0,x\n", "No spectra"),
        ("id,age,dose\n101,55,3\n102,61,4\n103,47,3\n104,50,2\n", "No spectra"),
    ],
)
def test_refusals_name_the_cause(read_as, text, reason):
    with pytest.raises(SpectideError, match=reason):
        read_as(text)


def test_a_first_row_that_happens_to_fall_is_not_the_axis(read_as):
    s = read_as("1800,0.4,0.3,0.2\n1700,0.1,0.5,0.2\n1600,0.3,0.3,0.6\n1500,0.2,0.1,0.4\n")
    assert (len(s), s.axis.tolist()) == (3, [1500, 1600, 1700, 1800])


def test_a_row_with_no_values_is_still_a_spectrum(read_as):
    s = read_as("id,900,910,920\na,,,\nb,1,2,3\n\nEnd of report,,,\n")
    assert s.meta["id"].tolist() == ["a", "b"]
    assert np.isnan(s.values[0]).all()


@pytest.mark.parametrize(
    "text", ["900,910,920\n1,5,2\n", "a,b,c,d,900,910,920\n" + "1,2,3,4,1,5,2\n" * 4]
)
def test_a_few_picked_points(read_as, text):
    assert read_as(text).values[0].tolist() == [1, 5, 2]


def test_missing_values_stay_in_their_place(read_as):
    s = read_as(ROWS.replace("1.25,0\n", "#N/A,\n"))
    assert np.isnan(s.values).tolist() == [[False] * 4, [True, True, False, False]]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.text("ab 07,;\"'=é\n", min_size=1).map(str.strip).filter(bool), min_size=1),
    st.sampled_from(",;\t"),
)
def test_any_text_survives(read_as, labels, separator):
    text = io.StringIO()
    rows = [["label", *AXIS], *([label, *VALUES[0]] for label in labels)]
    csv.writer(text, delimiter=separator).writerows(rows)
    assert read_as(text.getvalue()).meta["label"].tolist() == labels


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
@pytest.mark.parametrize("text", [ROWS, COLUMNS], ids=["rows", "columns"])
def test_workbooks_and_parquet(read_as, tmp_path, text, suffix):
    frame = pd.read_csv(io.StringIO(text), dtype={"patient": str}, keep_default_na=False)
    path = tmp_path / f"a.{suffix}"
    (frame.to_excel if suffix == "xlsx" else frame.to_parquet)(path, index=False)
    assert read(path).values.tolist() == VALUES
    pd.testing.assert_frame_equal(read(path).meta, read_as(text).meta)
    with pytest.raises(SpectideError):
        read_as(path.read_bytes()[:-40])


def test_a_workbook_with_a_cover_sheet_and_one_with_a_stray_cell(tmp_path):
    from openpyxl import Workbook

    book = Workbook()
    book.active.append(["Measured in March"])
    data = book.create_sheet("data")
    for row in [["id", *AXIS], ["a", *VALUES[0]]]:
        data.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx").values.tolist() == VALUES[:1]
    data["XFD900000"] = 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(SpectideError, match="XFD900000"):
        read(tmp_path / "a.xlsx")


WIDE = np.arange(900.0, 3600, 10)
BANDS = 0.02 + sum(0.5 * np.exp(-(((WIDE - at) / 90) ** 2)) for at in (1080, 1650, 3300))


@pytest.mark.parametrize(
    ("values", "kind", "percent"),
    [
        (BANDS, "absorbance", None),
        (BANDS + 0.55, "absorbance", None),
        ((BANDS - BANDS.mean()) / BANDS.std(), "absorbance", None),
        (100 * 10**-BANDS, "transmittance", True),
        (10**-BANDS, "transmittance", False),
        (2000 * BANDS, "intensity", None),
        (100 * BANDS + 15, "intensity", None),
    ],
)
def test_an_unstated_kind_is_inferred_and_noted(read_as, values, kind, percent):
    s = read_as(writers.table(WIDE, [values]))
    assert (s.kind, s.percent) == (kind, percent)
    assert "--kind" in s.notes[-1]
    assert read_as(writers.table(WIDE, [values]), kind="reflectance").kind == "reflectance"


def test_headers_state_unit_and_kind(read_as):
    s = read_as("Wavelength (µm),%T\n2.5,1\n4,2\n5,3\n10,4\n")
    assert_allclose(s.axis, [1000, 2000, 2500, 4000])
    assert (s.kind, s.percent, s.values[0].tolist()) == ("transmittance", True, [4, 3, 2, 1])
    assert read_as(COLUMNS.replace("wavenumber", "Raman shift")).kind == "intensity"


@pytest.mark.parametrize("jitter", [0, 0.3])
def test_an_l_shape_in_serpentine_order_keeps_its_shape(read_as, jitter):
    places = [(0, 0), (1, 0), (2, 4), (2, 3), (2, 2), (2, 1), (2, 0)]
    misses = np.random.default_rng(0).uniform(-jitter, jitter, (7, 2))
    lines = [
        f"{100 + 25 * col + dx},{50 - 25 * row + dy},1,2,3"
        for (row, col), (dx, dy) in zip(places, misses, strict=True)
    ]
    s = read_as("\n".join(["X,Y,900,910,920", *lines]))
    assert s.grid == (3, 5)
    assert_array_equal(s.meta[["row", "col"]], places)


def test_scattered_points_are_no_map(read_as):
    lines = [f"{x},{y},1,2,3" for x, y in np.random.default_rng(0).uniform(0, 99, (30, 2))]
    assert read_as("\n".join(["x,y,900,910,920", *lines])).grid is None


def test_a_number_in_full_width_digits_does_not_turn_the_table(read_as):
    typed = "903.5".translate({code: code + 0xFEE0 for code in range(33, 127)})
    spectra = read_as(f"wavenumber,a\n{typed},0.5\n902,0.25\n901,1\n900,2\n")
    assert spectra.axis.tolist() == [900, 901, 902, 903.5]
    assert spectra.values.tolist() == [[2, 1, 0.25, 0.5]]
