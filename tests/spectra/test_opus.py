import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from spectide import SpectideError
from spectide.spectra.formats.refusals import NoSpectraError
from tests.spectra import writers
from tests.spectra.writers import ABSORBANCE, opus_blocks, opus_data, opus_parameters

AXIS, (FIRST, SECOND, THIRD) = writers.spectra(3)


def test_a_block_longer_than_its_declared_points(read_as):
    s = read_as(opus_blocks(opus_data(ABSORBANCE, AXIS, FIRST, padding=8)))
    assert_array_equal(s.values[0], FIRST[::-1])
    assert_allclose(s.axis, AXIS[::-1])


def test_reports_and_unknown_blocks_ahead_of_the_spectrum(read_as):
    others = [(ABSORBANCE | 5 << 19, b"text" * 90), (0x7C0F, bytes(400)), (5 << 19, b"log\0")]
    s = read_as(opus_blocks(others + opus_data(ABSORBANCE, AXIS, FIRST)))
    assert_array_equal(s.values[0], FIRST[::-1])


def test_of_two_absorbance_blocks_the_later_is_read_and_noted(read_as):
    s = read_as(
        opus_blocks(opus_data(ABSORBANCE, AXIS, FIRST) + opus_data(ABSORBANCE, AXIS, THIRD))
    )
    assert_array_equal(s.values[0], THIRD[::-1])
    assert "latest Absorbance" in s.notes[0]


def test_single_channels_give_absorbance_though_the_reference_is_longer(read_as):
    sample = opus_data(writers.SAMPLE_CHANNEL, AXIS[2:-3], (SECOND * 10**-FIRST)[2:-3])
    s = read_as(opus_blocks(sample + opus_data(writers.REFERENCE_CHANNEL, AXIS, SECOND)))
    assert s.kind == "absorbance"
    assert_allclose(s.values[0], FIRST[2:-3][::-1], atol=1e-6)


def test_an_interferogram_alone_is_refused_by_name(read_as):
    with pytest.raises(NoSpectraError, match="Sample Interferogram"):
        read_as(opus_blocks(opus_data(writers.INTERFEROGRAM, AXIS, FIRST)))


def test_a_series_gives_every_spectrum_as_brukeropus_does(read_as, tmp_path):
    from brukeropus import read_opus

    axis, values = writers.spectra(6)
    s = read_as(opus_blocks(opus_data(ABSORBANCE | writers.SERIES, axis, values, npx=3, npy=2)))
    assert_array_equal(s.values[:, ::-1], values)
    assert_array_equal(read_opus(tmp_path / "sample.0").a.y, values)
    assert s.grid == (2, 3)


@pytest.mark.parametrize(("name", "shown"), [(b"", None), (b"a\x91b", "a\u2018b")])
def test_odd_names_and_time_zones(read_as, name, shown):
    data = opus_data(ABSORBANCE, AXIS, FIRST, dat="02/03/2021", tim="10:20:30.5 (GMT-5)\t")
    s = read_as(opus_blocks([*data, (0xA0, opus_parameters(snm=name))]))
    assert s.meta["time"][0] == "2021-03-02T10:20:30.500-05:00"
    assert list(s.meta.get("sample", [None])) == [shown]


def test_micrometres_are_converted(read_as):
    s = read_as(opus_blocks(opus_data(ABSORBANCE, np.linspace(2.5, 10, 50), FIRST, dxu="MI")))
    assert_allclose(s.axis[[0, -1]], [1000, 4000])
    assert s.values[0, -1] == FIRST[0]


def test_a_stated_kind_cannot_be_overridden(read_as):
    with pytest.raises(SpectideError, match="holds transmittance"):
        read_as(opus_blocks(opus_data(writers.TRANSMITTANCE, AXIS, FIRST)), kind="absorbance")


@pytest.mark.parametrize("name", ["BF_lo_01_soil_cal.1", "issue81_A1.1.0"])
def test_a_half_written_real_file_is_never_another_spectrum(read_as, samples, name):
    content = (samples / "files/opus" / name).read_bytes()
    whole = read_as(content).values
    for end in range(1, len(content), 397):
        with pytest.raises(SpectideError):
            read_as(content[:end])
        try:  # a copy over the network gets its full size first
            padded = read_as(content[:end].ljust(len(content), b"\0"))
        except SpectideError:
            continue
        assert_array_equal(padded.values, whole)
