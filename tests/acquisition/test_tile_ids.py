"""Acquisitions of one name, told apart by the ids in a real mosaic's files."""

import pytest

from spectide import read
from spectide.spectra.block import Block, Remark
from tests.acquisition.test_watcher import Watch, dated, later, missing, only, sources

HEADER = "5_mosaic_agg1024.dmt"
TOP, BOTTOM = (f"5_Mosaic_agg1024_0000_000{y}.dmd" for y in (0, 1))


@pytest.fixture
def save(samples, tmp_path):
    """Saves one of the mosaic's files, as its own acquisition did or as a later one would."""

    def save(name, again=False):
        content = (samples / "files/agilent/mosaic_agg1024" / name).read_bytes()
        for encoding in ("ascii", "utf-16-le") * again:
            content = content.replace("-5A4BE6E".encode(encoding), "-5A4BF00".encode(encoding))
        (tmp_path / name).write_bytes(content)
        return later(tmp_path / name)

    return save


def levels(found):
    return [remark.level for remark in only(Remark, found)]


def test_a_copy_that_lost_its_dates_does_not_mix_two_acquisitions(tmp_path, save):
    for path in save(HEADER, again=True), save(TOP, again=True), save(BOTTOM):
        dated(path, 1000)
    watch = Watch(tmp_path)
    for found in watch.finish(), Watch(tmp_path, watch.past).finish():
        assert (sources(found), missing(found), levels(found)) == ([TOP], [BOTTOM], ["error"])
    assert len(read(tmp_path)) == 16
    assert "another acquisition" in read(tmp_path).notes[0]


def test_an_id_outweighs_misleading_dates(tmp_path, save):
    for name, seconds in (TOP, 10), (HEADER, 1000), (BOTTOM, 2000):
        dated(save(name), seconds)
    found = Watch(tmp_path).finish()
    assert (sources(found), levels(found)) == ([TOP, BOTTOM], [])


def test_a_tile_of_the_next_acquisition_waits_for_its_header(tmp_path, save):
    watch = Watch(tmp_path)
    for name in HEADER, TOP, BOTTOM:
        save(name)
    assert sources(watch.after(3)) == [TOP, BOTTOM]
    save(TOP, again=True)
    found = watch.after(3)
    assert (sources(found), levels(found)) == ([], ["warning"])
    save(HEADER, again=True)
    found = watch.after(3) + watch.finish()
    assert [block.place.picture for block in only(Block, found)] == ["5_Mosaic_agg1024 (2)"]
    assert (missing(found), levels(found)) == ([f"{BOTTOM} (2)"], [])


def test_tiles_that_agree_with_each_other_are_taken_with_a_warning(tmp_path, save):
    for path in save(HEADER, again=True), save(TOP), save(BOTTOM):
        dated(path, 1000)
    watch = Watch(tmp_path)
    found = watch.finish()
    assert (sources(found), missing(found), levels(found)) == ([TOP, BOTTOM], [], ["warning"])
