"""Each well's own background, from a run that measured the plates before they were spotted.

No public OPUS command loads an earlier background. Both runs measure against the same blank well
instead, so that the difference of their absorbances is the sample's against its own clean well.
"""

from pathlib import Path

import numpy as np

from ...spectra.arrays import Float64
from ...spectra.errors import SpectideError
from ...spectra.files import write_whole
from ...spectra.kinds import absorbance_from
from ...spectra.reading import read
from ..action_log import Scan, logged
from .plan import Plan

CORRECTED = "corrected"


class CleanPlates:
    def __init__(self, folder: Path, plan: Plan) -> None:
        state, scans = logged(folder)
        remedy = f'Before spotting, run: spectide run "{plan.rig.path}" --clean -o "{folder}"'
        if state is None or not state.clean:
            raise SpectideError(f"clean_run: {folder} is not a run of clean plates. {remedy}")
        plan.check_blanks(state, f"clean_run: {folder}")
        self.scans = {(scan.plate, scan.well): scan for scan in scans if scan.path}
        for entry in (entry for plate in plan.order for entry in plan.wells(plate)):
            scan = self.scans.get((entry.plate, entry.well))
            if scan is None or not Path(scan.path or "").is_file():
                lost = f" ({scan.path} is gone)" if scan else ""
                raise SpectideError(
                    f"clean_run: {folder} has no background of {entry.plate} {entry.well}{lost}. "
                    + remedy
                )

    def corrected(self, scan: Scan, run_folder: Path) -> Path:
        """A table in the run's folder. It keeps its date unless its content changes."""
        axis, sample = _absorbance(scan)
        clean = np.interp(axis, *_absorbance(self.scans[scan.plate, scan.well]), np.nan, np.nan)
        rows = zip(axis.tolist(), (sample - clean).tolist(), strict=True)
        content = "wavenumber,absorbance\n" + "".join(f"{x:.10g},{y:.8g}\n" for x, y in rows)
        path = run_folder.resolve() / CORRECTED / f"{scan.name}.csv"
        if not path.is_file() or path.read_bytes() != content.encode():
            write_whole(path, content.encode())
        return path


def _absorbance(scan: Scan) -> tuple[Float64, Float64]:
    spectra = read(scan.path or "")
    if spectra.kind not in ("absorbance", "transmittance"):
        raise SpectideError(
            f"{scan.path} holds {spectra.kind}. Set the experiment's result to absorbance."
        )
    values = spectra.values[:1]
    if spectra.kind == "transmittance":
        values = absorbance_from(values, spectra.percent)
    return spectra.axis, values[0].astype(np.float64)
