"""The folder that a simulator writes, in which it must never replace a user's file."""

import csv
import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from ...spectra.errors import SpectideError

MODEL, TRUTH, MEASURED, RIG = "model.onnx", "truth.csv", "measured.csv", "rig.toml"
MARKER = ".simulation.json"


class SimulatorFolder:
    """Claims `path` for one simulation, or takes up that same simulation again."""

    def __init__(self, path: Path, settings: Mapping[str, object], also: Iterable[str]) -> None:
        self.path = path
        described, marker = json.dumps(settings), path / MARKER
        if marker.is_file():
            if (earlier := marker.read_text("utf-8", "replace")) != described:
                raise SpectideError(
                    f"{path} holds another simulation, {earlier}. Give the same options to "
                    "continue it, or choose a new folder."
                )
            return
        if path.exists() and not path.is_dir():
            raise SpectideError(f"{path} is a file. Give a folder for the simulation.")
        for name in (MODEL, TRUTH, MEASURED, RIG, *also):
            if (path / name).exists():
                raise SpectideError(
                    f"{path / name} exists, and the simulator did not write it. "
                    "Choose a new folder."
                )
        path.mkdir(parents=True, exist_ok=True)
        self.write_once(MARKER, lambda file: file.write_text(described, "utf-8"))

    def write_once(self, name: str, write: Callable[[Path], object]) -> None:
        """The file appears whole, or not at all. One that is there already is kept."""
        if not (self.path / name).exists():
            unfinished = self.path / f".unfinished-{name}"
            write(unfinished)
            unfinished.replace(self.path / name)

    def measured(self) -> list[dict[str, str]]:
        if not (self.path / MEASURED).exists():
            return []
        with (self.path / MEASURED).open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    def log_measurement(self, **columns: object) -> None:
        with (self.path / MEASURED).open("a", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, columns, lineterminator="\n")
            if not file.tell():
                writer.writeheader()
            writer.writerow(columns)
