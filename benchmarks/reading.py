"""Reading each format at a usual and a tenfold size, beside the bare library that reads it."""

import io
import os
import tempfile
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.timing import best_times, duration, print_header, print_row
from spectide import read
from tests.spectra import writers


@dataclass(frozen=True)
class Case:
    name: str
    write: Callable[..., object]
    spectra: int
    points: int
    peer: str
    read_with_peer: Callable[[Any, Path], object]


def _saved(writer: Callable[..., bytes]) -> Callable[..., object]:
    return lambda path, axis, values: path.write_bytes(writer(axis, values))


def _frame(method: str) -> Callable[..., object]:
    return lambda path, axis, values: getattr(
        pd.DataFrame(values, columns=list(map(str, axis))), method
    )(path, index=False)


def _named_columns(path: Path, axis: Any, values: Any) -> None:
    header = "Wavenumber (cm-1),Absorbance"
    np.savetxt(path, np.c_[axis, values.T], "%.5f", ",", header=header, comments="")


def _envi(path: Path, axis: Any, values: Any) -> None:
    writers.envi(path, axis, values.reshape(-1, 64, len(axis)))


def _spectral(envi: Any, path: Path) -> object:
    return envi.open(path.with_suffix(".hdr"), path).load()


def _spc_io(spc_io: Any, path: Path) -> object:
    with path.open("rb") as file:
        return [sub.yarray for sub in spc_io.SPC.from_bytes_io(file)]


def _opus(path: Path, axis: Any, values: Any) -> None:
    """With the single channels, interferogram and parameters that OPUS saves beside a result."""
    codes = writers.ABSORBANCE, writers.SAMPLE_CHANNEL, writers.REFERENCE_CHANNEL
    blocks = [block for code in codes for block in writers.opus_data(code, axis, values)]
    blocks += writers.opus_data(writers.INTERFEROGRAM, axis.repeat(8), values.repeat(8))
    settings = writers.opus_parameters(**{f"p{n:02}": "text" for n in range(30)})
    path.write_bytes(writers.opus_blocks(blocks + [(code << 4, settings) for code in (2, 3, 4, 6)]))


def _nmr(path: Path, _: Any, values: Any) -> None:
    writers.nmr(path.parents[2], values)


def _nmrglue(nmrglue: Any, path: Path) -> object:
    """With the axis, which is a call of its own there."""
    found, values = nmrglue.bruker.read_pdata(str(path.parent), read_acqus=False, shape=(-1,))
    width, frequency, highest = (found["procs"][key] for key in ("SW_p", "SF", "OFFSET"))
    carrier = highest * frequency - width / 2
    scale = nmrglue.fileiobase.unit_conversion(len(values), False, width, frequency, carrier)
    return scale.ppm_scale(), values


CASES = [
    Case("opus.0", _opus, 1, 3600, "brukeropus", lambda m, p: m.read_opus(p)),
    Case("series.0", _saved(writers.opus), 100, 1500, "brukeropus", lambda m, p: m.read_opus(p)),
    Case("envi.dat", _envi, 4096, 450, "spectral.io.envi", _spectral),
    Case("omnic.spg", _saved(writers.omnic), 100, 1700, "spectrochempy_omnic",
         lambda m, p: m.OMNICReader(p)),
    Case("galactic.spc", _saved(writers.spc), 100, 1700, "spc_io", _spc_io),
    Case("jcamp.dx", _saved(writers.jcamp), 1, 3600, "jcamp", lambda m, p: m.readfile(p)),
    Case("wire.wdf", _saved(writers.wdf), 900, 1000, "renishawWiRE",
         lambda m, p: m.WDFReader(p).close()),
    Case("image.fsm", _saved(writers.perkinelmer), 256, 1600, "specio_py310",
         lambda m, p: m.specread(str(p))),
    Case("nmr/pdata/1/1r", _nmr, 1, 65536, "nmrglue", _nmrglue),
    Case("table.csv", _saved(writers.table), 500, 450, "pandas", lambda m, p: m.read_csv(p)),
    Case("columns.dpt", lambda p, x, y: np.savetxt(p, np.c_[x, y.T], "%.5f", "\t"), 1, 3600,
         "pandas", lambda m, p: m.read_csv(p, sep="\t", header=None)),
    Case("columns.csv", _named_columns, 1, 3600, "pandas", lambda m, p: m.read_csv(p)),
    Case("table.xlsx", _frame("to_excel"), 50, 450, "pandas",
         lambda m, p: m.read_excel(p, engine="calamine")),
    Case("table.parquet", _frame("to_parquet"), 500, 450, "pandas", lambda m, p: m.read_parquet(p)),
]  # fmt: skip


# Real files, which come in one size, each with the library that reads it.
PEERS = {case.name: (case.peer, case.read_with_peer) for case in CASES}
REAL = {
    "files/opus/*": PEERS["opus.0"],
    "files/omnic/*.spa": PEERS["omnic.spg"],
    "files/omnic/*.map": ("ftir_map", lambda m, p: m.read_omnic(p).spectra),
    "files/spc/*": PEERS["galactic.spc"],
    "files/jcamp/*": PEERS["jcamp.dx"],
    "files/bruker_nmr/**/1r": PEERS["nmr/pdata/1/1r"],
    "files/text/peach*.dpt": PEERS["columns.dpt"],
    "files/wdf/*": PEERS["wire.wdf"],
    "files/perkinelmer/*": PEERS["image.fsm"],
    "labelled/*.csv": PEERS["table.csv"],
}


def _compare(path: Path, peer: str, read_with_peer: Callable[[Any, Path], object]) -> None:
    works = lambda: read(path).values, partial(read_with_peer, import_module(peer), path)
    try:
        with redirect_stdout(None), redirect_stderr(io.StringIO()):  # the libraries' remarks
            count, points = works[0]().shape
            ours, theirs = best_times(*works, rounds=15)
    except Exception as error:
        print_row(path.name, f"not timed: {type(error).__name__}")
        return
    times = duration(ours), peer.partition(".")[0], duration(theirs)
    print_row(path.name, f"{count} × {points}", *times, f"{ours / theirs:.2f}")


def main(scales: tuple[int, ...] = (1, 10)) -> None:
    warnings.simplefilter("ignore")  # the libraries' own
    print_header("File", "Spectra × points", "Spectide", "Library", "Its time", "Ratio")
    for case in CASES:
        for scale in scales:
            single = case.spectra == 1
            shape = (1, case.points * scale) if single else (case.spectra * scale, case.points)
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, case.name)
                case.write(path, *writers.spectra(*shape))
                _compare(path, case.peer, case.read_with_peer)
    for pattern, peer in REAL.items():
        for path in sorted(
            Path(os.environ.get("SPECTIDE_SAMPLES", "../shared/samples")).glob(pattern)
        ):
            _compare(path, *peer)


if __name__ == "__main__":
    main()
