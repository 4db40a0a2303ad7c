"""Runs the checks, and shows each finding as it comes."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ..describing import show
from .computer import check_disk, check_install
from .findings import Finding


def examine(rig: Path | None, output: Path, model: Path | None, rate: float | None) -> int:
    """The exit status. A rig file that cannot be read is refused."""
    faults = _show(check_install())
    can_compute = not any(fault.subject in ("Libraries", "Workers") for fault in faults)
    faults += _show(check_disk(output))
    if can_compute:
        faults += _show(_check_work(rig, model, rate))
    elif rig or model:
        print("The rig and the model are checked once the installation is mended.")
    print(f"Findings that need attention: {len(faults)}." if faults else "Nothing needs attention.")
    return int(bool(faults))


def _check_work(rig_file: Path | None, model: Path | None, rate: float | None) -> Iterator[Finding]:
    from ...acquisition.rig import load_rig  # these need a sound installation
    from .instrument import check_rig, spectra_per_second
    from .pace import check_pace

    if rig_file:
        rig = load_rig(rig_file)
        yield from check_rig(rig)
        model, rate = model or rig.model, spectra_per_second(rig) if rate is None else rate
    if model:
        yield check_pace(model, rate)


def _show(findings: Iterable[Finding]) -> list[Finding]:
    faults = []
    for found in findings:
        show([("FAULT" if found.remedy else "ok", f"{found.subject}: {found.text}")])
        if found.remedy:
            show([("", f"Remedy: {found.remedy}")])
            faults.append(found)
    return faults
