"""Measuring the plate in the tray, one background or well at a time."""

import re
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from ...spectra.block import Block, Remark, Stamp, file_block
from ...spectra.errors import SpectideError
from ...spectra.plate_maps.plate_map import Entry
from ...spectra.wells import source_of
from ..action_log import ActionLog, RigState, Scan
from ..desk import Desk
from ..drivers.protocols import Reader
from ..scans import Scans
from .clean import CleanPlates
from .devices import TrackedTray
from .plan import Plan
from .wells import labels_of, stale


class Measurer:
    def __init__(
        self,
        plan: Plan,
        reader: Reader,
        tray: TrackedTray,
        log: ActionLog,
        state: RigState,
        desk: Desk,
        clean: CleanPlates | None,
        run_folder: Path,
    ) -> None:
        self._plan, self._settings, self._reader, self._tray = plan, plan.rig.plates, reader, tray
        self._log, self._state, self._desk = log, state, desk
        self._clean, self._run_folder = clean, run_folder
        self._wells = {plate: plan.wells(plate) for plate in plan.order}
        self._scans = Scans(log, reader, plan.rig.reader, desk, self._take)
        self._done: dict[tuple[str, str], list[Scan]] = defaultdict(list)
        for scan in self._scans.earlier:
            self._done[scan.plate, scan.well].append(scan)
        self._background: tuple[str, float] | None = None  # its plate and time
        self._awaited: dict[str, str] = {}  # the revision of each well that has no verdict yet
        self._stamps: dict[int, Stamp] = {}  # of each scan's file when it was handed in
        self._failed: set[str] = set()

    def hear(self, block: Block, failed: bool) -> None:
        """A well's verdict, from any thread."""
        if self._awaited.get(block.source) == block.revision:
            (self._failed.add if failed else self._failed.discard)(block.source)
            self._awaited.pop(block.source, None)

    def hand_in_earlier(self) -> None:
        """The journal passes over those that it has, unless the file or the map has changed."""
        for scans in list(self._done.values()):
            if Path(scans[-1].path or "").is_file():
                self._hand_in(scans[-1])

    def unmeasured(self, plate: str) -> list[Entry]:
        return [entry for entry in self._wells[plate] if (plate, entry.well) not in self._done]

    def forget_background(self) -> None:
        """Once someone else may have used OPUS."""
        self._background = None

    def step(self, plate: str) -> bool:
        """False once the plate needs nothing more."""
        if self._scans.unsettled:
            self._scans.settle_interrupted()
            return True
        entry = self._next(plate)
        if entry is None:
            return False
        background = self._background
        if background and background[0] == plate and not self._is_due(background[1]):
            self._measure(entry, background[1])
            return True
        self._background = None
        self._tray.move_to(self._plan.blank(plate))
        self._log.record("background", self._state)
        self._reader.measure_background()
        self._background = plate, time.time()
        self._measure(entry, self._background[1])
        return True

    def _is_due(self, background: float) -> bool:
        return not 0 <= time.time() - background < 60 * self._settings.background_minutes

    def _next(self, plate: str) -> Entry | None:
        if unmeasured := self.unmeasured(plate):
            return unmeasured[0]
        if self._state.clean:
            return None
        self._await_verdicts(plate)
        for entry in self._wells[plate]:
            tries = len(self._done[plate, entry.well])
            if source_of(plate, entry.well) in self._failed and tries <= self._settings.remeasure:
                return entry
        return None

    def _await_verdicts(self, plate: str) -> None:
        self._desk.await_results(self._awaited, lambda: self._hand_in_changed(plate))
        if unheard := sorted(self._awaited.copy()):
            self._awaited.clear()
            text = (
                f"No result has come for {len(unheard)} of the wells, such as {unheard[0]}. The "
                "run goes on, so if they fail they are not measured again."
            )
            self._desk.findings.put(Remark(text, "warning"))

    def _hand_in_changed(self, plate: str) -> None:
        """OPUS may save a file again, after a correction of its own."""
        for entry in self._wells[plate]:
            scan = self._done[plate, entry.well][-1]
            with suppress(OSError):
                if Stamp.of(scan.path or "") != self._stamps.get(scan.number):
                    self._hand_in(scan)

    def _measure(self, entry: Entry, background: float) -> None:
        self._tray.move_to(entry.well)
        plate = re.sub(r"[^A-Za-z0-9-]", "-", entry.plate)[:40] or "plate"
        name = f"{plate}_{self._state.token}-{self._scans.next_number:05}_{entry.well}"
        self._scans.measure(entry.plate, entry.well, name, entry.patient, background)

    def _take(self, scan: Scan) -> None:
        self._done[scan.plate, scan.well].append(scan)
        self._hand_in(scan)

    def _hand_in(self, scan: Scan) -> None:
        entry = self._plan.map.find(scan.plate, scan.well)
        if self._state.clean or entry is None or entry.role == "blank":
            return
        path, source = Path(scan.path or ""), source_of(scan.plate, scan.well)
        flags = [stale((scan.time - scan.background) / 60, self._settings.stale_minutes)]
        labels = labels_of(entry) | {"file": path.name}
        labels["measurement"] = len(self._done[scan.plate, scan.well])
        try:
            self._stamps[scan.number] = Stamp.of(str(path))
            if self._clean:
                age = (scan.time - self._clean.scans[scan.plate, scan.well].time) / 60
                flags.append(stale(age, 1440 * self._settings.clean_days, "clean plate"))
                path = self._clean.corrected(scan, self._run_folder)
            block = file_block(path, source, "absorbance" if self._clean else None)
        except (SpectideError, OSError) as error:
            self._desk.findings.put(Remark(f"Well {source} has no result. {error}", "error"))
            return
        labels["flag"] = "; ".join(filter(None, flags))
        block = block.labelled(source, labels)
        self._awaited[source] = block.revision
        self._desk.findings.put(block)
