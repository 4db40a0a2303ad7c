"""Giving a run another model, whether the run is live or finished."""

import time
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

from ..models.model import Model, load_model
from ..models.patients.calls import check_plate_map
from ..spectra.errors import SpectideError
from .control import ApplyModel, Control, NotLiveError, send
from .coordinator import Coordinator, Observer
from .journal.format import RunInUseError, model_file
from .journal.reader import JournalReader
from .journal.writer import Journal
from .notices import Publisher
from .plates.calls import Caller
from .plates.tables import PlateTables
from .raw import read_source
from .workers.pool import WorkerPool

TRIED_ON = 8  # of the latest sources
HANDOVER = 5.0  # seconds in which a run that is opening or closing gets done with it


@dataclass(frozen=True)
class Applied:
    live: bool  # if so, the run has taken the model and reclassifies by itself
    kept: list[str] = field(default_factory=list)  # sources that have changed or gone


def apply_model(run_folder: Path, model: Model | str, workers: int | None = None) -> Applied:
    """`model` may be the digest of one that the run has used, whose results are then reused.

    Where no run is live, this one reclassifies, tells viewers of its progress and takes commands.
    """
    with JournalReader(run_folder) as reader:
        if isinstance(model, str):
            if model not in reader.models():
                raise SpectideError(f"{run_folder} has no model {model!r}. Choose one of its own.")
            model = load_model(model_file(run_folder, model), threads=1)
        else:
            _check_fit(reader, model)
    deadline = time.monotonic() + HANDOVER
    while True:
        try:
            send(run_folder, ApplyModel(model.content))
        except NotLiveError:
            try:
                journal = Journal(run_folder)
            except RunInUseError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.05)
                continue
            with journal:
                return _reclassify(journal, model, workers)
        return Applied(live=True)


def _check_fit(reader: JournalReader, model: Model) -> None:
    """A model that suits none of the latest sources would turn the whole run into failures."""
    read = [entry for entry in reader.entries() if entry.outcome in ("classified", "recorded")]
    refusal = None
    for entry in sorted(read, key=lambda entry: -entry.id)[:TRIED_ON]:
        try:
            spectra = read_source(reader, entry, pixels=[0])
        except SpectideError:
            continue
        try:
            model.bind(spectra.axis, spectra.kind, spectra.unit, spectra.percent)
        except SpectideError as error:
            refusal = refusal or f"The model does not suit {entry.source}: {error}"
        else:
            return
    if refusal:
        raise SpectideError(refusal)


def _reclassify(journal: Journal, model: Model, workers: int | None) -> Applied:
    folder, plates = journal.folder, PlateTables(journal.folder)
    plate_map = plates.plate_map()

    def check_map(model: Model) -> None:
        for warning in check_plate_map(model, plate_map) if plate_map else ():
            journal.event(warning, "warning")

    with ExitStack() as stack:
        control = stack.enter_context(Control(folder))
        publisher = stack.enter_context(Publisher(folder))
        check_map(model)
        journal.use_model(model, switch=True)
        journal.event(f"Model {model.digest[:12]} was applied.")
        if plates.wells:
            stack.enter_context(closing(Caller(folder, plate_map, model)))
        if not journal.outdated():
            return Applied(live=False)
        observer = Observer(figures=publisher.publish, switching=check_map)
        coordinator = Coordinator(
            journal, model, stack.enter_context(WorkerPool(workers)), observer
        )
        return Applied(live=False, kept=coordinator.run([], Event(), control).kept)
