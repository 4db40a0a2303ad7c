"""A run in a thread of the test, fed by hand."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from threading import Event
from types import SimpleNamespace

import spectide
from spectide.acquisition.watching.finder import Finder
from spectide.acquisition.watching.watcher import survey
from spectide.spectra.block import Past
from spectide.stream.control import Control
from spectide.stream.coordinator import Coordinator, Observer
from spectide.stream.journal.writer import Journal
from tests.live_runs import AXIS, wait_for


def found_in(folder):
    return list(survey([folder], Finder(folder, Past())))


def labels_for(model, picture):
    return list(model.predict(spectide.Spectra(picture.reshape(-1, len(AXIS)), AXIS)).label)


@contextmanager
def live(folder, model, pool, patience=None, **callbacks):
    """Leaving it ends the source, and waits for the run."""
    queue, stop, done = SimpleQueue(), Event(), Event()
    run = SimpleNamespace(notice=None, commits=[], remarks=[], ending=None)

    def source():
        while not (done.is_set() or stop.is_set()) or not queue.empty():
            try:
                yield queue.get(timeout=0.01)
            except Empty:
                yield None

    def until(condition):
        return wait_for(
            lambda: (future.done() and future.result()) or (run.notice and condition()), 60
        )

    run.feed = lambda findings: [queue.put(finding) for finding in findings]
    run.until = until
    run.heard = lambda text: sum(text in remark.message for remark in run.remarks)
    observer = Observer(
        **{
            "figures": lambda notice: setattr(run, "notice", notice),
            "remark": run.remarks.append,
            "committed": run.commits.extend,
            **callbacks,
        }
    )
    with (
        pool,
        Journal(folder) as journal,
        Control(folder) as control,
        ThreadPoolExecutor() as thread,
    ):
        if model:
            journal.use_model(model)
        coordinator = Coordinator(journal, model, pool, observer, patience)
        future = thread.submit(coordinator.run, source(), stop, control)
        try:
            yield run
            done.set()
            run.ending = future.result(60)
        finally:
            stop.set()
