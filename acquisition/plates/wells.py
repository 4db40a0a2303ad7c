"""What a well's result says of where it is from."""

from collections.abc import Iterable

from ...spectra.block import Labels, Missing
from ...spectra.plate_maps.plate_map import Entry
from ...spectra.wells import source_of


def missing_wells(entries: Iterable[Entry]) -> Missing:
    """Those that have a result keep it."""
    wanted = [entry for entry in entries if entry.role != "blank"]
    return Missing(
        tuple((source_of(e.plate, e.well), labels_of(e)) for e in wanted), "not measured"
    )


def labels_of(entry: Entry) -> Labels:
    return {
        "plate": entry.plate,
        "well": entry.well,
        "role": entry.role,
        "patient": entry.patient,
        "preparation": entry.preparation,
        "replicate": entry.replicate,
    }


def stale(age_minutes: float, limit_minutes: float, what: str = "background") -> str:
    """The flag for a background that is too old, or ""."""
    if age_minutes <= limit_minutes:
        return ""
    age = f"{age_minutes:.0f} min" if age_minutes < 2880 else f"{age_minutes / 1440:.0f} days"
    return f"stale {what} ({age} old)"
