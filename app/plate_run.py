"""`spectide run` with a plate rig: the checks, then the runner wired to the pipeline."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..acquisition.drivers.manual import Operator
from ..acquisition.plates.clean import CleanPlates
from ..acquisition.plates.desk import Desk
from ..acquisition.plates.devices import Devices
from ..acquisition.plates.log import logged
from ..acquisition.plates.plan import Plan
from ..acquisition.plates.runner import PlateRunner
from ..acquisition.rig import PlateRig
from ..models.model import Model, load_model
from ..spectra.block import Block, Finding, Question, Standing
from ..spectra.errors import SpectideError
from ..spectra.status import Status
from ..stream.control import NotLiveError, OperatorAnswer, Pause, Resume, send
from ..stream.journal_reader import JournalReader
from ..stream.journal_records import Failure, Result
from .instrument_lock import Instruments
from .oversight import Oversight
from .pipeline import Hooks, Outcome, Settings, run_source
from .plate_following import check_map
from .terminal import Terminal, has_keyboard

if TYPE_CHECKING:
    from .pipeline import Opened

LAST_ACTION_S = 90  # that a stop waits for the scan or move in hand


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
    if answer:
        with suppress(NotLiveError):
            send(run_folder, OperatorAnswer(*answer))
            print("The Spectide that is running has taken the answer.")
            return 0
    with closing(Devices.of(rig)) as devices:
        plan, model, backgrounds = _checked(rig, devices, run_folder, clean)
        instruments = Instruments(rig)
        with instruments.held(), Oversight(run_folder, rig.alarms.notify, driven=True) as oversight:
            state, _ = logged(run_folder)
            if state is None or state.waiting or state.at:
                devices.require_ready()
            if state is None:
                print("\n".join(plan.describe()), flush=True)
            attended = not settings.headless or has_keyboard()
            run = _Run(plan, devices, run_folder, oversight, instruments, backgrounds, clean)

            def done(outcome: Outcome) -> None:
                oversight.done(outcome, notify=run.question is None)
                if run.question:
                    print(f"The run needs a hand. {_how_to_answer(run.question)}", file=sys.stderr)
                on_done()

            hooks = Hooks(
                opened=lambda opened: run.open(opened, Desk(opened.stop, attended, answer)),
                committed=run.committed,
                known=run.known,
                command=run.command,
                switching=lambda other: check_map(other, plan.map),
                remark=oversight.remark,
                closing=run.close,
                done=done,
            )
            settings = replace(settings, wells=True)
            return oversight.exit_status(run_source(run.source, model, run_folder, settings, hooks))


def dry_run(rig: PlateRig, run_folder: Path | None, clean: bool = False) -> None:
    """All the checks that need no device, and the plan."""
    with closing(Devices.of(rig)) as devices:
        plan, _, _ = _checked(rig, devices, run_folder, clean)
    with Oversight(rig.path, rig.alarms.notify):
        print("\n".join(plan.describe()))
    print("This was a dry run: no device was contacted, and nothing was written.")


def _checked(
    rig: PlateRig, devices: Devices, run_folder: Path | None, clean: bool
) -> tuple[Plan, Model, CleanPlates | None]:
    plan, model = Plan.of(rig, devices), load_model(rig.model, threads=1)
    if model.card.axis.unit != "cm-1" or model.card.kind == "intensity":
        raise SpectideError(
            f"{rig.model} is for {model.card.kind} over {model.card.axis.unit}, and the rig "
            "measures infrared absorbance. Name another model."
        )
    check_map(model, plan.map)
    if run_folder and (state := logged(run_folder)[0]):
        plan.check_resumes(state, clean)
    backgrounds = CleanPlates(rig.clean_run, plan) if rig.clean_run and not clean else None
    return plan, model, backgrounds


class _Run:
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
        self._plan, self._devices, self._folder = plan, devices, folder
        self._oversight, self._instruments = oversight, instruments
        self._backgrounds, self._clean = backgrounds, clean
        self._runner: PlateRunner | None = None
        self.question: Question | None = None

    def open(self, opened: Opened, desk: Desk) -> None:
        self._desk, plan = desk, self._plan
        opened.journal.remember("rig", str(plan.rig.path))
        opened.journal.remember("plate map", str(plan.rig.map))
        with JournalReader(self._folder) as reader:
            entries = reader.entries()
        self._failed_before = {e.source for e in entries if e.status_counts[Status.FAILED]}
        if not self._clean:
            loaded = tuple(entry for entry in plan.map.entries if entry.plate in plan.order)
            self._oversight.call_wells(replace(plan.map, entries=loaded), opened.model)
        self._runner = runner = PlateRunner(
            plan, self._devices, self._folder, desk, self, self._backgrounds, self._clean
        )
        runner.on_progress = self._oversight.feed
        if (other := self._instruments.left_loaded(self._folder)) and not runner.state.question:
            trouble = f"The run {other} has left a plate in the gripper or the tray."
            runner.handler.ask(
                f"{trouble} Resume that run, or take the plate out and jog the arm clear.",
                {"clear": "both are empty, and the stacks are as this run expects"},
            )
        self._instruments.take_over(self._folder)
        terminal = Terminal(desk)
        for device in self._devices.all():
            if isinstance(device, Operator):
                device.ask = terminal.ask
        terminal.start()
        minutes = plan.rig.alarms.silence_minutes
        advice = "Look at the rig, and for a dialog in OPUS."
        self._oversight.watch(minutes, advice, lambda: desk.standing.paused)

    def source(self, opened: Opened) -> Iterator[Finding | None]:
        assert self._runner
        for finding in self._runner.findings():
            if isinstance(finding, Standing):
                self._announce(finding.question)
            yield finding

    def committed(self, answers: Sequence[tuple[Block, object]]) -> None:
        for block, answer in answers:
            failed = isinstance(answer, Result) and answer.status_counts[Status.FAILED] > 0
            self._hear(block, failed or isinstance(answer, Failure))

    def known(self, block: Block) -> None:
        self._hear(block, block.source in self._failed_before)

    def command(self, command: object) -> None:
        match command:
            case Pause():
                self._desk.pause()
            case Resume():
                self._desk.resume()
            case OperatorAnswer():
                self._desk.answer(command.question, command.answer)

    def set_state(self, plate: str, state: str) -> None:
        if caller := self._oversight.caller:
            caller.book.set_state(plate, state)
            self._oversight.look_at_controls()

    def distrust(self, plate: str, reason: str) -> None:
        if caller := self._oversight.caller:
            caller.book.distrust(plate, reason)
            self._oversight.look_at_controls()

    def close(self, _: object) -> None:
        try:
            if self._runner:
                self._runner.close(LAST_ACTION_S)
        finally:
            self._oversight.closing()

    def _hear(self, block: Block, failed: bool) -> None:
        assert self._runner
        self._runner.hear(block, failed)
        if self._oversight.caller:
            self._oversight.caller.nudge()

    def _announce(self, question: Question | None) -> None:
        self.question = question
        if question:
            typed = "\nType your answer, then Enter." if has_keyboard() else ""
            self._oversight.alert("the run needs a hand", question.text, typed)


def _how_to_answer(question: Question) -> str:
    if question.choices == ("retry",):
        return "See to it, then give the same command again."
    options = " or ".join(f"--answer {question.key}:{choice}" for choice in question.choices)
    return f"See to it, then give the same command with {options}."
