"""What a run does when it is told to pause, resume or stop, or is given the operator's answer."""

from collections.abc import Callable
from threading import Event

from ..spectra.block import Remark, Standing
from ..spectra.errors import SpectideError
from .control import OperatorAnswer, Pause, Steering, Stop
from .run_log import RunLog


class Helm:
    """A source that drives an instrument has an `owner`, who pauses it where that is safe."""

    def __init__(self, log: RunLog, owner: Callable[[Steering], None] | None) -> None:
        self.standing = Standing()
        self.holds_workers = False
        self._log, self._owner = log, owner

    def obey(self, command: Steering, stop: Event) -> None:
        if isinstance(command, OperatorAnswer):
            self._answer(command)
            return
        if self._owner:
            self._owner(command)
        else:
            self.holds_workers = isinstance(command, Pause)
        if isinstance(command, Stop):
            stop.set()
        self._log.tell(Remark(f"The operator asked to {type(command).__name__.lower()}."))

    def _answer(self, given: OperatorAnswer) -> None:
        question = self.standing.question
        if not (self._owner and question and question.key == given.question):
            raise SpectideError("The run is not waiting for an answer to this question.")
        if question.choices and given.answer not in question.choices:
            raise SpectideError(f"Answer with one of: {', '.join(question.choices)}.")
        self._owner(given)
        self.standing = Standing(self.standing.paused)  # so that a second click is refused
        self._log.tell(Remark(f"{question.text} The operator answered: {given.answer}"))
