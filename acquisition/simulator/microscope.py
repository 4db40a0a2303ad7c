"""An imaging microscope that measures a phantom slide, tile by tile."""

import time
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import numpy as np

from .agilent import Mosaic
from .chemistry import TISSUES
from .folder import RIG, TRUTH, SimulatorFolder
from .opus_image import OpusImage
from .phantom import TRUTHS, Slide

Vendor = Literal["agilent", "bruker"]
TILES = "tiles"
SECONDS_PER_TILE = 0.4
RIG_TEXT = f"""\
# The simulated microscope drives itself. Follow it from this folder with:
#   spectide watch {TILES} -m model.onnx -o RUN
[microscope]
folder = "{TILES}"
"""


class Microscope:
    """A folder with the same slide half measured is taken up where it stopped."""

    def __init__(self, folder: Path, slide: Slide, vendor: Vendor = "agilent") -> None:
        self.slide, self.image = slide, None
        if vendor == "bruker":
            rows, cols = slide.tiles_y * slide.side, slide.tiles_x * slide.side
            self.image = OpusImage(folder / TILES / "slide.0", slide.axis, rows, cols)
        self.folder = SimulatorFolder(folder, asdict(slide) | {"vendor": vendor}, [TILES])
        self.mosaic = Mosaic(
            folder / TILES, "slide", slide.axis, slide.tiles_x, slide.tiles_y, slide.side
        )

    def set_up(self) -> None:
        """Writes the truth, the mosaic's header and, last, the rig file."""
        self.folder.write_once(TRUTH, self._write_truth)
        header = self.mosaic.header_path
        if self.image:
            self.image.path.parent.mkdir(exist_ok=True)
        elif not header.exists() or not header.stat().st_size:
            self.mosaic.write_header()
        self.folder.write_once(RIG, lambda path: path.write_text(RIG_TEXT, "utf-8"))

    def scan(self, speed: float = 1) -> Iterator[Path]:
        """Writes the tiles that are lacking. `speed` is a factor on real time; 0 never waits."""
        return self._scan_image(self.image, speed) if self.image else self._scan_mosaic(speed)

    def _scan_image(self, image: OpusImage, speed: float) -> Iterator[Path]:
        """The one file grows by a row of tiles at a time."""
        slide = self.slide
        logged = {(int(line["row"]), int(line["col"])) for line in self.folder.measured()}
        for y in range(slide.tiles_y):
            if image.rows_written() < (y + 1) * slide.side:
                strip = np.dstack([slide.tile(x, y) for x in range(slide.tiles_x)])
                time.sleep(slide.tiles_x * SECONDS_PER_TILE / speed if speed else 0)
                image.write_rows(y * slide.side, strip.transpose(1, 2, 0))
            for x in range(slide.tiles_x):
                if (y * slide.side, x * slide.side) not in logged:
                    self._log(image.path, x, y)
                yield image.path

    def _scan_mosaic(self, speed: float) -> Iterator[Path]:
        logged = {line["source"] for line in self.folder.measured()}
        due = time.monotonic()
        for x, y in self._serpentine():
            path = self.mosaic.tile_path(x, y)
            whole = path.exists() and path.stat().st_size == self.mosaic.tile_bytes
            if not whole:
                cube = self.slide.tile(x, y)
                time.sleep(max(0, due - time.monotonic()))
                due = time.monotonic() + (SECONDS_PER_TILE / speed if speed else 0)
                self.mosaic.write_tile(x, y, cube)
                del cube  # or two tiles would be in memory while the next is made
            if not whole or path.name not in logged:
                self._log(path, x, y)
            yield path

    def _log(self, path: Path, x: int, y: int) -> None:
        self.folder.log_measurement(
            source=path.name,
            row=y * self.slide.side,
            col=x * self.slide.side,
            time=datetime.now(UTC).isoformat(timespec="milliseconds"),
        )

    def _serpentine(self) -> Iterator[tuple[int, int]]:
        for y in range(self.slide.tiles_y):
            for x in range(self.slide.tiles_x)[:: -1 if y % 2 else 1]:
                yield x, y

    def _write_truth(self, path: Path) -> None:
        endings = {name: f"{name if name in TISSUES else ''},{name}\n" for name in TRUTHS}
        with path.open("w", encoding="utf-8", newline="") as file:
            file.write("row,col,label,content\n")
            for x, y in self._serpentine():
                rows, cols = self.slide.pixels(x, y)
                names = self.slide.truth(x, y).ravel().tolist()
                pixels = zip(rows.tolist(), cols.tolist(), names, strict=True)
                file.write("".join(f"{row},{col},{endings[name]}" for row, col, name in pixels))
