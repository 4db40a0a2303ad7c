"""Plates as grids of wells, and controls charted from plate to plate."""

from statistics import fmean, stdev
from typing import Any

from ...spectra.status import Status
from ...spectra.wells import plate_layout, well_position
from ...stream.maps import STATUS_COLOURS, muted
from ...stream.plates.tables import PlateTables, Row
from .pages import embedded, new_plot

NO_CALL, UNMEASURED = "#c9d1da", "#ffffff"
PASSED, FAILED = "#0072b2", "#d55e00"
FEWEST_FOR_LIMITS = 5


def plate_grids(tables: PlateTables, colours: dict[str, str]) -> list[dict[str, Any]]:
    grids = {
        plate["plate"]: {**plate, "layout": plate_layout(plate["format"]), "wells": []}
        for plate in tables.plates
    }
    for well in tables.wells:
        row, col = well_position(well["well"])
        words = [well[key] for key in ("well", "patient", "label", "status", "reason", "flag")]
        words[1] = words[1] or (well["role"] if well["role"] == "blank" else "")
        drawn = {"row": row, "col": col, "fill": _fill(well, colours), "role": well["role"]}
        grids[well["plate"]]["wells"].append(drawn | {"title": " · ".join(filter(None, words))})
    return list(grids.values())


def control_charts(tables: PlateTables) -> list[dict[str, Any]]:
    """Plates are numbered, as a figure's font lacks many scripts."""
    numbers = {plate["plate"]: number for number, plate in enumerate(tables.plates, 1)}
    series: dict[tuple[str, str], list[Row]] = {}
    for control in tables.controls:
        if control["passed"] is not None:
            series.setdefault((control["control"], control["expected"]), []).append(control)
    return [
        {"name": name, "expected": expected, "image": _chart(controls, numbers)}
        for (name, expected), controls in series.items()
    ]


def _chart(controls: list[Row], numbers: dict[str, int]) -> str:
    figure, axes = new_plot(4.2, 2.1)
    passed = [c for c in controls if c["passed"] and c["value"] is not None]
    failed = [c for c in controls if not c["passed"]]
    values = [control["value"] for control in passed]
    if len(values) >= FEWEST_FOR_LIMITS:
        mean, spread = fmean(values), stdev(values)
        axes.axhspan(mean - 2 * spread, mean + 2 * spread, color=PASSED, alpha=0.12, lw=0)
    axes.plot([numbers[c["plate"]] for c in passed], values, "o", color=PASSED)
    places = [numbers[c["plate"]] for c in failed]
    axes.plot(places, [c["value"] or 0 for c in failed], "X", color=FAILED, markersize=9)
    axes.set(xlabel="Plate", xlim=(0.5, len(numbers) + 0.5), ylim=(-0.07, 1.07))
    axes.set_ylabel("Probability" if controls[0]["expected"] else "Share of good wells")
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    return embedded(figure)


def _fill(well: Row, colours: dict[str, str]) -> str:
    if well["status"] in ("", "waiting"):
        return UNMEASURED
    status = Status[well["status"].upper()]
    if status > Status.UNCERTAIN:
        return STATUS_COLOURS[status]
    colour = colours.get(well["label"])
    if colour is None:
        return NO_CALL
    return colour if status is Status.OK else muted(colour)
