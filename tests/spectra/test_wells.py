import pytest

from spectide import SpectideError
from spectide.spectra.wells import parse_well, plate_layout, well_name, well_position


def test_spellings():
    assert [parse_well(text) for text in ("A1", "a02", " A10 ", "p24")] == [
        "A01",
        "A02",
        "A10",
        "P24",
    ]


@pytest.mark.parametrize("text", ["", "A0", "A25", "Q1", "1A", "A1x"])
def test_what_is_no_well(text):
    with pytest.raises(SpectideError, match="not a well"):
        parse_well(text)


@pytest.mark.parametrize(("size", "last"), [(24, "D06"), (96, "H12"), (384, "P24")])
def test_layouts(size, last):
    layout = plate_layout(size)
    assert (len(set(layout.wells)), layout.wells[-1]) == (size, last)
    assert all(well_name(*well_position(well)) == well for well in layout.wells)
    assert ("H12" in layout) == (size >= 96)
