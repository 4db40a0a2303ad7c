"""`spectide run` with a plate rig: the checks, then the runner wired to the pipeline."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...acquisition.action_log import logged
from ...acquisition.desk import Desk
from ...acquisition.plates.clean import CleanPlates
from ...acquisition.plates.devices import Devices
from ...acquisition.plates.plan import Plan
from ...acquisition.plates.rig import PlateRig
from ...acquisition.plates.runner import PlateRunner
from ...models.model import Model
from ...spectra.block import Block
from ...spectra.errors import SpectideError
from ...spectra.status import Status
from ...stream.journal.reader import JournalReader
from ...stream.journal.records import Failure, Result
from .driven_run import DrivenRun, infrared_model, passed_on, show_dry_run
from .instrument_lock import Instruments
from .oversight import Oversight
from .pipeline import Settings
from .plate_following import check_map

if TYPE_CHECKING:
    from .pipeline import Opened


def run_plates(
    rig: PlateRig,
    run_folder: Path,
    settings: Settings,
    *,
    answer: tuple[str, str] | None = None,
    clean: bool = False,
    on_done: Callable[[], None] = lambda: None,
) -> int:
    """Returns the exit status. With `clean`, the wells are measured as backgrounds."""
    if passed_on(answer, run_folder):
        return 0
    with ExitStack() as held:
        devices = held.enter_context(closing(Devices.of(rig)))
        plan, model, backgrounds = _checked(rig, devices, run_folder, clean)
        instruments = Instruments(rig)
        held.enter_context(instruments.held())

        def done() -> None:
            held.close()  # the viewer may stay open while the next run drives the rig
            on_done()

        with Oversight(run_folder, rig.alarms.notify, driven=True) as oversight:
            state, _ = logged(run_folder)
            if state is None or state.waiting or state.at:
                devices.require_ready()
            if state is None:
                print("\n".join(plan.describe()), flush=True)
            run = _Run(plan, devices, run_folder, oversight, instruments, backgrounds, clean)
            return run.run(model, settings, answer, done)


def dry_run(rig: PlateRig, run_folder: Path | None, clean: bool = False) -> None:
    """All the checks that need no device, and the plan."""
    with closing(Devices.of(rig)) as devices:
        plan, _, _ = _checked(rig, devices, run_folder, clean)
    show_dry_run(rig.path, rig.alarms, plan.describe())


def _checked(
    rig: PlateRig, devices: Devices, run_folder: Path | None, clean: bool
) -> tuple[Plan, Model, CleanPlates | None]:
    plan, model = Plan.of(rig, devices), infrared_model(rig.model)
    check_map(model, plan.map)
    state, scans = logged(run_folder) if run_folder else (None, [])
    if state:
        plan.check_resumes(state, clean)
    elif scans:
        raise SpectideError(f"{run_folder} holds a map. Give another folder to -o.")
    backgrounds = CleanPlates(rig.clean_run, plan) if rig.clean_run and not clean else None
    return plan, model, backgrounds


class _Run(DrivenRun[PlateRunner]):
    def __init__(
        self,
        plan: Plan,
        devices: Devices,
        folder: Path,
        oversight: Oversight,
        instruments: Instruments,
        backgrounds: CleanPlates | None,
        clean: bool,
    ) -> None:
        super().__init__(folder, oversight, plan.rig.alarms, devices.all())
        self._plan, self._devices, self._instruments = plan, devices, instruments
        self._backgrounds, self._clean = backgrounds, clean

    def start(self, opened: Opened, desk: Desk) -> PlateRunner:
        plan = self._plan
        opened.journal.remember("rig", str(plan.rig.path))
        opened.journal.remember("plate map", str(plan.rig.map))
        with JournalReader(self._folder) as reader:
            entries = reader.entries()
        self._failed_before = {e.source for e in entries if e.status_counts[Status.FAILED]}
        if not self._clean:
            loaded = tuple(entry for entry in plan.map.entries if entry.plate in plan.order)
            self._oversight.call_wells(replace(plan.map, entries=loaded), opened.model)
        runner = PlateRunner(
            plan, self._devices, self._folder, desk, self, self._backgrounds, self._clean
        )
        if (other := self._instruments.left_loaded(self._folder)) and not runner.state.question:
            trouble = f"The run {other} has left a plate in the gripper or the tray."
            runner.handler.ask(
                f"{trouble} Resume that run, or take the plate out and jog the arm clear.",
                {"clear": "both are empty, and the stacks are as this run expects"},
            )
        self._instruments.take_over(self._folder)
        return runner

    def switching(self, model: Model) -> None:
        check_map(model, self._plan.map)

    def committed(self, answers: Sequence[tuple[Block, object]]) -> None:
        for block, answer in answers:
            failed = isinstance(answer, Result) and answer.status_counts[Status.FAILED] > 0
            self._hear(block, failed or isinstance(answer, Failure))

    def known(self, block: Block) -> None:
        self._hear(block, block.source in self._failed_before)

    def set_state(self, plate: str, state: str) -> None:
        if caller := self._oversight.caller:
            caller.book.set_state(plate, state)
            self._oversight.look_at_controls()

    def distrust(self, plate: str, reason: str) -> None:
        if caller := self._oversight.caller:
            caller.book.distrust(plate, reason)
            self._oversight.look_at_controls()

    def _hear(self, block: Block, failed: bool) -> None:
        self._runner.hear(block, failed)
        if self._oversight.caller:
            self._oversight.caller.nudge()
