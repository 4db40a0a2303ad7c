import csv
import io
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spectide
from spectide import SpectideError
from spectide.spectra.plate_maps.files import PlateWell, locate
from spectide.spectra.plate_maps.labels import placed, with_plate_map
from spectide.spectra.plate_maps.plate_map import Entry, read_plate_map
from spectide.spectra.wells import plate_layout

LONG = """plate,well,patient,preparation,replicate,role,expected,label
P1,A1,,,,blank,,
P1,A2,007,serum,1,,,cancer
P1,B1,007,serum,2,,,cancer
P1,B2,pool,serum,1,control,healthy,
P2,A1,007,EDTA,1,,,cancer
"""
GRIDS = """Plate map of 3 May
Plate: P1
patient/preparation/replicate,1,2
A,blank,007/serum/1
B,007/serum/2,pool/serum/1

expected,1,2
B,,healthy
label
,1,2
A,,cancer
B,cancer
Plate,P2
patient/preparation/replicate,1,2
A,007/EDTA/1,-
label,1,2
A,cancer
"""


@pytest.fixture
def read(tmp_path):
    def from_text(text, **options):
        (tmp_path / "map.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_plate_map(tmp_path / "map.csv", **options)

    return from_text


def test_a_table_and_grids_say_the_same(read):
    found = read(LONG)
    assert found == read(GRIDS)
    assert found.plates == ["P1", "P2"]
    assert found.find("plate_p1", "b1") == Entry(
        "P1", "B01", "sample", "007", "serum", "2", "cancer"
    )
    assert [e.plate for e in found.patients()["007"]] == ["P1", "P1", "P2"]
    assert [e.expected for e in found.controls("P1")["pool"]] == ["healthy"]
    assert [e.role for e in found.on("P1")] == ["blank", "sample", "sample", "control"]
    assert found.find("P3", "A1") is found.find("P2", "A2") is None


def test_wells_match_in_any_spelling(read):
    found = read("Well,Sample ID\nA10,c\na02,b\nA1,a\n")
    assert [(e.well, e.patient) for e in found.entries] == [
        ("A01", "a"),
        ("A02", "b"),
        ("A10", "c"),
    ]
    assert len(found.layout) == 96
    assert found.find("any barcode", "A2").patient == "b"


def test_a_spreadsheets_csv_keeps_a_sample_as_text(read):
    assert read(b"\xef\xbb\xbfwell;patient\r\nA1;007\r\nA2;7\r\n").patients().keys() == {"007", "7"}


@pytest.mark.parametrize("name", ["=1+1", "<b>x</b>", "a'}); b", "2023/114", "NA", "Müller, J."])
def test_any_name_stays_as_typed(read, name):
    for text in (f'well,patient\nA1,"{name}"\n', f',1,2\nA,"{name}",\n'):
        assert list(read(text).patients()) == [name]


def test_short_forms(read):
    found = read('B-17,1,2,3,4\nA,Blank,control: cancer,p1,P1\nB,empty,-,"",control\n')
    assert found.plates == ["B-17"]
    assert [e.expected for e in found.entries if e.role == "control"] == ["cancer", ""]
    assert list(found.patients()) == ["p1"]
    assert found.notes == ("'P1' is taken as the patient 'p1'.",)
    by_well = read("row,column,label,site\nA,1,control,x\nA,2,case,y\nA,3,,\n")
    assert [(e.patient, e.role, e.others) for e in by_well.entries] == [
        ("A01", "sample", {"site": "x"}),
        ("A02", "sample", {"site": "y"}),
    ]


def test_a_workbook_may_have_a_worksheet_for_each_plate(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Spotted on Monday"])
    for plate, patient in (("P1", "007"), ("P2", 12)):
        sheet = book.create_sheet(plate)
        for row in ([], [None, None, 1, 2], [None, "A", "blank", patient]):
            sheet.append(row)
    book.save(tmp_path / "map.xlsx")
    patients = read_plate_map(tmp_path / "map.xlsx").patients()
    assert {name: (e.plate, e.well) for name, [e] in patients.items()} == {
        "007": ("P1", "A02"),
        "12": ("P2", "A02"),
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("well,patient\nA1,a\nA01,b\n", "line 3: well A01 is given twice, first on line 2"),
        (",1,2\nA,a,b\n,1,2\nA,c,d\n", "given twice"),
        ("well,patient\nQ1,a\n", "'Q1' is not a well"),
        ("well,patient\nI1,a\n", "96 wells has no I01"),
        (",1,2\nA,a,b,c\n", "wider than the plate"),
        (",1,2\nA,a,b\nZ,c,d\n", "'Z' is not a row"),
        (",1,2\nA,a,b\n,c,d\n", "not a row"),
        ("plate,well,patient\nP1,A1,a\n,A2,b\n", "A02 has no plate"),
        ("well,patient,label\nA1,a,x\nA2,,x\n", "A02 has no patient"),
        ("well,patient,role\nA1,a,serum\n", "role of A01 is 'serum'"),
        ("well,patient,role,expected\nA1,a,sample,x\n", "has an expected class"),
        ("well,patient,replicate\nA1,a,1\nA2,a,1\n", "both replicate 1"),
        ("well,patient,expected\nA1,a,x\nA2,a,y\n", "another role or expected class"),
        ("well,patient\nA1,\n", "no well in use"),
        ("name,age\na,1\n", "is no plate map"),
        ("", "is no plate map"),
    ],
)
def test_a_doubtful_map_is_refused(read, text, cause):
    with pytest.raises(SpectideError, match=f"map.csv.*{cause}"):
        read(text, wells=96)


@given(st.sampled_from([24, 96, 384]), st.sampled_from(",;\t"), st.integers(0, 2**32))
def test_any_plate_comes_back_from_a_grid(tmp_path_factory, size, separator, seed):
    layout, random = plate_layout(size), np.random.default_rng(seed)
    names = random.choice(["", "1", "2", "007", "A", "B2", "a b"], (layout.rows, layout.cols))
    text = io.StringIO()
    rows = [[chr(65 + at), *row] for at, row in enumerate(names)]
    csv.writer(text, delimiter=separator).writerows([["", *range(1, layout.cols + 1)], *rows])
    path = tmp_path_factory.mktemp("grid") / "map.csv"
    path.write_text(text.getvalue(), newline="")
    found = read_plate_map(path)
    assert found.layout == layout
    expected = {well: name for well, name in zip(layout.wells, names.flat, strict=True) if name}
    assert {entry.well: entry.patient for entry in found.entries} == expected


@pytest.mark.parametrize(
    ("path", "stated", "pattern", "place"),
    [
        ("P1/x_A5.0", None, None, ("P1", "A05")),
        ("P1/x_A5.0", "D9", None, ("P1", "D09")),
        ("day/P1_x_y_b12.001", None, "{plate}_*_{well}", ("P1", "B12")),
        ("P1/raw/A5 x.0", None, r"{plate}\raw\{well} *", ("P1", "A05")),
        ("P1/A5-x.0", "C1", "{well}-*", ("P1", "C01")),
    ],
)
def test_a_files_place(path, stated, pattern, place):
    assert locate(Path(path), stated, pattern) == PlateWell(*place)


@pytest.mark.parametrize(
    ("pattern", "cause"), [(None, "which well"), ("{plate}_x", "does not fit"), ("{id}", "must")]
)
def test_a_file_with_no_place_is_refused(pattern, cause):
    with pytest.raises(SpectideError, match=cause):
        locate(Path("P1/sample.0"), None, pattern)


def test_a_real_files_parameter_outranks_its_name(samples, read):
    path = samples / "files" / "opus" / "issue81_A1.1.0"
    layout = read("plate,well,patient\nopus,A1,named\nopus,D9,measured\n")
    assert list(with_plate_map(placed(spectide.read(path), path), layout).meta.patient) == [
        "measured"
    ]


def test_the_latest_spectrum_of_each_sample_gets_the_maps_columns(read):
    meta = {
        "plate": ["P1"] * 5,
        "well": ["A2", "A02", "A1", "B2", "C1"],
        "time": ["2024-05-03T10:00:00+00:00", "2024-05-03T11:00:00+02:00", None, None, None],
        "Label": ["folder"] * 5,
    }
    spectra = spectide.Spectra(np.arange(10).reshape(5, 2), [1, 2], meta)
    found = with_plate_map(spectra, read(LONG))
    assert found.values.tolist() == [[0, 1]]
    assert found.meta.filter(regex="(?i)label|patient").to_dict("list") == {
        "patient": ["007"],
        "label": ["cancer"],
    }
    assert [note[:14] for note in found.notes] == [
        "1 spectra are ",
        "2 wells of the",
        "1 spectra gave",
    ]
    spectra.meta["time"] = None
    with pytest.raises(SpectideError, match="A02 has two spectra"):
        with_plate_map(spectra, read(LONG))
    spectra.meta["plate"] = list("abcde")
    with pytest.raises(SpectideError, match="Name each folder after its plate"):
        with_plate_map(spectra, read(LONG))
    with pytest.raises(SpectideError, match="from 5 plates"):
        with_plate_map(spectra, read("well,patient\nA1,a\n"))
