"""The rig file of a point-mapping microscope, and the grid that it describes."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from ..drivers.protocols import Position, Settings
from ..rig_file import Alarms, Minutes, Table, beside, reader_beside, section
from .planner import Point

MOST_POINTS = 1_000_000


class Grid(Settings, frozen=True):
    """Positions are the stage's, in µm. The two corners say which way each of its axes runs."""

    top_left: Position
    bottom_right: Position
    step: Annotated[float, Meta(ge=0.1, le=1e6)]
    background: Position  # bare substrate
    name: str = "map"
    background_minutes: Minutes = 30
    adaptive: bool = False
    coarse: Literal[2, 4, 8, 16, 32] = 4  # steps between the first points of an adaptive map
    retry_seconds: Annotated[float, Meta(ge=0, le=86400)] = 120  # before a hand is called for
    seconds_per_point: Annotated[float, Meta(ge=0, le=86400)] | None = None  # for the plan

    def __post_init__(self) -> None:
        if math.prod(self.shape) > MOST_POINTS:
            raise ValueError(f"the grid has over {MOST_POINTS:,} points, so take a longer step")

    @property
    def shape(self) -> tuple[int, int]:
        """As many whole steps as fit between the corners."""
        spans = (abs(b - a) for a, b in zip(self.top_left, self.bottom_right, strict=True))
        cols, rows = (int(span / self.step + 1e-6) + 1 for span in spans)
        return rows, cols

    def position(self, point: Point) -> tuple[float, float]:
        x, y = (
            round(start + math.copysign(count * self.step, end - start), 3)
            for start, end, count in zip(self.top_left, self.bottom_right, point[::-1], strict=True)
        )
        return x, y


class _File(Settings, frozen=True):
    model: str
    reader: Table
    stage: Table
    map: Table
    alarms: Table = {}  # noqa: RUF012 (msgspec copies it)


@dataclass(frozen=True)
class MapRig:
    """`reader` and `stage` are tables for the drivers' registry."""

    path: Path
    model: Path
    grid: Grid
    alarms: Alarms
    reader: Table
    stage: Table


def map_rig(path: Path, table: Table) -> MapRig:
    file = section("", table, _File)
    grid, alarms = section("map", file.map, Grid), section("alarms", file.alarms, Alarms)
    reader = reader_beside(path, file.reader)
    return MapRig(path, beside(path, file.model), grid, alarms, reader, file.stage)
