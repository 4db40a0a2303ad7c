"""An imaging microscope that measures a phantom slide, tile by tile."""

import time
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from .agilent import Mosaic
from .chemistry import TISSUES
from .folder import RIG, TRUTH, SimulatorFolder
from .phantom import TRUTHS, Slide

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

    def __init__(self, folder: Path, slide: Slide) -> None:
        self.slide = slide
        self.folder = SimulatorFolder(folder, asdict(slide), [TILES])
        self.mosaic = Mosaic(
            folder / TILES, "slide", slide.axis, slide.tiles_x, slide.tiles_y, slide.side
        )

    def set_up(self) -> None:
        """Writes the truth, the mosaic's header and, last, the rig file."""
        self.folder.write_once(TRUTH, self._write_truth)
        header = self.mosaic.header_path
        if not header.exists() or not header.stat().st_size:
            self.mosaic.write_header()
        self.folder.write_once(RIG, lambda path: path.write_text(RIG_TEXT, "utf-8"))

    def scan(self, speed: float = 1) -> Iterator[Path]:
        """Writes the tiles that are lacking. `speed` is a factor on real time; 0 never waits."""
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
                self.folder.log_measurement(
                    source=path.name,
                    row=y * self.slide.side,
                    col=x * self.slide.side,
                    time=datetime.now(UTC).isoformat(timespec="milliseconds"),
                )
            yield path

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
