"""What a run will do, from a rig and a plate map that have been checked against each other."""

from collections import Counter
from dataclasses import dataclass
from math import ceil

from ...spectra.errors import SpectideError
from ...spectra.plate_maps.plate_map import Entry, PlateMap, read_plate_map
from ..action_log import RigState
from .devices import Devices
from .rig import PlateRig

SECONDS_PER_SCAN, USUAL_SCANS, USUAL_SETTLING = 0.44, 32, 2  # a VERTEX 70 takes 14.1 s over 32
SECONDS_PER_EXCHANGE = 60  # a guess: both moves of a plate, with its barcode


@dataclass(frozen=True)
class Plan:
    rig: PlateRig
    map: PlateMap
    order: list[str]  # the top of the stack first

    @classmethod
    def of(cls, rig: PlateRig, devices: Devices) -> "Plan":
        plate_map = read_plate_map(rig.map, rig.tray.get("wells"))
        plan = cls(rig, plate_map, _order(rig, plate_map))
        for plate in plan.order:
            plan.blank(plate)
        _check_stations(rig, len(plan.order), devices)
        return plan

    def wells(self, plate: str) -> list[Entry]:
        """Controls come first, so that a call is seldom made and then withheld."""
        entries = self.map.on(plate)
        return [entry for role in ("control", "sample") for entry in entries if entry.role == role]

    def blank(self, plate: str) -> str:
        """The well in which OPUS's background is measured."""
        for entry in self.map.on(plate):
            if entry.role == "blank":
                return entry.well
        raise SpectideError(
            f"{self.rig.map}: plate {plate or 1} has no blank well to measure the background in. "
            "Leave a well clean, and write `blank` for it in the map."
        )

    def check_resumes(self, state: RigState, clean: bool) -> None:
        if state.clean != clean:
            remedy = "Add --clean to resume it" if state.clean else "Leave out --clean to resume it"
            kind = "clean" if state.clean else "spotted"
            raise SpectideError(f"The run is of {kind} plates. {remedy}, or give another -o.")
        if state.order != self.order:
            raise SpectideError(
                f"The run began with the plates {', '.join(state.order)}, but {self.rig.path} now "
                f"has {', '.join(self.order)}. Put that back, or give another folder to -o."
            )
        self.check_blanks(state, "The run")

    def check_blanks(self, state: RigState, run: str) -> None:
        """A clean well cancels its substrate only against the blank that it was measured with."""
        for plate in self.order:
            if (blank := state.blanks.get(plate)) not in (None, self.blank(plate)):
                raise SpectideError(
                    f"{run} has the background of plate {plate or 1} in {blank}, but the first "
                    f"blank in {self.rig.map} is {self.blank(plate)}. Make {blank} the first."
                )

    def describe(self) -> list[str]:
        settings, count = self.rig.plates, len(self.order)
        lines = [
            f"Stack exactly {count} plate{'s' * (count > 1)} on {settings.input}, and leave "
            f"{settings.tray} and {settings.output} empty."
        ]
        for plate in self.order:
            roles = Counter(entry.role for entry in self.wells(plate))
            lines.append(
                f"  {plate or 'The plate'}: {roles['sample']} sample and {roles['control']} "
                f"control wells; background in {self.blank(plate)} every "
                f"{settings.background_minutes:g} min"
            )
        patients = {e.patient for p in self.order for e in self.wells(p) if e.role == "sample"}
        hours, minutes = divmod(ceil(self.seconds() / 60), 60)
        lines.append(
            f"{len(patients)} patients. About {hours} h {minutes} min, at an assumed "
            f"{self._seconds_per_well():.3g} s a well (seconds_per_well)."
        )
        return lines

    def seconds(self) -> float:
        each, interval = self._seconds_per_well(), 60 * self.rig.plates.background_minutes
        counts = [len(self.wells(plate)) for plate in self.order]
        backgrounds = sum(min(count, ceil(count * each / interval)) for count in counts)
        return (sum(counts) + backgrounds) * each + len(counts) * SECONDS_PER_EXCHANGE

    def _seconds_per_well(self) -> float:
        if self.rig.plates.seconds_per_well is not None:
            return self.rig.plates.seconds_per_well
        scans = self.rig.reader.get("scans", USUAL_SCANS)
        return float(SECONDS_PER_SCAN * scans + self.rig.tray.get("settle", USUAL_SETTLING))


def _order(rig: PlateRig, plate_map: PlateMap) -> list[str]:
    if rig.plates.order is None:
        return plate_map.plates
    order = []
    for name in rig.plates.order:
        plate = plate_map.plate_named(name)
        if plate is None or plate in order:
            raise SpectideError(
                f"{rig.path}: order has {name!r}, which is there twice or not in {rig.map}. The "
                f"map's plates are: {', '.join(plate_map.plates) or 'one without a name'}."
            )
        order.append(plate)
    if not order:
        raise SpectideError(f"{rig.path}: order is empty. List the barcodes, or leave it out.")
    return order


def _check_stations(rig: PlateRig, plates: int, devices: Devices) -> None:
    settings = rig.plates
    if devices.barcode is None and not (devices.senses_plate and settings.order):
        raise SpectideError(
            f"{rig.path} has no [barcode], so a plate could pass for another. Add one; or, with a "
            "loader that senses its plate, list the stack in [plates] order."
        )
    stations = rig.loader.get("stations")
    if not isinstance(stations, dict):
        return
    needed = {settings.input: plates, settings.output: plates, settings.tray: 1}
    if devices.barcode:
        needed[settings.scanner] = 1
    for name, levels in needed.items():
        if name not in stations:
            raise SpectideError(
                f"{rig.path}: the loader has no station {name}. Add it, or name one of "
                f"{', '.join(stations)} in [plates]."
            )
        if (room := stations[name].get("levels", 1)) < levels:
            raise SpectideError(
                f"{rig.path}: station {name} has room for {room} of the {levels} plates. List "
                "fewer in [plates] order."
            )
