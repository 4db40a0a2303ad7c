"""Bruker's processed one-dimensional NMR spectra: EXPERIMENT/pdata/N/1r, described by procs."""

from pathlib import Path

import numpy as np

from ..spectra import Spectra
from ..units import Given, interpret
from .jcamp import records
from .refusals import NoSpectraError, damaged


def read(path: Path, given: Given) -> Spectra:
    real = _processed(path.parent)
    if not (described := real.with_name("procs")).is_file():
        raise damaged("the file procs, which holds its axis, is not beside it")
    procs = dict(records(described))
    if "END" not in procs:
        raise damaged("procs stops before ##END=")
    points = int(procs["$SI"])
    is_float = int(procs.get("$DTYPP", 0)) == 2
    dtype = np.dtype("<>"[int(procs["$BYTORDP"])] + ("f8" if is_float else "i4"))
    if (size := real.stat().st_size) != points * dtype.itemsize:
        raise damaged(f"1r has {size} bytes, and procs describes {points * dtype.itemsize}")
    values = np.fromfile(real, dtype)[::-1].astype(np.float32)
    values *= 2.0 ** int(procs["$NCPROC"])
    width = float(procs["$SWP"]) / float(procs["$SF"])
    axis = np.arange(1.0 - points, 1)
    axis *= width / points
    axis += float(procs["$OFFSET"])
    return interpret(values, axis, given, kind="intensity", unit="ppm")


def _processed(folder: Path) -> Path:
    if (folder / "1r").exists():
        return folder / "1r"
    found = sorted(folder.glob("pdata/*/1r"), key=_processing_order)
    if not found:
        raise NoSpectraError(
            "This NMR experiment has no processed one-dimensional spectrum (pdata/1/1r). "
            "Process it in TopSpin."
        )
    return found[0]


def _processing_order(real: Path) -> tuple[int, str]:
    return len(real.parent.name), real.parent.name
