"""A database that SQLite itself finds full."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event

import pytest

from spectide import SpectideError
from spectide.spectra.room import Room, patiently
from spectide.stream.journal.format import refusing
from tests.live_runs import wait_for


@pytest.fixture
def full():
    with closing(sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)) as db:
        db.executescript("CREATE TABLE t (a); PRAGMA max_page_count = 2")
        yield db


def writing(folder, database, statement="INSERT INTO t VALUES (zeroblob(50000))"):
    def write():
        with refusing(folder, "write to"):
            database.execute(statement)

    patiently(folder, write)


@pytest.mark.parametrize("stopped", [False, True])
def test_a_write_waits_for_room_or_for_a_stop(tmp_path, full, stopped):
    stop, told = Event(), []
    room = Room(tmp_path, stop, told.append)
    with room.awaited(), ThreadPoolExecutor() as thread:
        written = thread.submit(writing, tmp_path, full)
        wait_for(lambda: told)
        assert room.is_lacking
        if stopped:
            stop.set()
            assert "resumes the run" in str(written.exception())
        else:
            full.execute("PRAGMA max_page_count = 100")
            written.result()
    assert not room.is_lacking
    assert [remark.level for remark in told] == ["error", "info"][: 2 - stopped]
    assert full.execute("SELECT count(*) FROM t").fetchone() == (1 - stopped,)


def test_other_errors_and_writes_outside_a_run_fail_at_once(tmp_path, full):
    with pytest.raises(SpectideError, match="full"):
        writing(tmp_path, full)
    with Room(tmp_path, Event(), print).awaited(), pytest.raises(SpectideError, match="no such"):
        writing(tmp_path, full, "DELETE FROM absent")
