"""A simulated point-mapping microscope, with a model trained on other patients."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import tomli_w

from ...acquisition.simulator.faults import Faults
from ...acquisition.simulator.folder import MEASURED, MODEL, RIG, TRUTH, SimulatorFolder
from ...acquisition.simulator.plate_folder import SPECTRA
from ...acquisition.simulator.point_microscope import PointMicroscope
from ...acquisition.simulator.specimen import Specimen
from ...models.model import Model, load_model
from ...spectra.files import write_whole
from .plates import PathName
from .slide import slide_model


@dataclass(frozen=True)
class StageSimulation:
    rig: Path
    model: Path
    truth: Path
    measured: Path
    microscope: PointMicroscope


@contextmanager
def simulated_stage(
    folder: PathName,
    rows: int = 24,
    cols: int = 32,
    *,
    step: float = 10,
    seed: int = 0,
    adaptive: bool = False,
    model: Model | PathName | None = None,
    speed: float = 0,
    faults: Faults | None = None,
    timeout: float = 2,
) -> Iterator[StageSimulation]:
    """OPUS and a TANGO stage on loopback sockets, for `spectide run`, with tissue to map.

    `step` is in µm. Without a `model`, one is trained on other simulated patients.
    """
    specimen, at = Specimen(seed, rows, cols, step), Path(folder).absolute()
    given = model if model is None or isinstance(model, Model) else load_model(model)
    settings = asdict(specimen) | {"step": float(step), "model": given and given.digest[:12]}
    files = SimulatorFolder(at, settings, [SPECTRA])
    (at / RIG).unlink(missing_ok=True)  # an earlier one names ports that are closed
    files.write_once(MODEL, lambda path: (given or slide_model(specimen.slide)).save(path))
    microscope = PointMicroscope(files, specimen, faults or Faults(), speed)
    with microscope.listening(timeout) as tables:
        tables["map"]["adaptive"] = adaptive
        write_whole(at / RIG, tomli_w.dumps({"model": MODEL, **tables}).encode())
        yield StageSimulation(at / RIG, at / MODEL, at / TRUTH, at / MEASURED, microscope)
