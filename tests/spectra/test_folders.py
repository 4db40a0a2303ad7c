import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from spectide import SpectideError, Spectra, read
from spectide.spectra.joining import join
from spectide.spectra.reading import Role, file_role
from tests.spectra import writers

AXIS = np.linspace(1800, 1000, 201)
FILES = ["normal/p1/a.0", "normal/p2/b.0", "tumour/p1/a.0"]


def band(axis):
    return np.exp(-(((axis[None] - 1400) / 80) ** 2))


@pytest.fixture
def folder(tmp_path):
    for name, shift in zip(FILES, (0, 0, 0.7), strict=True):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_bytes(writers.opus(AXIS + shift, band(AXIS + shift)))
    for name in "Thumbs.db", "._a.0", "notes.txt", "~$labels.xlsx":
        (tmp_path / name).write_text("measured on 2 days")
    return tmp_path


def test_subfolders_label_and_axes_are_matched(folder):
    s = read(folder)
    assert s.meta["file"].tolist() == FILES
    assert s.meta["label"].tolist() == ["normal", "normal", "tumour"]
    assert s.meta["subfolder"].tolist() == ["p1", "p2", "p1"]
    assert_allclose(s.values, band(AXIS[::-1]).repeat(3, 0), atol=1e-5)
    assert s.notes == ("tumour/p1/a.0: Resampled to 201 points from 1000 to 1800 cm-1.",)


def test_a_sheet_labels_by_any_end_of_the_path(folder):
    sheet = "Study\n\nFile Name;Label;Patient\nC:\\data\\Tumour\\p1\\a.0;NA;007\n;;\nB;é;8\n"
    (folder / "labels.csv").write_text(sheet, "utf-8-sig")
    s = read(folder)
    assert s.meta["Label"].fillna("").tolist() == ["", "é", "NA"]
    assert s.meta["Patient"][2] == "007"
    assert "label" not in s.meta
    assert "normal/p1/a.0" in s.notes[-1]


@pytest.mark.parametrize(
    ("rows", "reason"),
    [("a.0,x", "could be"), ("c.0,x", "not among"), ("b.0,x\nb,y", "lines 2 and 3")],
)
def test_a_sheet_that_does_not_fit(folder, rows, reason):
    (folder / "sheet.txt").write_text("file,label\n" + rows)
    with pytest.raises(SpectideError, match=reason):
        read(folder, labels=folder / "sheet.txt")


def test_a_background_is_noted_but_a_damaged_file_is_refused(folder):
    blocks = writers.opus_data(writers.REFERENCE_CHANNEL, AXIS, band(AXIS))
    (folder / "background.0").write_bytes(writers.opus_blocks(blocks))
    assert "background.0" in read(folder).notes[-1]
    (folder / "cut.0").write_bytes(writers.opus(AXIS, band(AXIS))[:700])
    with pytest.raises(SpectideError, match=r"cut\.0"):
        read(folder)


def test_nmr_experiments_go_by_their_folders(tmp_path):
    for name in "rat/10", "mouse/11":
        writers.nmr(tmp_path / name, band(AXIS))
    assert read(tmp_path).meta["label"].tolist() == ["mouse", "rat"]
    (tmp_path / "labels.csv").write_text("file,label\n10,a\n11,b\n")
    assert read(tmp_path).meta["label"].tolist() == ["b", "a"]


def test_join_converts_transmittance_cuts_and_merges_columns():
    first = Spectra(band(AXIS), AXIS, {"label": ["a"]})
    percent = 100 * 10 ** -band(AXIS[20:])
    second = Spectra(percent, AXIS[20:], {"Label": ["b"]}, "transmittance", percent=True)
    s = join([first, second], ["one", "two"])
    assert_allclose(s.values, band(s.axis).repeat(2, 0), atol=1e-6)
    assert s.meta.to_dict("list") == {"label": ["a", "b"], "file": ["one", "two"]}
    assert "Cut to 1000 to 1720" in s.notes[0]


@pytest.mark.parametrize(
    "other",
    [
        Spectra(band(AXIS), AXIS, kind="intensity"),
        Spectra(band(AXIS), AXIS, unit="nm"),
        Spectra(band(AXIS), AXIS + 700),
    ],
)
def test_join_refuses_unlike_data(other):
    with pytest.raises(SpectideError, match="two"):
        join([Spectra(band(AXIS), AXIS), other], ["one", "two"])


def test_roles(tmp_path):
    writers.envi(tmp_path / "cube.dat", AXIS, np.full((2, 2, 201), 0.1))
    real = writers.nmr(tmp_path / "10", band(AXIS))
    (tmp_path / "export.txt").write_text("900 1\n910 2\n920 3\n930 4\n")
    (tmp_path / "log.txt").write_text("2024-01-02 10:20:30 started well 1, 2 and 3\n" * 9)
    roles = {
        Role.SPECTRA: ["cube.dat", real, "export.txt", "not yet written.0", "a.SPA"],
        Role.COMPANION: ["cube.hdr", real.with_name("procs"), "m_0000_0000.dmd"],
        Role.IGNORED: ["Thumbs.db", "a.png", "log.txt", "~$a.xlsx", ".~lock.a.csv#", "a.0.tmp"],
    }
    for role, names in roles.items():
        assert {name: file_role(tmp_path / name) for name in names} == dict.fromkeys(names, role)


def test_importing_the_reader_loads_no_format_library():
    check = "import sys, spectide.spectra.reading; print({'pandas', 'brukeropus'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"
