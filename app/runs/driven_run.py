"""What plate runs and map runs share: a runner, its operator and its watchdog on the pipeline."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Generic, TypeVar

from ...acquisition.desk import Desk
from ...acquisition.drivers.manual import Operator
from ...acquisition.drivers.protocols import Device
from ...acquisition.driving import Runner
from ...acquisition.rig_file import Alarms
from ...models.model import Model, load_model
from ...spectra.block import Block, Finding, Question, Standing
from ...spectra.errors import SpectideError
from ...stream.control import NotLiveError, OperatorAnswer, Pause, Resume, send
from .oversight import Oversight
from .pipeline import Hooks, Opened, Outcome, Settings, run_source
from .terminal import Terminal, has_keyboard

LAST_ACTION_S = 90  # that a stop waits for the scan or move in hand
Rig = TypeVar("Rig", bound=Runner)


class DrivenRun(ABC, Generic[Rig]):
    _runner: Rig

    def __init__(
        self, folder: Path, oversight: Oversight, alarms: Alarms, devices: Sequence[Device]
    ) -> None:
        self._folder, self._oversight = folder, oversight
        self._alarms, self._connected = alarms, devices
        self._question: Question | None = None

    @abstractmethod
    def start(self, opened: Opened, desk: Desk) -> Rig:
        """Once the journal is open. Nothing moves yet."""

    @abstractmethod
    def committed(self, answers: Sequence[tuple[Block, object]]) -> None: ...

    @abstractmethod
    def known(self, block: Block) -> None: ...

    @abstractmethod
    def switching(self, model: Model) -> None:
        """May refuse a model that is applied to the live run."""

    def run(
        self,
        model: Model,
        settings: Settings,
        answer: tuple[str, str] | None,
        on_done: Callable[[], None],
    ) -> int:
        """Returns the exit status."""
        attended, oversight = not settings.headless or has_keyboard(), self._oversight

        def done(outcome: Outcome) -> None:
            oversight.done(outcome, notify=self._question is None)
            if self._question:
                print(f"The run needs a hand. {_how_to_answer(self._question)}", file=sys.stderr)
            on_done()

        hooks = Hooks(
            opened=lambda opened: self._open(opened, Desk(opened.stop, attended, answer)),
            committed=self.committed,
            known=self.known,
            switching=self.switching,
            command=self._command,
            remark=oversight.remark,
            closing=self._close,
            done=done,
        )
        settings = replace(settings, wells=True)
        return oversight.exit_status(run_source(self._source, model, self._folder, settings, hooks))

    def _open(self, opened: Opened, desk: Desk) -> None:
        self._desk, self._runner = desk, self.start(opened, desk)
        self._runner.on_progress = self._oversight.feed
        terminal = Terminal(desk)
        for device in self._connected:
            if isinstance(device, Operator):
                device.ask = terminal.ask
        terminal.start()
        advice = "Look at the rig, and for a dialog in OPUS."
        self._oversight.watch(self._alarms.silence_minutes, advice, lambda: desk.standing.paused)

    def _source(self, opened: Opened) -> Iterator[Finding | None]:
        for finding in self._runner.findings():
            if isinstance(finding, Standing):
                self._announce(finding.question)
            yield finding

    def _command(self, command: object) -> None:
        match command:
            case Pause():
                self._desk.pause()
            case Resume():
                self._desk.resume()
            case OperatorAnswer():
                self._desk.answer(command.question, command.answer)

    def _close(self, _: object) -> None:
        try:
            self._runner.close(LAST_ACTION_S)
        finally:
            self._oversight.closing()

    def _announce(self, question: Question | None) -> None:
        self._question = question
        if question:
            typed = "\nType your answer, then Enter." if has_keyboard() else ""
            self._oversight.alert("the run needs a hand", question.text, typed)


def passed_on(answer: tuple[str, str] | None, run_folder: Path) -> bool:
    """Whether there is an answer, and a live run has taken it."""
    if answer:
        with suppress(NotLiveError):
            send(run_folder, OperatorAnswer(*answer))
            print("The Spectide that is running has taken the answer.")
            return True
    return False


def infrared_model(path: Path) -> Model:
    model = load_model(path, threads=1)
    if model.card.axis.unit != "cm-1" or model.card.kind == "intensity":
        raise SpectideError(
            f"{path} is for {model.card.kind} over {model.card.axis.unit}, and the rig "
            "measures infrared absorbance. Name another model."
        )
    return model


def show_dry_run(rig: Path, alarms: Alarms, plan: Iterable[str]) -> None:
    with Oversight(rig, alarms.notify):
        print("\n".join(plan))
    print("This was a dry run: no device was contacted, and nothing was written.")


def _how_to_answer(question: Question) -> str:
    if question.choices == ("retry",):
        return "See to it, then give the same command again."
    options = " or ".join(f"--answer {question.key}:{choice}" for choice in question.choices)
    return f"See to it, then give the same command with {options}."
