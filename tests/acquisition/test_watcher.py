"""The watcher on real files, with a clock that the test turns."""

import os
import shutil
import time
from itertools import islice

import numpy as np
import pytest

from spectide import SpectideError, read
from spectide.acquisition.simulator.agilent import Mosaic
from spectide.acquisition.simulator.phantom import Slide
from spectide.acquisition.watching import scanner
from spectide.acquisition.watching.finder import Finder
from spectide.acquisition.watching.scanner import Scanner
from spectide.acquisition.watching.watcher import follow_folder, survey
from spectide.spectra.block import (
    Block,
    Memo,
    Missing,
    Past,
    Picture,
    Remark,
    Stamp,
    Standing,
    Unusable,
)
from tests.agilent_files import tile_content, tile_path, write_header, write_mosaic, write_tile

PICTURE = np.random.default_rng(0).uniform(0.1, 1, (8, 8, 6))


class Watch:
    def __init__(self, folder, past=None):
        self.past = past or Past()
        self.scanner, self.finder = Scanner(folder, folder / "run"), Finder(folder, self.past)
        self.now = 0.0

    def after(self, seconds):
        found = []
        for change in self.scanner.poll(everything=True):
            found += self.finder.notice(change, self.now)
        self.now += seconds
        found += self.finder.review(self.now)
        self.past.memos.update({memo.key: memo.value for memo in only(Memo, found)})
        return found

    def finish(self):
        return self.after(0) + list(self.finder.finish())


def only(kind, findings):
    return [finding for finding in findings if isinstance(finding, kind)]


def sources(findings):
    return sorted(block.source for block in only(Block, findings))


def missing(findings):
    return [source for gaps in only(Missing, findings) for source, _ in gaps.places]


def later(path):
    """Dates a file after all before it, however coarse the file system's clock."""
    later.clock = max(getattr(later, "clock", 0), time.time_ns()) + 20_000_001
    os.utime(path, ns=(later.clock, later.clock))
    return path


def test_tiles_wait_for_a_header_that_comes_last(tmp_path):
    watch = Watch(tmp_path)
    write_tile(tmp_path / "day 1", PICTURE, 4, 1, 1, "Slide")
    write_tile(tmp_path / "day 1", PICTURE, 4, 0, 0, "Slide")
    (warning,) = watch.after(60)
    assert "slide.dmt" in warning.message
    write_header(tmp_path / "day 1", 6, "Slide")
    found = watch.after(3)
    assert [(block.place.row, block.place.col) for block in only(Block, found)] == [(0, 0), (4, 4)]
    assert only(Picture, found)[-1] == Picture("day 1/Slide", "day 1/Slide", 8, 8)
    gaps = ["day 1/Slide_0001_0000.dmd", "day 1/Slide_0000_0001.dmd"]
    assert missing(watch.finish()) == gaps


def test_tiles_whose_header_never_comes_are_an_error(tmp_path):
    write_tile(tmp_path, PICTURE, 4, 0, 0)
    assert [remark.level for remark in Watch(tmp_path).finish()] == ["error"]


@pytest.mark.parametrize("reserved", [False, True])
def test_no_part_of_a_tile_is_taken_for_a_whole_one(tmp_path, reserved):
    write_mosaic(tmp_path, PICTURE[:4, :4], 4)
    watch = Watch(tmp_path)
    watch.after(3)
    whole, path = tile_content(PICTURE[:4, 4:]), tile_path(tmp_path, 1, 0)
    for length in range(0, len(whole) - 64, 4):  # among them the sizes of sides 1, 2 and 3
        path.write_bytes(whole[:length].ljust(len(whole) * reserved, b"\0"))
        later(path)
        assert not watch.after(5)
    path.write_bytes(whole)
    assert sources(watch.after(0.1)) == [path.name]


def test_a_first_tile_that_states_its_side_is_never_taken_for_a_smaller_one(tmp_path):
    mosaic = Mosaic(tmp_path, "slide", np.arange(100.0, 106), 2, 2, 4)
    mosaic.write_header()
    path = mosaic.write_tile(0, 0, PICTURE[:4, :4].T)
    whole, watch = path.read_bytes(), Watch(tmp_path)
    os.truncate(path, 1020 + 4 * 6 * 4)
    assert not sources(watch.after(5))
    (given_up,) = only(Unusable, watch.after(10))
    assert "1116 bytes" in given_up.reason
    path.write_bytes(whole)
    assert sources(watch.after(0.1)) == [given_up.block.source]


def test_a_side_that_follows_only_from_a_size_is_doubted_and_then_corrected(tmp_path):
    write_header(tmp_path, 6)
    watch = Watch(tmp_path)
    quarter = tile_path(tmp_path, 0, 0)
    quarter.write_bytes(tile_content(PICTURE[:4, :4])[: 1020 + 4 * 6 * 4])
    assert not sources(watch.after(1))
    watch.after(5)
    write_tile(tmp_path, PICTURE, 4, 1, 0)
    (refused,) = only(Unusable, watch.finish())
    assert (refused.block.source, refused.block.place.rows) == (quarter.name, 4)


