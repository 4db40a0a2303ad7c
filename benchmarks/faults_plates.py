"""`run` on a simulated plate rig. A scripted operator answers from what the deck really holds."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import psutil

from spectide import open_run
from spectide.acquisition.action_log import logged
from spectide.app.simulations.plates import simulated_plates
from spectide.stream.journal.reader import JournalReader

from .faults_processes import Command, require, wait_until
from .faults_trial import Trial, fingerprint
from .soak import Tally, audit, look

WELLS, SPEED, OPTIONS = 24, 150, ("--headless", "--workers", 1)


@dataclass(frozen=True)
class Called:
    """What an undisturbed run makes of the plates."""

    plates: int
    model: Path
    wells: pd.DataFrame
    patients: pd.DataFrame


def called_plates(folder: Path, plates: int) -> Called:
    run = folder.with_name("undisturbed plates")
    with (
        simulated_plates(folder, plates, wells=WELLS, timeout=20) as simulation,
        closing(Command("run", simulation.rig, "-o", run, *OPTIONS)) as command,
    ):
        require(command.ended() == 0, f"an undisturbed run ends with status 0: {command.lines}")
    return Called(plates, simulation.model, *_answers(run))


def _answers(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    run = open_run(folder)
    wells = run.wells()[["plate", "well", "label", "confidence", "status", "reason"]]
    return wells, run.patients()[["patient", "call", "confidence", "status"]]


def _require_equal(found: pd.DataFrame, expected: pd.DataFrame, what: str) -> None:
    ours, theirs = (set(frame.to_csv().splitlines()) for frame in (found, expected))
    require(ours == theirs, f"the {what} equal an undisturbed run's: {sorted(ours ^ theirs)[:6]}")


class PlateTrial(Trial):
    def __init__(self, folder: Path, seed: int, mount: bool, called: Called) -> None:
        super().__init__(folder, seed, mount)
        self._called = called
        self._simulation = self.stack.enter_context(
            simulated_plates(
                folder / "rig", called.plates, wells=WELLS, model=called.model, speed=SPEED
            )
        )
        self._cell = self._simulation.cell
        self._raw: dict[Path, tuple[int, str]] = {}

    def arguments(self) -> list[object]:
        return ["run", self._simulation.rig, "-o", self.run, *OPTIONS]

    def start(self) -> None:
        self._resume()
        self._await_commands(4)

    def is_over(self) -> bool:
        """Near enough to its end that a fault might come too late."""
        return len(self._cell.deck.stacks["output"]) >= self._called.plates - 1

    def stir(self) -> None:
        self._await_commands(self.chance.randrange(1, 8))
        time.sleep(self.chance.uniform(0, 0.02))

    def recover(self) -> None:
        before = self._entries()
        self._await(lambda: self._entries() > before, "the run measures on")
        self._check_raw_files()
        wells, patients = _answers(self.run)
        done, called = wells["label"] != "", patients["status"] == "called"
        _require_equal(wells[done], self._called.wells[done], "wells")
        _require_equal(patients[called], self._called.patients[called], "calls")
        require(open_run(self.run).sources()["path"].dropna().is_unique, "no scan counts twice")

    def finish(self) -> None:
        self._cell.opus.clock.speed = 0
        self._await(lambda: False, "the run ends")
        require(self.spectide.ended() == 0, "a complete run ends with status 0")
        audit(self._simulation, self.run, tally := Tally())
        require(not tally.problems, f"the audit finds nothing, but: {tally.problems}")
        wells, patients = _answers(self.run)
        _require_equal(wells, self._called.wells, "wells")
        _require_equal(patients, self._called.patients, "calls")
        measured = len(self._cell.opus.measurements)
        self.check_next_run(self.arguments())
        require(len(self._cell.opus.measurements) == measured, "the next run measures nothing")
        self._check_raw_files()

    def is_refused(self, arguments: list[object]) -> bool:
        """The first is held meanwhile, or it could finish while the second starts."""
        if not self.spectide.is_running:
            return False
        self.spectide.process.suspend()
        try:
            return super().is_refused(arguments)
        finally:
            with suppress(psutil.NoSuchProcess):
                self.spectide.process.resume()

    def second_on_same_instrument(self) -> bool:
        return self.is_refused(["run", self._simulation.rig, "-o", self.folder / "other", *OPTIONS])

    def _resume(self) -> None:
        state, answer = logged(self.run)[0], []
        if state and (question := state.question):
            answer = ["--answer", f"{question.key}:{look(self._cell, question.choices)}"]
        self.spectide = self.command(*self.arguments(), *answer)

    def _await(self, condition: Callable[[], object], promise: str) -> None:
        """Or the run's end. It may stop only to ask the operator."""

        def attended() -> object:
            if self.spectide.is_running:
                return condition()
            status, state = self.spectide.ended(), logged(self.run)[0]
            if status:
                require(status == 1 and state and state.question, "the run stops only to ask")
                self._resume()
            return not status

        wait_until(attended, promise)

    def _await_commands(self, count: int) -> None:
        def heard() -> int:
            return len(self._cell.arm.commands) + len(self._cell.opus.commands)

        before = heard()
        self._await(lambda: heard() >= before + count and self._has_opened(), "the rig is driven")

    def _has_opened(self) -> bool:
        return (self.run / "control.json").exists() and (self.run / "actions.sqlite").exists()

    def _entries(self) -> int:
        with JournalReader(self.run) as reader:
            return len(reader.entries(history=True))

    def _check_raw_files(self) -> None:
        for path in [measurement.path for measurement in self._cell.opus.measurements][:-1]:
            now = fingerprint(path)
            require(self._raw.setdefault(path, now) == now, "the raw files are untouched")
