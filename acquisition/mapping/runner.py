"""Measuring a map, point by point, and filling in what an adaptive one leaves out."""

import secrets
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from ...spectra.arrays import Indices
from ...spectra.block import Block, Labels, Missing, Picture, Place, Remark, Stamp, file_block
from ..drivers.errors import DeviceError, NothingMovedError
from ..driving import Runner
from ..plates.desk import Desk
from ..plates.log import ActionLog, Scan
from .plan import MapPlan
from .planner import DOUBTFUL, UNMEASURED, Point, coarse_grid, survey

PICTURE = "stage map"


class MapRunner(Runner):
    """In the action log, a scan's `well` is its point's row and col."""

    def __init__(self, plan: MapPlan, run_folder: Path, desk: Desk) -> None:
        self._plan, self._grid = plan, plan.rig.grid
        super().__init__(desk, ActionLog(run_folder), self._grid.retry_seconds)
        scans = self._log.scans()
        self._count, self._token = len(scans), secrets.token_hex(3)
        self._unsettled = next((scan for scan in scans if scan.path is None), None)
        self._files = {_point(scan): Path(scan.path) for scan in scans if scan.path}
        self._background: float | None = None  # when it was measured
        self._answers = np.full(self._grid.shape, UNMEASURED)
        self._awaited: dict[Point, Block] = {}
        self._donors: Indices = np.full(self._grid.shape, -1)

    def hear(self, block: Block, answer: int) -> None:
        """What the model made of a point, in the planner's terms. From any thread."""
        if block.place and not block.inferred:
            point = block.place.row, block.place.col
            self._answers[point] = answer
            if self._awaited.get(point, block).revision == block.revision:
                self._awaited.pop(point, None)

    def _work(self) -> None:
        grid = self._grid
        self._desk.findings.put(Picture(PICTURE, grid.name, *grid.shape, grid.step))
        for point in list(self._files):  # the journal passes over those that it has
            self._hand_in(point)
        self._measure_all(coarse_grid(grid.shape, grid.coarse if grid.adaptive else 1))
        while grid.adaptive:
            self._await_answers()
            found = survey(self._answers.copy(), grid.coarse)
            self._infer(found.donors)
            if not found.wanted:
                break
            self._measure_all(found.wanted)

    def _measure_all(self, points: list[Point]) -> None:
        for point in points:
            while self._unsettled or point not in self._files:
                self._desk.checkpoint()
                try:
                    self._step(point)
                except DeviceError as error:
                    if self._wait_or_ask(error, "you have seen to it, and not moved the slide"):
                        self._background = None
                else:
                    self._failures.clear()
                    self.on_progress()

    def _step(self, point: Point) -> None:
        reader, stage = self._plan.reader, self._plan.stage
        if scan := self._unsettled:  # before the stage moves, as the scan may still be going
            self._desk.confirm_scan_ended(self._plan.rig.reader, scan.number)
            return self._settle(scan, reader.find(scan.name))
        interval = 60 * self._grid.background_minutes
        if self._background is None or not 0 <= time.time() - self._background < interval:
            self._background = None
            stage.move_to(self._grid.background)
            reader.measure_background()
            self._background = time.time()
        stage.move_to(self._grid.position(point))
        self._count += 1
        name = f"map_{self._token}-{self._count:06}_r{point[0]}_c{point[1]}"
        scan = Scan(self._count, "", f"{point[0]},{point[1]}", name, time.time(), self._background)
        self._log.keep(scan)
        self._unsettled = scan
        try:
            path = reader.measure(name, self._grid.name)
        except NothingMovedError:
            self._settle(scan, None)
            raise
        return self._settle(scan, path)

    def _settle(self, scan: Scan, path: Path | None) -> None:
        self._log.keep(replace(scan, path=str(path.absolute()) if path else ""))
        self._unsettled = None
        if path:
            self._files[_point(scan)] = path.absolute()
            self._hand_in(_point(scan))

    def _hand_in(self, point: Point) -> None:
        if block := self._block(point, point):
            self._awaited[point] = block
            self._desk.findings.put(block)
        else:
            self._answers[point] = DOUBTFUL
            self._desk.findings.put(Remark(f"{self._files[point]} is gone.", "warning"))

    def _await_answers(self) -> None:
        while self._awaited:
            self._desk.wait_until(lambda: not self._awaited, 1)
            for point, block in self._awaited.copy().items():
                with suppress(OSError):  # OPUS may save a file again
                    if Stamp.of(block.data.path) not in block.stamps:
                        self._hand_in(point)

    def _infer(self, donors: Indices) -> None:
        for row, col in np.argwhere((donors >= 0) & (donors != self._donors)).tolist():
            donor = divmod(int(donors[row, col]), self._grid.shape[1])
            if block := self._block((row, col), donor):
                self._desk.findings.put(block)
        self._donors = donors

    def _block(self, point: Point, measured: Point) -> Block | None:
        """`point` with the spectrum of `measured`. Without that file, it keeps any result."""
        source, place = f"r{point[0]} c{point[1]}", Place(PICTURE, *point, 1, 1)
        path = self._files[measured]
        try:
            block = file_block(path, source)
        except OSError:
            self._desk.findings.put(Missing(((source, place),), f"{path.name} is gone"))
            return None
        x, y = self._grid.position(point)
        labels: Labels = {"x": x, "y": y, "file": path.name}
        if point != measured:
            labels["time"] = None
        return replace(block.labelled(source, labels), place=place, inferred=point != measured)


def _point(scan: Scan) -> Point:
    row, col = scan.well.split(",")
    return int(row), int(col)
