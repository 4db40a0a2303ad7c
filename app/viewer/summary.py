"""What the page shows beside the map, kept up with the journal at the cost of what changed."""

from collections import deque
from typing import Any

from ...spectra.status import Status
from ...stream.journal.inferred import INFERRED, INFERRED_COLOUR, count_inferred, shaded
from ...stream.journal.reader import Entry, Event, JournalReader
from ...stream.maps import STATUS_COLOURS, Legend, muted
from .plates import Plates

MOST_PLACES = 500  # beyond this many changes, the page redraws all that it shows
LAST_EVENTS = 50


class Summary:
    def __init__(self, reader: JournalReader) -> None:
        self._reader = reader
        self.plates = Plates(reader)
        self._change = 0
        self._current: dict[str, Entry] = {}
        self._legend = Legend({})
        self._totals: dict[str | None, list[Any]] = {}
        self._last_event = 0
        self._alarms: deque[Event] = deque(maxlen=LAST_EVENTS)

    def since(self, change: int) -> dict[str, Any]:
        """The run as it is, and the places that changed after the page's last `change`."""
        self._catch_up()
        changed = self._reader.changed_since(change, MOST_PLACES)
        nothing = [*self._legend.counts([]), 0, 0]
        in_use = next(iter(self._legend.models.values()), None)

        def counts(picture: str | None) -> dict[str, Any]:
            classes, statuses, waiting, inferred = self._totals.get(picture, nothing)
            return {
                "classes": classes.tolist(),
                "statuses": statuses.tolist(),
                "recorded": waiting,
                "inferred": inferred,
            }

        return {
            "name": self._reader.folder.resolve().name,
            "change": self._change,
            "changed": None if len(changed) == MOST_PLACES else [e.place for e in changed],
            "model": in_use and in_use.digest,
            "classes_in_use": len(in_use.classes) if in_use else 0,
            "models": {d: model.classes for d, model in self._legend.models.items()},
            "classes": [
                {"name": name, "colour": colour, "muted": muted(colour), "shaded": shaded(colour)}
                for name, colour in self._legend.colours.items()
            ],
            "statuses": [{"name": each.text, "colour": STATUS_COLOURS[each]} for each in Status],
            "inferred": {"name": INFERRED, "colour": INFERRED_COLOUR},
            "pictures": [{"picture": p, **counts(p.key)} for p in self._reader.pictures()],
            "table": counts(None),
            "events": self._events(),
            "alarms": list(self._alarms),
            **self.plates.standing(),
        }

    def _events(self) -> list[Event]:
        """The latest. Warnings and errors are kept apart, so that no flood of others hides one."""
        events = self._reader.events(LAST_EVENTS)
        if events:
            news = self._reader.events() if events[0].id > self._last_event + 1 else events
            self._alarms.extend(e for e in news if e.id > self._last_event and e.level != "info")
            self._last_event = news[-1].id
        return events

    def _catch_up(self) -> None:
        changed = self._reader.changed_since(self._change)
        legend = Legend(self._reader.models())
        if list(legend.models) != list(self._legend.models):
            self._legend, self._totals = legend, {}
            for entry in self._current.values():
                self._count(entry, 1)
        for entry in changed:
            self._change = entry.change
            if entry.current:
                if replaced := self._current.get(entry.source):
                    self._count(replaced, -1)
                self._current[entry.source] = entry
                self._count(entry, 1)

    def _count(self, entry: Entry, sign: int) -> None:
        picture = entry.place.picture if entry.place else None
        size = entry.place.rows * entry.place.cols if entry.place else 1
        counts: list[Any] = [*self._legend.counts([entry]), size * (entry.outcome == "recorded")]
        counts.append(count_inferred([entry]))
        totals = self._totals.get(picture, [0, 0, 0, 0])
        self._totals[picture] = [t + sign * c for t, c in zip(totals, counts, strict=True)]
