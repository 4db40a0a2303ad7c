"""A mapping rig's drivers and grid, checked against each other before anything moves."""

import math
from dataclasses import dataclass
from itertools import pairwise

from ...spectra.errors import SpectideError
from ..drivers import registry
from ..drivers.protocols import Device, Reader, Stage
from .planner import coarse_grid
from .rig import MapRig


@dataclass(frozen=True)
class MapPlan:
    rig: MapRig
    reader: Reader
    stage: Stage

    @classmethod
    def of(cls, rig: MapRig) -> "MapPlan":
        """Connects to nothing."""
        grid = rig.grid
        try:
            plan = cls(rig, registry.make_reader(rig.reader), registry.make_stage(rig.stage))
        except SpectideError as error:
            raise SpectideError(f"{rig.path}: {error}") from error
        for name in ("top_left", "bottom_right", "background"):
            try:
                plan.stage.check(getattr(grid, name))
            except SpectideError as error:
                raise SpectideError(f"{rig.path}: [map] {name}: {error}") from error
        return plan

    @property
    def geometry(self) -> str:
        """What a run cannot change, as its points would then lie elsewhere."""
        grid = self.rig.grid
        rows, cols = grid.shape
        (x, y), (last_x, last_y) = grid.position((0, 0)), grid.position((rows - 1, cols - 1))
        return f"{cols} × {rows} points from {x:.10g}, {y:.10g} to {last_x:.10g}, {last_y:.10g} µm"

    def all(self) -> list[Device]:
        return [self.reader, self.stage]

    def close(self) -> None:
        for device in self.all():
            device.close()

    def describe(self) -> list[str]:
        grid = self.rig.grid
        first = coarse_grid(grid.shape, grid.coarse if grid.adaptive else 1)
        travel = sum(math.dist(*pair) for pair in pairwise(first)) * grid.step / 1000
        lines = [
            f"Map {grid.name}: {self.geometry}, {grid.step:g} µm apart.",
            f"A background at {grid.background[0]:g}, {grid.background[1]:g} µm comes first, "
            f"and again every {grid.background_minutes:g} min.",
            f"{len(first):,} points in serpentine order, along {travel:,.1f} mm.",
        ]
        if grid.adaptive:
            lines.append(
                "Then borders and doubtful points are refined, and the rest is inferred. A feature "
                f"in which no square of {grid.coarse * grid.step:g} µm fits can be missed."
            )
        if seconds := grid.seconds_per_point:
            hours = math.prod(grid.shape) * seconds / 3600
            lines.append(f"It takes {'at most' if grid.adaptive else 'about'} {hours:,.1f} h.")
        return lines
