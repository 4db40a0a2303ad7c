"""Measuring the plate in the tray, one background or well at a time."""

import re
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ...spectra.block import Block, Remark, Stamp, file_block
from ...spectra.errors import SpectideError
from ...spectra.plate_map import Entry
from ...spectra.well_sources import source_of
from ..drivers.errors import NothingMovedError
from ..drivers.protocols import Reader
from .clean import CleanPlates
from .desk import Desk
from .devices import TrackedTray
from .log import ActionLog, RigState, Scan
from .plan import Plan
from .wells import labels_of, stale

VERDICT_PATIENCE_S = 300  # after which a plate leaves without its last wells' quality known
LONGEST_DELAY_S = 60  # of a scan, as by a full disk, before its background's age is judged anew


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
        scans = log.scans()
        self._count = len(scans)
        self._unsettled = next((scan for scan in scans if scan.path is None), None)
        self._done: dict[tuple[str, str], list[Scan]] = defaultdict(list)
        for scan in scans:
            if scan.path:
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
        if self._unsettled:
            self._desk.confirm_scan_ended(self._plan.rig.reader, self._unsettled.number)
            self._settle(self._unsettled, self._reader.find(self._unsettled.name))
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
        for _ in range(VERDICT_PATIENCE_S):
            self._hand_in_changed(plate)
            self._desk.wait_until(lambda: not self._awaited, 1)
            if not self._awaited:
                break
        self._awaited.clear()
        for entry in self._wells[plate]:
            tries = len(self._done[plate, entry.well])
            if source_of(plate, entry.well) in self._failed and tries <= self._settings.remeasure:
                return entry
        return None

    def _hand_in_changed(self, plate: str) -> None:
        """OPUS may save a file again, after a correction of its own."""
        for entry in self._wells[plate]:
            scan = self._done[plate, entry.well][-1]
            with suppress(OSError):
                if Stamp.of(scan.path or "") != self._stamps.get(scan.number):
                    self._hand_in(scan)

    def _measure(self, entry: Entry, background: float) -> None:
        self._tray.move_to(entry.well)
        self._count += 1
        plate = re.sub(r"[^A-Za-z0-9-]", "-", entry.plate)[:40] or "plate"
        name = f"{plate}_{self._state.token}-{self._count:05}_{entry.well}"
        scan = Scan(self._count, entry.plate, entry.well, name, time.time(), background)
        self._log.keep(scan)
        if time.time() - scan.time > LONGEST_DELAY_S:
            self._settle(scan, None)
            return
        self._unsettled = scan
        try:
            path = self._reader.measure(name, entry.patient)
        except NothingMovedError:
            self._settle(scan, None)
            raise
        self._settle(scan, path)

    def _settle(self, scan: Scan, path: Path | None) -> None:
        scan = replace(scan, path=str(path.absolute()) if path else "")
        self._log.keep(scan)
        self._unsettled = None
        if path:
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
