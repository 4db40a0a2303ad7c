"""A point-mapping microscope on real sockets: OPUS and a stage, with a specimen on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ...spectra.arrays import Float32
from ...spectra.spectra import Spectra
from ..drivers.protocols import Position
from .chemistry import TISSUES
from .faults import Faults
from .folder import TRUTH, SimulatorFolder
from .opus import Measurement, OpusSimulator
from .plate_folder import SPECTRA
from .specimen import Specimen
from .stage import TRAVEL_UM, TangoSimulator
from .wire import Clock, on_socket

TOP_LEFT = (20_000.0, 80_000.0)  # y falls from there, down the picture
BACKGROUND = (19_000.0, 81_000.0)
SCANS = 4


class PointMicroscope:
    """Each spectrum is of the place where the stage really is, less that of the last background."""

    def __init__(
        self, folder: SimulatorFolder, specimen: Specimen, faults: Faults, speed: float
    ) -> None:
        self.folder, self.specimen, self._clock = folder, specimen, Clock(speed)
        self.stage = TangoSimulator(faults, self._clock)
        output = folder.path / SPECTRA
        output.mkdir(exist_ok=True)
        self.opus = OpusSimulator(self, faults, self._clock, output, self._spectrum_of)
        self._row = lru_cache(512)(specimen.row)
        folder.write_once(TRUTH, self._write_truth)

    def position(self, row: int, col: int) -> Position:
        return TOP_LEFT[0] + col * self.specimen.step, TOP_LEFT[1] - row * self.specimen.step

    def in_beam(self) -> tuple[str, str] | None:
        """The row and col, or None beside the field."""
        (x, y), field = self.stage.position, self.specimen
        row, col = round((TOP_LEFT[1] - y) / field.step), round((x - TOP_LEFT[0]) / field.step)
        return (str(row), str(col)) if 0 <= row < field.rows and 0 <= col < field.cols else None

    def move_tray(self, target: tuple[int, int]) -> None:
        raise OSError("a microscope has no tray")

    @contextmanager
    def listening(self, timeout: float) -> Iterator[dict[str, dict[str, Any]]]:
        """Gives the tables of a rig file that maps the whole field."""
        speed, field, output = self._clock.speed, self.specimen, self.opus.output
        with on_socket(self.opus.converse_http) as opus, on_socket(self.stage.converse) as stage:
            try:
                yield {
                    "map": {
                        "top_left": TOP_LEFT,
                        "bottom_right": self.position(field.rows - 1, field.cols - 1),
                        "step": field.step,
                        "background": BACKGROUND,
                    },
                    "reader": {
                        "driver": "opus",
                        "port": opus,
                        "experiment": str(output / "simulated.xpm"),
                        "output": str(output),
                        "scans": SCANS,
                        "timeout": timeout,
                        "measure_timeout": timeout + (60 / speed if speed else 0),
                    },
                    "stage": {
                        "driver": "tango",
                        "port": f"socket://127.0.0.1:{stage}",
                        "x_limits": TRAVEL_UM,
                        "y_limits": TRAVEL_UM,
                        "settle": 0,
                        "timeout": timeout,
                        "move_timeout": timeout + (20 / speed if speed else 0),
                    },
                }
            finally:
                self._clock.stopped.set()

    def _spectrum_of(self, measurement: Measurement) -> Spectra:
        place, background = self.in_beam(), next(reversed(self.opus.backgrounds), None)
        values = self._absorbance(place) if place else self.specimen.bare()
        if background:
            values = values - self._absorbance(background)
        row, col = place or ("", "")
        time = datetime.now(UTC).isoformat(timespec="milliseconds")
        self.folder.log_measurement(row=row, col=col, file=measurement.path.name, time=time)
        return Spectra(values, self.specimen.axis)

    def _absorbance(self, place: tuple[str, str]) -> Float32:
        return np.asarray(self._row(int(place[0]))[int(place[1])])

    def _write_truth(self, path: Path) -> None:
        lines = (
            f"{row},{col},{name if name in TISSUES else ''},{name}\n"
            for (row, col), name in np.ndenumerate(self.specimen.truth())
        )
        path.write_text("row,col,label,content\n" + "".join(lines), "utf-8", newline="")