def test_a_tile_saved_again_is_a_new_revision_in_the_same_map(tmp_path):
    write_mosaic(tmp_path, PICTURE[:4, :4], 4)
    watch = Watch(tmp_path)
    (first,) = only(Block, watch.after(3))
    later(write_tile(tmp_path, PICTURE + 1, 4, 0, 0))
    (second,) = only(Block, watch.after(3))
    assert (second.source, second.place) == (first.source, first.place)
    assert second.revision != first.revision


@pytest.mark.parametrize("resumed", [False, True])
@pytest.mark.parametrize("has_id", [False, True])
def test_an_aborted_acquisition_and_the_next_of_its_name_are_two_maps(tmp_path, has_id, resumed):
    mosaic = Mosaic(tmp_path, "slide", np.arange(100.0, 106), 2, 2, 4)
    begin = mosaic.write_header if has_id else lambda: write_header(tmp_path, 6)
    watch = Watch(tmp_path)
    later(begin())
    for x, y in ((0, 0), (1, 0), (1, 1)):
        later(write_tile(tmp_path, PICTURE, 4, x, y))
    first = only(Block, watch.after(3))
    if resumed:
        watch = Watch(tmp_path, watch.past)
    later(begin())
    later(write_tile(tmp_path, PICTURE + 1, 4, 0, 0))
    found = watch.after(3) + watch.finish()
    (second,) = only(Block, found)
    assert {block.place.picture for block in first} == {"slide"}
    assert (second.place.picture, second.source) == ("slide (2)", "slide_0000_0000.dmd (2)")
    assert missing(found)[0] == "slide_0000_0001.dmd"
    assert len(missing(found)) == (4 if has_id else 1)
    assert sources(Watch(tmp_path, watch.past).finish()) == [second.source]


def test_the_new_header_is_seen_even_if_the_scanner_gets_to_its_tile_first(tmp_path):
    write_mosaic(tmp_path, PICTURE, 4)
    watch = Watch(tmp_path)
    watch.after(3)
    later(write_header(tmp_path, 6))
    tile = later(write_tile(tmp_path, PICTURE + 1, 4, 0, 0))
    found = [*watch.finder.notice(Stamp.of(str(tile)), 3), *watch.finder.review(6)]
    found += watch.finder.review(9)
    assert sources(found) == ["slide_0000_0000.dmd (2)"]


def test_tiles_written_ahead_of_their_header_move_to_the_new_map(tmp_path):
    mosaic = Mosaic(tmp_path, "slide", np.arange(100.0, 106), 2, 1, 4)
    watch = Watch(tmp_path)
    for x in (0, 1):
        later(write_tile(tmp_path, PICTURE, 4, x, 0))
    later(mosaic.write_header())
    first = only(Block, watch.after(3))[0]
    later(write_tile(tmp_path, PICTURE + 1, 4, 0, 0))
    watch.after(3)
    later(mosaic.write_header())
    found = watch.after(3)
    assert sources(found) == ["slide_0000_0000.dmd (2)"]
    (restored,) = only(Unusable, found)
    assert (restored.block.source, restored.block.revision) == (first.source, first.revision)


def test_a_header_saved_again_begins_no_new_map(tmp_path):
    write_mosaic(tmp_path, PICTURE, 4, skip=[(1, 1)])
    watch = Watch(tmp_path)
    watch.after(3)
    later(write_header(tmp_path, 6))
    later(write_tile(tmp_path, PICTURE, 4, 1, 1))
    assert sources(watch.after(3)) == ["slide_0001_0001.dmd"]


def test_real_sets_give_their_tiles_once_and_no_background(samples):
    folder = samples / "files/agilent"
    found = list(survey([folder], Finder(folder, Past())))
    suffixes = [source[-4:] for source in sources(found)]
    assert suffixes == [".dmd", ".dmd", ".dat", ".dmd", ".dmd"]
    (background,) = only(Unusable, found)
    assert "background" in background.block.source
    assert not background.is_fault
    assert not only(Remark, found)


def test_a_wildcard_over_a_set_gives_each_tile_once(samples):
    folder = samples / "files/agilent/mosaic_agg1024"
    assert len(sources(survey(sorted(folder.iterdir()), Finder(folder, Past())))) == 2


def test_the_run_folder_the_simulators_records_and_litter_are_not_data(tmp_path):
    (tmp_path / "run").mkdir()
    for name in ("model.onnx", "truth.csv", "measured.csv", "rig.toml", "run/a.csv", "._b.0"):
        (tmp_path / name).write_text("1,2\n3,4\n")
    assert not Watch(tmp_path).finish()
    (tmp_path / "truth.csv").unlink()
    assert sources(Watch(tmp_path).finish()) == ["measured.csv"]


