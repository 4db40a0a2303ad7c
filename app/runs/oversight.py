"""What every run gets beside its results: calls on wells, a watchdog, alarms and a last word."""

from __future__ import annotations

import sys
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ...spectra.block import Remark
from ...spectra.plate_maps.plate_map import PlateMap
from ...stream.plates.book import add_event
from ...stream.plates.tables import PlateTables
from ..monitoring.alarms import Alarms, Watchdog
from ..monitoring.progress import describe

if TYPE_CHECKING:
    from ...models.model import Model
    from ...stream.plates.calls import Caller
    from .pipeline import Outcome

MOST_ERROR_ALARMS = 5  # a folder of bad files must not send a message for each


class Oversight:
    """`driven` says that a failed well may yet be measured again, while its plate is measuring."""

    def __init__(self, run_folder: Path, notify: Sequence[str], driven: bool = False) -> None:
        self._folder, self._driven = run_folder, driven
        self.alarms = Alarms(notify, run_folder.resolve().name)
        self.caller: Caller | None = None
        self._watchdog: Watchdog | None = None
        self._withheld: set[str] = set()
        self._lock = threading.Lock()
        self._errors = 0
        self._has_map = self._all_in = False

    def call_wells(self, plate_map: PlateMap | None, model: Model | None) -> Caller:
        from ...stream.plates.calls import Caller

        self.caller = Caller(self._folder, plate_map, model, self._on_update)
        self._has_map = plate_map is not None
        self._all_in = self._has_map and not self._driven and self.caller.all_in
        return self.caller

    def watch(self, minutes: float, advice: str, excused: Callable[[], bool]) -> None:
        def bark() -> None:
            self.alert("no progress", f"Nothing has been measured for {minutes:g} min. {advice}")

        self._watchdog = Watchdog(minutes, bark, lambda: self._all_in or excused())

    def feed(self, *_: object) -> None:
        if self._watchdog:
            self._watchdog.feed()
        if self.caller:
            self.caller.nudge()

    def remark(self, remark: Remark) -> None:
        self._errors += remark.level == "error" and not remark.halts
        if remark.halts or (remark.level == "error" and self._errors <= MOST_ERROR_ALARMS):
            self.alarms.send("a fault", remark.message)

    def look_at_controls(self) -> None:
        with self._lock:
            for plate in PlateTables(self._folder).plates:
                name, may_recover = plate["plate"], self._driven and plate["state"] == "measuring"
                if not plate["withheld"]:
                    self._withheld.discard(name)
                elif name not in self._withheld and not may_recover:
                    self._withheld.add(name)
                    message = f"The calls of plate {name} are withheld: {plate['withheld']}."
                    self.alert("calls withheld", message)

    def closing(self, *_: object) -> None:
        if self._watchdog:
            self._watchdog.close()
        if self.caller:
            self.caller.close()
            self.look_at_controls()

    def done(self, outcome: Outcome, notify: bool = True) -> None:
        calls = summary(PlateTables(self._folder))
        if calls:
            print(calls, flush=True)
        subject = "stopped before the end" if outcome.ending.cut_short else "finished"
        kind = "warning" if self.exit_status(outcome) else "success"
        if notify:
            self.alarms.send(subject, f"{describe(outcome.counts)}. {calls}".strip(), kind)

    def exit_status(self, outcome: Outcome) -> int:
        return int(bool(outcome.exit_status or self._withheld))

    def __enter__(self) -> Oversight:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, Exception):
            self.alarms.send("ended by an error", str(error))
        self.alarms.close()

    def _on_update(self, controls: bool) -> None:
        if controls:
            self.look_at_controls()
        if self.caller and self._has_map and not self._driven:
            was, self._all_in = self._all_in, self.caller.all_in
            if self._all_in and not was:
                self.alarms.send("all wells are in", summary(PlateTables(self._folder)), "success")

    def alert(self, subject: str, message: str, aside: str = "") -> None:
        """`aside` is for the terminal alone."""
        with suppress(OSError):  # the output may go to a file on a full disk
            print(message + aside, file=sys.stderr, flush=True)
        self.alarms.send(subject, message)
        add_event(self._folder, message, "error")


def summary(tables: PlateTables) -> str:
    """Counts alone, as it may leave the computer."""
    if not tables.patients:
        return ""
    counts = Counter(patient["status"] for patient in tables.patients)
    each = ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))
    return f"{len(tables.patients)} patient{'s' * (len(tables.patients) > 1)}: {each}."
