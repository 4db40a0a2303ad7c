"""Variants of the formats for which there is no real sample, and damaged files."""

import sys
import tracemalloc
import warnings
from contextlib import suppress
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from spectide import SpectideError, read
from tests.spectra import writers

WRITERS = {
    "opus": (writers.opus, 1),
    "opus series": (writers.opus, 4),
    "spa": (writers.omnic, 1),
    "spg": (writers.omnic, 3),
    "spc": (writers.spc, 3),
    "spc integers": (partial(writers.spc, exponent=2), 1),
    "spc 16 bits": (partial(writers.spc, exponent=2, flags=1), 2),
    "spc big-endian": (partial(writers.spc, order=">", flags=128), 2),
    "spc own axes": (partial(writers.spc, flags=192), 2),
    "old spc": (writers.old_spc, 1),
    "wdf": (writers.wdf, 6),
    "sp": (writers.perkinelmer, 1),
    "fsm": (writers.perkinelmer, 4),
    "jcamp": (writers.jcamp, 1),
}
AXIS, VALUES = writers.spectra(6)
CUBE = VALUES.reshape(2, 3, -1)


def written(name):
    write, count = WRITERS[name]
    return write(AXIS, VALUES[:count]), VALUES[:count, ::-1]


@pytest.mark.parametrize("name", WRITERS)
def test_content_and_not_the_name_picks_the_reader(read_as, name):
    content, values = written(name)
    s = read_as(content, "sample.0")
    assert_allclose(s.values, values, atol=1e-4 if "16" in name else 1e-6)
    assert_allclose(s.axis, AXIS[::-1])
    assert (s.kind, s.unit) == ("intensity" if name == "wdf" else "absorbance", "cm-1")


@pytest.mark.parametrize("name", WRITERS)
def test_a_truncated_file_is_refused(read_as, name):
    content, _ = written(name)
    for end in [*range(0, len(content), 37), len(content) - 1]:
        with pytest.raises(SpectideError, match=r"sample\.0"):
            read_as(content[:end])


@pytest.mark.parametrize("name", [*WRITERS, "table"])
def test_corruption_never_crashes_or_takes_much_memory(read_as, name):
    content = writers.table(AXIS[:6], VALUES[:, :6]) if name == "table" else written(name)[0]
    read_as(content)
    random = np.random.default_rng(1)
    used = np.flatnonzero(np.frombuffer(content, np.uint8))
    tracemalloc.start()
    try:
        for _ in range(100):
            at = int(random.choice(used))
            patch = [b"\xff\xff\xff\x7f", b"\xff\xff", bytes(4), random.bytes(2)][
                random.integers(4)
            ]
            with suppress(SpectideError):
                s = read_as(content[:at] + patch + content[at + len(patch) :])
                assert s.values.shape == (len(s.meta), len(s.axis))
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


@pytest.mark.filterwarnings("ignore:Due to ._pack_.")  # in spc-io, from Python 3.14
def test_other_readers_agree_with_our_writers(tmp_path):
    import spc_io
    from spectrochempy_omnic import OMNICReader

    (tmp_path / "a.spg").write_bytes(written("spg")[0])
    assert_array_equal(OMNICReader(tmp_path / "a.spg").data, VALUES[:3])
    for name in "spc", "spc integers", "spc 16 bits":
        content, values = written(name)
        (tmp_path / "a.spc").write_bytes(content)
        with (tmp_path / "a.spc").open("rb") as file:
            theirs = [sub.yarray[::-1] for sub in spc_io.SPC.from_bytes_io(file)]
        assert_allclose(theirs, values, atol=1e-4)


def test_old_spc_with_several_spectra(read_as):
    assert_allclose(read_as(writers.old_spc(AXIS, VALUES)).values, VALUES[:, ::-1], atol=1e-6)


def test_an_interrupted_wdf_map(read_as):
    s = read_as(writers.wdf(AXIS, VALUES[:5], planned=9))
    assert (len(s), s.grid, s.pixel_um) == (5, (2, 3), 2.5)
    assert "5 of 9" in s.notes[0]