def test_a_folder_that_vanishes_is_followed_again_when_it_is_back(tmp_path):
    folder = tmp_path / "share"
    write_mosaic(folder, PICTURE, 4, skip=[(1, 1)])
    watch = Watch(folder)
    watch.after(3)
    folder.rename(tmp_path / "away")
    assert [remark.level for remark in watch.after(3)] == ["warning"]
    write_tile(tmp_path / "away", PICTURE, 4, 1, 1)
    (tmp_path / "away").rename(folder)
    assert sources(watch.after(3)) == ["slide_0001_0001.dmd"]
    source = follow_folder(folder, watch.finder, lambda: not folder.exists())
    shutil.rmtree(folder)
    assert only(Remark, source)[-1].level == "error"


def test_a_poll_looks_at_few_of_many_files_and_at_all_in_turn(tmp_path, monkeypatch):
    for number in range(2000):
        (tmp_path / f"{number}.0").touch()
    folder = Scanner(tmp_path)
    assert len(list(folder.poll(everything=True))) == 2000
    looked_at, stamp_of = [], Stamp.of
    monkeypatch.setattr(scanner.Stamp, "of", lambda path: looked_at.append(path) or stamp_of(path))
    later(tmp_path / "1500.0")
    assert not list(folder.poll())
    assert len(looked_at) < 50
    changes = [change.path for _ in range(100) for change in folder.poll()]
    assert changes == [str(tmp_path / "1500.0")]


def dated(path, seconds):
    os.utime(path, (seconds + 0.5, seconds + 0.5))


def surveyed(folder, header, tiles):
    write_mosaic(folder, PICTURE, 4)
    dated(Mosaic(folder, "slide", np.arange(100.0, 106), 2, 2, 4).write_header(), header)
    for path, seconds in zip(sorted(folder.glob("*.dmd")), tiles, strict=True):
        dated(path, seconds)
    return list(survey([folder], Finder(folder, Past())))


def test_a_first_look_leaves_out_the_tiles_of_an_aborted_acquisition(tmp_path):
    found = surveyed(tmp_path, 1000, [1010, 1020, 30, 40])
    assert sources(found) == ["slide_0000_0000.dmd", "slide_0000_0001.dmd"]
    assert missing(found) == ["slide_0001_0000.dmd", "slide_0001_0001.dmd"]
    assert [remark.level for remark in only(Remark, found)] == ["error"]


@pytest.mark.parametrize(
    ("header", "tiles", "warnings"),
    [
        (0, [10, 20, 30, 4000], 0),
        (50, [10, 20, 30, 40], 0),
        (20.001, [10, 20, 30, 40], 0),  # a copy, in any order
        (21, [10, 20, 30, 40], 1),
        (1030, [1010, 1020, 30, 40], 1),  # where headers come last
    ],
)
def test_weaker_signs_of_two_acquisitions_are_a_warning(tmp_path, header, tiles, warnings):
    found = surveyed(tmp_path, header, tiles)
    assert len(sources(found)) == 4
    assert [remark.level for remark in only(Remark, found)] == ["warning"] * warnings


@pytest.mark.parametrize("side", [4, 8, 12, 15])
def test_the_start_of_a_first_tile_that_states_nothing_is_not_a_smaller_tile(tmp_path, side):
    tile = Slide(tiles_x=1, tiles_y=1, side=16).tile(0, 0).transpose(1, 2, 0)
    write_header(tmp_path, tile.shape[2])
    watch, path = Watch(tmp_path), tile_path(tmp_path, 0, 0)
    path.write_bytes(tile_content(tile)[: 1020 + 4 * tile.shape[2] * side**2])
    assert not sources(watch.after(5))
    assert "larger tile" in only(Unusable, watch.after(10))[0].reason
    with pytest.raises(SpectideError, match="larger tile"):
        read(path)
    path.write_bytes(tile_content(tile[:side, :side]))
    later(path)
    assert sources(watch.after(5)) == [path.name]


def test_a_folder_that_is_away_is_not_idle(tmp_path):
    folder = tmp_path / "share"
    source = follow_folder(folder, Finder(folder, Past()), lambda: False, idle_exit=0)
    assert only(Standing, islice(source, 8)) == [Standing(out_of_reach=True)]
    write_mosaic(folder, PICTURE, 4)
    assert len(sources(source)) == 4


@pytest.mark.parametrize("header_last", [False, True])
def test_a_name_is_numbered_on_after_its_mosaic_was_moved_out(tmp_path, header_last):
    mosaic, watch = Mosaic(tmp_path, "slide", np.arange(100.0, 106), 1, 1, 4), Watch(tmp_path)
    steps = [mosaic.write_header, lambda: mosaic.write_tile(0, 0, PICTURE[:4, :4].T)]
    for name in ("slide_0000_0000.dmd", "slide_0000_0000.dmd (2)"):
        paths = [later(step()) for step in steps[:: -1 if header_last else 1]]
        assert sources(watch.after(3)) == [name]
        for path in paths:
            path.unlink()
        watch.after(3)
        assert not watch.past.revisions
