"""Scans that are logged before they begin, so that none is lost or repeated after a kill."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec.structs import replace

from .action_log import ActionLog, Scan
from .desk import Desk, question
from .drivers.errors import NothingMovedError
from .drivers.protocols import Reader

LONGEST_DELAY_S = 60  # of a scan, as by a full disk, before its background's age is judged anew


class Scans:
    """`on_file` hears of each new scan that has left a file."""

    def __init__(
        self,
        log: ActionLog,
        reader: Reader,
        reader_settings: Mapping[str, object],
        desk: Desk,
        on_file: Callable[[Scan], None],
    ) -> None:
        self._log, self._reader, self._desk, self._on_file = log, reader, desk, on_file
        self._may_ask_opus = reader_settings.get("ask_if_busy") is not False
        logged = log.scans()
        self.earlier = [scan for scan in logged if scan.path]
        self.next_number = len(logged) + 1
        self.unsettled = next((scan for scan in logged if scan.path is None), None)

    def measure(self, plate: str, well: str, name: str, sample: str, background: float) -> None:
        """Measures nothing if the log has held it up, as the background may be due by then."""
        scan = Scan(self.next_number, plate, well, name, time.time(), background)
        self.next_number += 1
        self._log.keep(scan)
        if time.time() - scan.time > LONGEST_DELAY_S:
            self._settle(scan, None)
            return
        self.unsettled = scan
        try:
            path = self._reader.measure(name, sample)
        except NothingMovedError:
            self._settle(scan, None)
            raise
        self._settle(scan, path)

    def settle_interrupted(self) -> None:
        """Call it before anything moves, as the scan may still be going."""
        scan = self.unsettled
        assert scan
        if not self._may_ask_opus:
            trouble = "OPUS may still be scanning, and ask_if_busy is off."
            self._desk.ask(question(f"scan{scan.number}", trouble, {"idle": "its scan has ended"}))
        self._settle(scan, self._reader.find(scan.name))

    def _settle(self, scan: Scan, path: Path | None) -> None:
        scan = replace(scan, path=str(path.absolute()) if path else "")
        self._log.keep(scan)
        self.unsettled = None
        if path:
            self._on_file(scan)
