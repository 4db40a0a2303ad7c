"""A simulated plate rig, with plates on its stack and a model trained on other patients."""

import signal
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import tomli_w

from ...acquisition.simulator.faults import Faults
from ...acquisition.simulator.folder import MEASURED, MODEL, RIG, TRUTH
from ...acquisition.simulator.plate_folder import PLATE_MAP, SPECTRA, PlateFolder
from ...acquisition.simulator.spotted import BloodPlates, Plates, RecordedPlates
from ...acquisition.simulator.wire import Clock
from ...acquisition.simulator.workcell import Arm, Workcell, simulated_workcell
from ...models.model import Model, load_model
from ...spectra.errors import SpectideError
from ...spectra.files import write_whole
from ...spectra.plate_maps.labels import placed, with_plate_map
from ...spectra.plate_maps.plate_map import read_plate_map
from ...spectra.reading import read

PathName = str | PathLike[str]
WATCHED_RIG = f"""\
# The simulated OPUS/LAB drives itself. Follow it from this folder with:
#   spectide watch {SPECTRA} -m {MODEL} --plate-map {PLATE_MAP} -o RUN
"""


@dataclass(frozen=True)
class Files:
    """What a simulation has written. `spectra` is the folder that the instrument fills."""

    model: Path
    plate_map: Path
    truth: Path
    measured: Path
    spectra: Path


@dataclass(frozen=True)
class PlateSimulation(Files):
    rig: Path
    cell: Workcell


@dataclass(frozen=True)
class OpusLab(Files):
    written: Future[int]
    """Its `result()` waits for the last well, and is the number of files."""


@contextmanager
def simulated_plates(
    folder: PathName,
    plates: int | Plates = 3,
    *,
    seed: int = 0,
    wells: Literal[24, 96, 384] = 384,
    model: Model | PathName | None = None,
    speed: float = 0,
    faults: Faults | None = None,
    arm: Arm = "platecrane",
    timeout: float = 2,
) -> Iterator[PlateSimulation]:
    """A rig on loopback sockets, for `spectide run`. A collision ends the block in an error.

    `plates` is a number of phantom plates of `seed` and `wells`, `BloodPlates` or `RecordedPlates`.
    Without a `model`, one is trained on other simulated patients.
    """
    files = _set_up(folder, plates, seed, wells, model)
    truth, rig = files.plates.truth, files.path / RIG
    size: Any = len(truth.layout)
    rig.unlink(missing_ok=True)  # an earlier one names ports that are closed
    with simulated_workcell(
        files.spectra,
        truth.plates,
        files.spectrum_of,
        wells=size,
        arm=arm,
        faults=faults,
        speed=speed,
        timeout=timeout,
    ) as cell:
        tables = {"model": MODEL, "plates": {"map": PLATE_MAP}, **cell.tables}
        write_whole(rig, tomli_w.dumps(tables).encode())
        yield PlateSimulation(*_paths(files), rig, cell)


@contextmanager
def simulated_opus_lab(
    folder: PathName,
    plates: int | Plates = 3,
    *,
    seed: int = 0,
    wells: Literal[24, 96, 384] = 384,
    model: Model | PathName | None = None,
    speed: float = 0,
) -> Iterator[OpusLab]:
    """OPUS/LAB, which writes the wells' files while the block lasts, for `spectide watch`."""
    files, clock = _set_up(folder, plates, seed, wells, model), Clock(speed)
    with ThreadPoolExecutor(1) as thread:
        written = thread.submit(lambda: sum(1 for _ in files.play_opus_lab(clock)))
        try:
            yield OpusLab(*_paths(files), written)
        finally:
            clock.stopped.set()
    written.result()


def _set_up(
    folder: PathName,
    plates: int | Plates,
    seed: int,
    wells: Literal[24, 96, 384],
    model: Model | PathName | None,
) -> PlateFolder:
    if isinstance(plates, int):
        plates = BloodPlates(seed, plates, wells)
    if model is None and isinstance(plates, RecordedPlates):
        raise SpectideError("Recorded spectra need a model that was made for them. Name one.")
    given = model if model is None or isinstance(model, Model) else load_model(model)
    settings: dict[str, object] = {"model": given and given.digest[:12]}
    if isinstance(plates, BloodPlates):
        settings |= asdict(plates)
    else:
        settings["map"] = sha256(repr(plates.truth.entries).encode()).hexdigest()[:12]
    files = PlateFolder(Path(folder).absolute(), plates, settings)
    phantom = plates if isinstance(plates, BloodPlates) else BloodPlates(seed)
    files.write_once(MODEL, lambda path: (given or phantom_model(phantom)).save(path))
    return files


def phantom_model(plates: BloodPlates) -> Model:
    """The blood recipes' data path with PCA and LDA, trained on other patients of the phantom."""
    from ...models.recipe import load_recipe  # slow to import, and often not needed
    from ...models.training.train import train

    recipe = load_recipe("blood-mrmr-lda").as_dict()
    recipe["steps"][-1] = {"step": "pca", "components": 12}
    recipe["description"] = "Simulated patients: PCA and LDA"
    return train(plates.training_spectra(), recipe, group="patient", validate=False)


def _paths(files: PlateFolder) -> tuple[Path, Path, Path, Path, Path]:
    at = files.path
    return at / MODEL, at / PLATE_MAP, at / TRUTH, at / MEASURED, files.spectra


def recorded_plates(
    spectra: PathName, plate_map: PathName, wells: int | None = None, pattern: str | None = None
) -> RecordedPlates:
    """A folder for each plate, or a table with `plate` and `well`, to replay."""
    layout = read_plate_map(plate_map, wells)
    found = placed(read(spectra), Path(spectra), pattern)
    return RecordedPlates(with_plate_map(found, layout, samples_only=False), layout)


def serve_rig(
    folder: Path, plates: Plates, model: Path | None, speed: float, faults: Faults, arm: Arm
) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with simulated_plates(folder, plates, model=model, speed=speed, faults=faults, arm=arm) as sim:
        serve(sim.rig)


def serve(rig: Path) -> None:
    """Returns on Ctrl-C."""
    with suppress(KeyboardInterrupt):
        print(f'The rig is listening. Drive it with: spectide run "{rig}" -o RUN')
        print("Press Ctrl-C to end the simulation.", flush=True)
        while True:
            time.sleep(60)


def write_plates(folder: Path, plates: Plates, model: Path | None, speed: float) -> None:
    files = _set_up(folder, plates, 0, 384, model)
    lab = Files(*_paths(files))
    write_whole(files.path / RIG, WATCHED_RIG.encode())
    print(
        f'Follow the plates with: spectide watch "{lab.spectra}" -m "{lab.model}" '
        f'--plate-map "{lab.plate_map}" -o RUN',
        flush=True,
    )
    print(f"Wrote {sum(1 for _ in files.play_opus_lab(Clock(speed)))} wells.")
