"""Measuring a map, point by point, and filling in what an adaptive one leaves out."""

import secrets
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from ...spectra.arrays import Array, Indices
from ...spectra.block import Block, Labels, Missing, Picture, Place, Remark, Stamp, file_block
from ..action_log import ActionLog, Scan
from ..desk import Desk
from ..drivers.errors import DeviceError
from ..driving import Runner
from ..scans import Scans
from .plan import MapPlan
from .planner import Point, coarse_grid
from .survey import NO_ANSWER, SETTLED, Answer, Survey

PICTURE = "stage map"


class MapRunner(Runner):
    """In the action log, a scan's `well` is its point's row and col."""

    def __init__(self, plan: MapPlan, run_folder: Path, desk: Desk) -> None:
        self._plan, self._grid = plan, plan.rig.grid
        super().__init__(desk, ActionLog(run_folder), self._grid.retry_seconds)
        self._scans = Scans(self._log, plan.reader, plan.rig.reader, desk, self._take)
        self._token = secrets.token_hex(3)
        self._files = {_point(scan): Path(scan.path or "") for scan in self._scans.earlier}
        self._background: float | None = None  # when it was measured
        self._answers: dict[Point, Answer] = {}
        self._awaited: dict[Point, Block] = {}
        self._donors: Indices = np.full(self._grid.shape, -1)

    def hear(self, block: Block, answer: Answer) -> None:
        """What the model made of a point. From any thread."""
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
        if grid.adaptive:
            self._refine(Survey(grid.shape, grid.coarse))

    def _refine(self, survey: Survey) -> None:
        """A pixel is drawn as soon as it is settled, and again at the end if its donor changed."""
        while True:
            self._await_answers()
            if not (wanted := survey.wanted(self._answers.copy())):
                return self._infer(survey.donors, survey.donors != self._donors)
            self._infer(survey.donors, (survey.risk <= SETTLED) & (self._donors < 0))
            self._measure_all(wanted)

    def _measure_all(self, points: list[Point]) -> None:
        for point in points:
            while self._scans.unsettled or point not in self._files:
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
        if self._scans.unsettled:
            self._scans.settle_interrupted()
            return
        interval = 60 * self._grid.background_minutes
        if self._background is None or not 0 <= time.time() - self._background < interval:
            self._background = None
            stage.move_to(self._grid.background)
            reader.measure_background()
            self._background = time.time()
        stage.move_to(self._grid.position(point))
        name = f"map_{self._token}-{self._scans.next_number:06}_r{point[0]}_c{point[1]}"
        self._scans.measure("", f"{point[0]},{point[1]}", name, self._grid.name, self._background)

    def _take(self, scan: Scan) -> None:
        self._files[_point(scan)] = Path(scan.path or "")
        self._hand_in(_point(scan))

    def _hand_in(self, point: Point) -> None:
        if block := self._block(point, point):
            self._awaited[point] = block
            self._desk.findings.put(block)
        else:
            self._answers[point] = NO_ANSWER
            self._desk.findings.put(Remark(f"{self._files[point]} is gone.", "warning"))

    def _await_answers(self) -> None:
        self._desk.await_results(self._awaited, self._hand_in_changed)
        if unheard := sorted(self._awaited.copy()):
            for point in unheard:
                self._answers.setdefault(point, NO_ANSWER)
            self._awaited.clear()
            text = (
                f"No result has come for {len(unheard)} of the points, such as that in "
                f"{self._files[unheard[0]]}. The map goes on, and infers nothing from them."
            )
            self._desk.findings.put(Remark(text, "warning"))

    def _hand_in_changed(self) -> None:
        """OPUS may save a file again."""
        for point, block in self._awaited.copy().items():
            with suppress(OSError):
                if Stamp.of(block.data.path) not in block.stamps:
                    self._hand_in(point)

    def _infer(self, donors: Indices, due: Array) -> None:
        for row, col in np.argwhere(due & (donors >= 0)).tolist():
            self._donors[row, col] = donors[row, col]
            donor = divmod(int(donors[row, col]), self._grid.shape[1])
            if block := self._block((row, col), donor):
                self._desk.findings.put(block)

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
