"""Plates in `watch` and `classify`: files get their wells, and patients their calls."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...acquisition.plates.naming import WellNamer
from ...acquisition.plates.wells import missing_wells
from ...spectra.block import Block, Finding
from ...spectra.errors import SpectideError
from ...spectra.plate_maps.files import plate_pattern
from ...spectra.plate_maps.plate_map import PlateMap, read_plate_map
from ...stream.journal.reader import JournalReader
from ...stream.plates.tables import PlateTables
from .oversight import Oversight
from .pipeline import Hooks, Outcome

if TYPE_CHECKING:
    from ...models.model import Model
    from .pipeline import Opened

MAP_KEY, PATTERN_KEY, UNNAMED_KEY = "plate map", "plate pattern", "unnamed plate"


def follow(
    run: Callable[[Hooks], Outcome],
    run_folder: Path,
    model: Path | None,
    plate_map: Path | None = None,
    pattern: str | None = None,
    notify: Sequence[str] = (),
    silence_minutes: float = 0,
    stale_minutes: float = 60,
) -> int:
    """Gives `run` the hooks for plates and alarms, and returns the exit status."""
    with Oversight(run_folder, notify) as oversight:
        plates = _Plates(run_folder, oversight, plate_map, pattern, stale_minutes)
        if plates.map and model:
            from ...models.model import load_model

            check_map(load_model(model, threads=1), plates.map)

        def opened(opened: Opened) -> None:
            plates.open(opened)
            if silence_minutes:
                oversight.watch(silence_minutes, "Look at the instrument.", lambda: False)

        hooks = Hooks(
            opened=opened,
            identify=plates.namer.identify,
            committed=plates.committed,
            known=oversight.feed,
            switching=lambda other: check_map(other, plates.map) if plates.map else None,
            at_end=plates.missing,
            remark=oversight.remark,
            closing=oversight.closing,
            done=oversight.done,
        )
        return oversight.exit_status(run(hooks))


def check_map(model: Model, plate_map: PlateMap) -> None:
    from ...models.patients.calls import check_plate_map

    for warning in [*plate_map.notes, *check_plate_map(model, plate_map)]:
        print(warning, file=sys.stderr)


class _Plates:
    """A run that is resumed keeps the map and the pattern that it was given."""

    def __init__(
        self,
        folder: Path,
        oversight: Oversight,
        map_file: Path | None,
        pattern: str | None,
        stale_minutes: float,
    ) -> None:
        self._oversight, self._folder = oversight, folder
        self._model: Model | None = None
        kept = _kept(folder)
        self._given = {
            MAP_KEY: str(map_file.resolve()) if map_file else kept[MAP_KEY],
            PATTERN_KEY: pattern or kept[PATTERN_KEY],
        }
        map_name, pattern = self._given.values()
        if pattern:
            plate_pattern(pattern)
        self.map = read_plate_map(map_name) if map_name else None
        self.namer = WellNamer(self.map, pattern, stale_minutes)
        self.namer.unnamed_plate = kept[UNNAMED_KEY] if pattern == kept[PATTERN_KEY] else None

    def open(self, opened: Opened) -> None:
        self._journal, self._model = opened.journal, opened.model
        for key, value in self._given.items():
            if value:
                opened.journal.remember(key, value)
        wells = PlateTables(self._folder).wells
        self.namer.holders = {w["source"]: (w["sample"], w["file"]) for w in wells if w["file"]}
        if self.map or wells:
            self._oversight.call_wells(self.map, self._model)

    def committed(self, answers: Sequence[tuple[Block, object]]) -> None:
        if self._oversight.caller is None and any("role" in block.meta for block, _ in answers):
            self._oversight.call_wells(None, self._model)
        if (plate := self.namer.unnamed_plate) and plate != self._journal.recall(UNNAMED_KEY):
            self._journal.remember(UNNAMED_KEY, plate)
        self._oversight.feed()

    def missing(self) -> Iterator[Finding]:
        if self.map:
            yield missing_wells(self.map.entries)


def _kept(folder: Path) -> dict[str, Any]:
    keys = (MAP_KEY, PATTERN_KEY, UNNAMED_KEY)
    with suppress(SpectideError), JournalReader(folder) as reader:
        return {key: reader.recall(key) for key in keys}
    return dict.fromkeys(keys)
