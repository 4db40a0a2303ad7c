"""Files that instruments wrote, against what other readers get from them."""

import json
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from spectide import SpectideError, read

REFUSED = {
    "opus/background.0": "Reference Interferogram, Reference Spectrum",
    "omnic/interfero.SPA": "interferogram",
    "spc/m_xyxy.spc": "mass spectra",
    "envi/toy.bil": "no axis",
    "envi/toy.hdr": "no axis",
}


def test_every_expected_entry_matches(samples):
    entries = json.loads((samples / "expected.json").read_text())
    assert len(entries) > 40
    for name, expected in entries.items():
        s = read(samples / "files" / name)
        found = {
            "spectra": len(s),
            "points": len(s.axis),
            "axis_min": s.axis[0],
            "axis_max": s.axis[-1],
            "sum": s.values.sum(dtype=float),
            "at_axis_min": s.values[0, 0],
            "at_axis_max": s.values[0, -1],
        }
        for key in found.keys() & expected.keys():
            assert found[key] == pytest.approx(expected[key], rel=1e-6), (name, key)
        assert list(s.meta.get("well", [None])) == [expected.get("well")], name
        assert "grid" not in expected or s.grid == tuple(expected["grid"]), name


def test_every_other_file_is_read_or_refused_with_its_reason(samples):
    for path in sorted(p for p in (samples / "files").rglob("*") if p.is_file()):
        reason = REFUSED.get(path.relative_to(samples / "files").as_posix())
        if reason:
            with pytest.raises(SpectideError, match=reason):
                read(path)
        else:
            assert np.isfinite(read(path).values).all(), path


@pytest.mark.parametrize(
    ("name", "kind", "unit", "percent"),
    [
        ("opus/test_spectra.0", "reflectance", "cm-1", None),
        ("opus/raman_test_opus.0", "intensity", "cm-1", None),
        ("perkinelmer/single_PE_spectrum.sp", "transmittance", "cm-1", True),
        ("perkinelmer/4x4_pixel_PE_image.fsm", "transmittance", "cm-1", True),
        ("perkinelmer/spectra.sp", "absorbance", "cm-1", None),
        ("omnic/sample1.spa", "absorbance", "cm-1", None),
        ("spc/spectra.spc", "intensity", "cm-1", None),
        ("wdf/renishaw_test_map.wdf", "intensity", "nm", None),
        ("bruker_nmr/metabom8", "intensity", "ppm", None),
        ("text/raman_hdpe.csv", "intensity", "cm-1", None),
        ("text/IFG_single.dpt", "intensity", "point", None),
    ],
)
def test_kind_and_unit(samples, name, kind, unit, percent):
    s = read(samples / "files" / name)
    assert (s.kind, s.unit, s.percent) == (kind, unit, percent)


def test_labelled_tables_and_each_of_their_rows_get_the_right_kind(samples):
    from spectide.spectra.units import Given, interpret

    tables = sorted((samples / "labelled").glob("*.csv"))
    assert len(tables) == 7
    for path in tables:
        s = read(path)
        assert s.kind == ("absorbance" if path.name.startswith("ftir") else "intensity")
        assert list(s.meta.columns[:3]) == ["id", "label", "group"]
        alone = {
            interpret(row, s.axis, Given(), kind=None, unit=None).kind for row in s.values[::5]
        }
        assert alone == {s.kind}, path


def test_a_table_with_x_and_y_is_a_map(samples):
    s = read(samples / "labelled" / "raman_chondro_map.csv")
    assert s.grid == (25, 35)
    assert s.meta["label"].isna().sum() == 6


def test_the_well_comes_from_the_file_and_not_its_name(samples):
    s = read(samples / "files/opus/issue81_A1.1.0")
    assert s.meta["well"][0] == "D09"
    assert "A01" in s.notes[0]


def test_opus_agrees_with_a_second_reader(samples):
    from brukeropusreader import read_file

    path = samples / "files/opus/brukeropus_file.0"
    ours = read(path).values[0]
    assert_array_equal(ours[::-1], np.float32(read_file(str(path))["AB"][: len(ours)]))


def test_compressed_jcamp_agrees_with_its_twin_in_transmittance(samples):
    absorbance = read(samples / "files/jcamp/BRUKER2.JCM").values[0]
    percent = read(samples / "files/jcamp/BRUKER1.JCM").values[0]
    assert len(absorbance) == 3735
    assert_allclose(100 * 10**-absorbance, percent.clip(0), atol=0.08)


def test_compressed_nmr_agrees_with_nmrglue(samples):
    import nmrglue

    path = samples / "files/jcamp/BRUKDIF.DX"
    with warnings.catch_warnings(action="ignore"):
        _, theirs = nmrglue.jcampdx.read(str(path))
    assert_allclose(read(path).values[0, ::-1], theirs, rtol=1e-6)


def test_nmr_in_ppm_puts_the_methyl_triplet_of_ethanol_at_its_shift(samples):
    s = read(samples / "files/jcamp/ethanol_nmr.jdx", unit="ppm")
    assert s.axis[s.values.argmax()] == pytest.approx(1.248, abs=0.002)  # its own peak table


def test_wdf_pixels_agree_with_renishawwire(samples):
    from renishawWiRE import WDFReader

    path = samples / "files/wdf/renishaw_test_map.wdf"
    theirs = WDFReader(path)
    theirs.close()
    s = read(path)
    assert_array_equal(
        s.values, theirs.spectra[s.meta["row"], s.meta["col"]][:, theirs.xdata.argsort()]
    )


def test_a_spotlight_pixel_agrees_with_its_export(samples):
    image = read(samples / "files/perkinelmer/4x4_pixel_PE_image.fsm")
    pixel = read(samples / "files/perkinelmer/single_PE_spectrum.sp")
    assert np.abs(image.values - pixel.values).max(axis=1).min() < 1e-4


def test_a_workbook(samples):
    import pandas as pd

    path = samples / "reference/emsc/emsc_testdata.xlsx"
    theirs = pd.read_excel(path, nrows=2, engine="openpyxl").select_dtypes("number")
    assert_allclose(np.sort(read(path).values[:2]), np.sort(theirs), rtol=1e-6)
