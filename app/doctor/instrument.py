"""A rig's files and devices. A device is asked for its status and nothing else."""

from collections.abc import Iterator
from contextlib import closing, redirect_stdout
from io import StringIO

from ...acquisition.drivers.protocols import Device
from ...acquisition.mapping.plan import MapPlan
from ...acquisition.mapping.rig import MapRig
from ...acquisition.plates.devices import Devices
from ...acquisition.plates.plan import SECONDS_PER_SCAN, USUAL_SCANS
from ...acquisition.plates.rig import PlateRig
from ...spectra.errors import SpectideError
from ..runs import map_run, plate_run
from ..runs.instrument_lock import Instruments
from .findings import Finding

REMEDIES = {
    "reader": "Start OPUS, log in, let any scan end, and see that its status light is green.",
    "tray": "The tray is reached through OPUS, so see to the reader.",
    "loader": "If it is only not homed, clear its way: a run homes it. Otherwise check its power, "
    "cable and address.",
    "barcode": "Check its power, cable and port, and that its motor is switched on.",
    "stage": "Check its power, cable and port, its emergency stop and its limit switches.",
}


def check_rig(rig: PlateRig | MapRig) -> Iterator[Finding]:
    drivers = MapPlan.of(rig) if isinstance(rig, MapRig) else Devices.of(rig)
    yield _check_files(rig)
    try:
        # A query in the midst of another run's commands could be taken for one of its replies.
        with Instruments(rig).held(), closing(drivers):
            for role, remedy in REMEDIES.items():
                device: Device | None = getattr(drivers, role, None)
                if device is not None:
                    ready, detail = device.status()
                    yield Finding(role.capitalize(), detail, "" if ready else remedy)
    except SpectideError as error:
        yield Finding("Devices", f"not asked. {error}", "Run doctor again when that run has ended.")


def spectra_per_second(rig: PlateRig | MapRig) -> float:
    stated = rig.grid.seconds_per_point if isinstance(rig, MapRig) else rig.plates.seconds_per_well
    return 1 / (stated or SECONDS_PER_SCAN * float(rig.reader.get("scans") or USUAL_SCANS))


def _check_files(rig: PlateRig | MapRig) -> Finding:
    try:
        with redirect_stdout(StringIO()):  # the plan
            if isinstance(rig, MapRig):
                map_run.dry_run(rig, None)
            else:
                plate_run.dry_run(rig, None)
    except SpectideError as error:
        return Finding("Rig", str(error), "Mend that, and see the plan with `run --dry-run`.")
    return Finding("Rig", f"{rig.path.name} and the files that it names suit each other")