@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
@pytest.mark.parametrize("interleave", ["bsq", "bil", "bip"])
def test_envi_as_spectral_writes_it(tmp_path, interleave, dtype):
    from spectral.io import envi

    stated = {"wavelength": list(1e4 / AXIS), "wavelength units": "Micrometers"}
    with warnings.catch_warnings(action="ignore"):
        envi.save_image(
            str(tmp_path / "a.hdr"), CUBE, interleave=interleave, metadata=stated,
            byteorder=int(dtype[0] == ">"),
        )  # fmt: skip
    for path in tmp_path / "a.hdr", tmp_path / "a.img", tmp_path:
        s = read(path)
        assert_array_equal(s.values, VALUES[:, ::-1])
        assert_allclose(s.axis, AXIS[::-1])
        assert s.grid == (2, 3)


def test_envi_is_read_when_used_and_checked_again(tmp_path):
    path = writers.envi(tmp_path / "a.dat", AXIS, CUBE)
    s = read(path)
    path.write_bytes(path.read_bytes()[:-4])
    for attempt in lambda: s.values, lambda: read(path):
        with pytest.raises(SpectideError, match=r"1196 bytes.*1200"):
            attempt()


def test_envi_pixels_to_ignore_are_not_finite(tmp_path):
    cube = CUBE.copy()
    cube[1, 0] = -9999
    s = read(writers.envi(tmp_path / "a.dat", AXIS, cube, more="data ignore value = -9999"))
    assert np.isnan(s.values).all(axis=1).tolist() == [False] * 3 + [True, False, False]


def test_truncated_nmr(tmp_path):
    real = writers.nmr(tmp_path, VALUES[0])
    assert_allclose(read(tmp_path).values[0], VALUES[0, ::-1], atol=1e-6)
    for path in real, real.with_name("procs"):
        content = path.read_bytes()
        for end in range(0, len(content), 7):
            path.write_bytes(content[:end])
            with pytest.raises(SpectideError):
                read(real)
        path.write_bytes(content)


def jcamp(data, points=10):
    return (
        f"##TITLE=t\n##XUNITS=1/CM\n##YUNITS=ABSORBANCE\n##FIRSTX=1\n##LASTX=10\n"
        f"##NPOINTS={points}\n##XYDATA=(X++(Y..Y))\n{data}\n##END=\n"
    )


@pytest.mark.parametrize(
    "data",
    [
        "1 1 2 3 3 2 1 0 -1 -2 -3",
        "1+1+2+3+3+2+1+0-1-2-3",
        "1 1E0 2e+00 0.3E1 3 2 1 0 -1 -2 -30E-1",
        "1ABCCBA@abc",
        "1AJJ%jjjjjj",
        "1AJT%jX\n10c",
        "1AJT%\n4CjX $$ comment\n10c",
    ],
)
def test_jcamp_compressions(read_as, data):
    assert read_as(jcamp(data)).values[0].tolist() == [1, 2, 3, 3, 2, 1, 0, -1, -2, -3]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (jcamp("1AJT%\n4DjX"), "check value"),
        (jcamp("1ABC"), "3 points"),
        (jcamp("1As99999999999"), "more points"),
        (jcamp("1As99999999999", 10**12), "over 8388608"),
    ],
)
def test_jcamp_refusals(read_as, text, reason):
    with pytest.raises(SpectideError, match=reason):
        read_as(text)


def test_jcamp_linked_blocks_pairs_and_ntuples(read_as):
    linked = "##TITLE=all\n##DATA TYPE=LINK\n" + jcamp("1AS0") + jcamp("1BS0")
    assert read_as(linked + "##END=").values[:, 0].tolist() == [1, 2]
    pairs = "##TITLE=t\n##XUNITS=1/CM\n##XYPOINTS=(XY..XY)\n900, 1; 910, 2\n930, 3\n##END="
    assert read_as(pairs).axis.tolist() == [900, 910, 930]
    ntuples = (
        "##TITLE=t\n##DATA TYPE=NMR SPECTRUM\n##NTUPLES=NMR SPECTRUM\n##VAR_DIM=3,3,3,2\n"
        "##UNITS=HZ,ARBITRARY UNITS,ARBITRARY UNITS,\n##FIRST=20,1,7,1\n##LAST=0,3,9,2\n"
        "##FACTOR=10,2,1,1\n##PAGE=N=1\n##DATA TABLE=(X++(R..R)), XYDATA\n2ABC\n"
        "##PAGE=N=2\n##DATA TABLE=(X++(I..I)), XYDATA\n2GHI\n##END NTUPLES=NMR SPECTRUM\n##END="
    )
    assert read_as(ntuples).values.tolist() == [[6, 4, 2]]


def test_a_missing_extra_is_named(read_as, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(SpectideError, match=r'pip install "\.\[parquet\]"'):
        read_as(b"PAR1" + bytes(20))
