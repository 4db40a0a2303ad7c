"""Keeps the plate tables up with the journal, and calls each patient whose wells are all in."""

import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import msgspec
import numpy as np
import xxhash

from ...models.model import Model, load_model
from ...models.patients.calls import Call, call_from_wells, call_patient
from ...spectra.errors import SpectideError
from ...spectra.plate_maps.plate_map import PlateMap
from ...spectra.spectra import Spectra
from ...spectra.status import Status
from ...spectra.wells import source_of
from ..journal.format import model_file
from ..journal.reader import Entry, JournalReader
from ..journal.records import probabilities
from ..raw import read_source
from .book import PlateBook, StoredCall, Subject, Well

LOOK_EVERY_S = 0.25  # for what no commit announces, such as a withdrawn result


class Caller:
    """Works on a thread of its own, so that no well's verdict waits for a patient's.

    `on_update` is called after each update, and told whether a control was judged in it.
    """

    def __init__(
        self,
        folder: Path,
        plate_map: PlateMap | None,
        model: Model | None = None,
        on_update: Callable[[bool], None] = lambda controls: None,
    ) -> None:
        self._folder, self._on_update = folder, on_update
        self.book, self._reader = PlateBook(folder), JournalReader(folder)
        self._size = len(plate_map.layout) if plate_map else None
        self._planned: dict[str, Well] = {}
        self._subjects: dict[Subject, list[str]] = {}
        for e in plate_map.entries if plate_map else ():
            source = source_of(e.plate, e.well)
            well = Well(source, e.plate, e.well, e.role, e.patient, e.preparation, e.replicate)
            well.expected, well.status = e.expected, "" if e.role == "blank" else "waiting"
            self._planned[source] = well
            if e.role != "blank":
                self._subjects.setdefault(_subject(well), []).append(source)
        self.wells = dict(self._planned)
        self._entries: dict[str, Entry] = {}
        self._given, self._model = model, lru_cache(2)(self._load)
        self._inputs = self.book.inputs()
        self._change = 0
        self._due, self._closing = threading.Event(), False
        self.failure: Exception | None = None
        try:
            self._catch_up(everything=True)
        except BaseException:
            self._release()
            raise
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    @property
    def all_in(self) -> bool:
        return all(well.status not in ("waiting", "missing") for well in self.wells.values())

    def nudge(self) -> None:
        """Raises whatever ended the thread, so that a run does not go on without its calls."""
        if self.failure:
            raise self.failure
        self._due.set()

    def close(self) -> None:
        self._closing = True
        self._due.set()
        self._thread.join()
        try:
            self._catch_up()
        finally:
            self._release()

    def _release(self) -> None:
        self._reader.close()
        self.book.close()

    def _follow(self) -> None:
        try:
            while not self._closing:
                self._due.wait(LOOK_EVERY_S)
                self._due.clear()
                self._catch_up()
        except Exception as error:
            self.failure = error

    def _catch_up(self, everything: bool = False) -> None:
        changed = self._reader.changed_since(self._change)
        if not changed and not everything:
            return
        touched = {entry.source for entry in changed} & self.wells.keys()
        for entry in changed:
            if not entry.current and self._holds(entry):
                del self._entries[entry.source], self.wells[entry.source]
                if planned := self._planned.get(entry.source):
                    self.wells[entry.source] = planned
        for entry in changed:
            if entry.current and (well := self._well(entry)):
                self._entries[entry.source], self.wells[entry.source] = entry, well
                touched.add(entry.source)
        subjects = {_subject(self._planned[s]) for s in touched & self._planned.keys()}
        if everything:
            subjects = {*self._subjects, *self._inputs}
        calls = self._changed_calls(subjects)
        wells = [well for s, well in self.wells.items() if everything or s in touched]
        change = changed[-1].change if changed else self._change
        gone = None if everything else touched - self.wells.keys()
        self.book.write(change, wells, calls, self._size, gone)
        self._change = change
        self._inputs |= {subject: call.inputs if call else "" for subject, call in calls.items()}
        self._on_update(any(plate is not None for plate, _ in calls))

    def _holds(self, entry: Entry) -> bool:
        return entry.source in self._entries and self._entries[entry.source].id == entry.id

    def _well(self, entry: Entry) -> Well | None:
        """None for an entry that is no well, or that was made under another plate map."""
        block = self._reader.block(entry) if entry.place is None else None
        labels = block.meta if block else {}
        well = self._planned.get(entry.source)
        if well is None and "role" in labels:
            well = Well(entry.source, str(labels["plate"]), str(labels["well"]))
        if well is None or entry.outcome in ("recorded", "passed"):
            return None
        well = msgspec.structs.replace(well, entry=entry.id, time=entry.written)
        well.path = entry.path or ""
        well.flag, well.file, well.sample = (
            str(labels.get(key) or "") for key in ("flag", "file", "sample")
        )
        if entry.outcome != "classified":
            well.status, well.reason = entry.status.text, entry.reason
        elif entry.spectra != 1:
            well.status, well.reason = "failed", f"its file holds {entry.spectra} spectra"
        else:
            names = ["status", "class_index", "confidence", "reason"]
            status, index, confidence, reason = (
                array[0].item() for array in self._reader.arrays(entry, names).values()
            )
            model = self._reader.models()[entry.model]
            well.status, well.reason = Status(status).text, model.reasons[reason]
            if index >= 0:
                well.label, well.confidence = model.classes[index], confidence
        return well

    def _changed_calls(self, subjects: set[Subject]) -> dict[Subject, StoredCall | None]:
        """For those whose inputs have changed; None where a call no longer stands."""
        calls: dict[Subject, StoredCall | None] = {}
        for subject in sorted(subjects, key=str):
            wells = [self.wells[source] for source in self._subjects.get(subject, [])]
            entries = [self._entries[w.source] for w in wells if w.source in self._entries]
            models = {entry.model for entry in entries if entry.outcome == "classified"}
            inputs = ""
            if wells and len(entries) == len(wells) and len(models) <= 1:
                facts = [(w.source, w.entry, w.preparation) for w in wells]
                inputs = xxhash.xxh3_128_hexdigest(msgspec.json.encode(facts))
            if inputs != self._inputs.get(subject, ""):
                digest = min(models, default="")
                calls[subject] = self._call(wells, digest, inputs) if inputs else None
        return calls

    def _call(self, wells: list[Well], digest: str, inputs: str) -> StoredCall:
        model = self._model(digest) if digest else None
        if model and model.patients:
            try:
                spectra = [self._spectrum(well) for well in wells]
                call = call_patient(model, spectra, [well.preparation for well in wells])
            except SpectideError as error:  # with no `inputs`, it is tried again on resuming
                call, inputs = Call(cause="failed", reason=str(error)), "unread"
            probability = call.probability
        else:
            confidences = [well.confidence or 0.0 for well in wells]
            call = call_from_wells([w.label for w in wells], [w.status for w in wells], confidences)
            probability = self._mean_probability(wells, model)
        used = [wells[at].source for at in call.used]
        return StoredCall(
            call.label, call.confidence, probability, call.cause, call.reason, used, digest, inputs
        )

    def _spectrum(self, well: Well) -> Spectra | None:
        sound = well.status == Status.OK.text
        return read_source(self._reader, self._entries[well.source]) if sound else None

    def _mean_probability(self, wells: list[Well], model: Model | None) -> dict[str, float]:
        entries = [self._entries[well.source] for well in wells if well.label]
        if not (model and entries):
            return {}
        stored = [self._reader.arrays(entry, ["probability"])["probability"] for entry in entries]
        mean = probabilities(np.stack(stored)).mean(axis=0)
        return dict(zip(model.classes, mean.tolist(), strict=True))

    def _load(self, digest: str) -> Model:
        if self._given and self._given.digest == digest:
            return self._given
        return load_model(model_file(self._folder, digest), threads=1)


def _subject(well: Well) -> Subject:
    return (well.plate if well.role == "control" else None, well.patient)
