"""Where the runner meets its operator: pauses, stops, questions and answers."""

import queue
import time
from collections.abc import Callable, Sized
from threading import Event

from ..spectra.block import Finding, Question, Receipt, Remark, Standing
from ..spectra.errors import SpectideError

POLL_S = 0.02
RESULT_PATIENCE_S = 300  # as a scan whose file has gone gets no result


class StoppedError(Exception):
    """The run is to end here, and can be resumed."""


class Desk:
    """`attended` says whether an answer can come. Any thread may pause, resume and answer."""

    def __init__(self, stop: Event, attended: bool, given: tuple[str, str] | None = None) -> None:
        self.stop, self.attended, self._given = stop, attended, given
        self.findings: queue.SimpleQueue[Finding] = queue.SimpleQueue()
        self.standing = Standing()
        self._pausing = False
        self._answers: queue.SimpleQueue[tuple[Question, str]] = queue.SimpleQueue()

    def pause(self) -> None:
        self._pausing = True

    def resume(self) -> None:
        self._pausing = False

    def answer(self, key: str, choice: str) -> None:
        question = self.standing.question
        if question is None or question.key != key:
            raise SpectideError(f"The run is not waiting for an answer to question {key}.")
        if choice not in question.choices:
            raise SpectideError(f"Answer question {key} with {' or '.join(question.choices)}.")
        self._answers.put((question, choice))

    def checkpoint(self) -> None:
        """Called between actions, where all is at rest."""
        if self._pausing:
            self._stand(Standing(paused=True))
            self.findings.put(Remark("Paused."))
            self.wait_until(lambda: not self._pausing)
            self._stand(Standing())
            self.findings.put(Remark("Going on."))
        if self.stop.is_set():
            raise StoppedError

    def wait_until(self, condition: Callable[[], object], seconds: float = float("inf")) -> None:
        deadline = time.monotonic() + seconds
        while not condition() and time.monotonic() < deadline:
            if self.stop.is_set():
                raise StoppedError
            time.sleep(POLL_S)

    def await_journal(self) -> None:
        """Returns once the run has taken in the findings so far."""
        receipt = Receipt()
        self.findings.put(receipt)
        self.wait_until(receipt.done.is_set)

    def await_results(self, awaited: Sized, refresh: Callable[[], None]) -> None:
        """Until another thread has emptied `awaited`, or has long taken nothing from it.

        Time for which the journal is held up, as by a full disk, does not count.
        """
        waited, fewest = 0, len(awaited)
        while waited < RESULT_PATIENCE_S:
            refresh()
            self.wait_until(lambda: not awaited, 1)
            if not awaited:
                return
            self.await_journal()
            waited, fewest = (0, len(awaited)) if len(awaited) < fewest else (waited + 1, fewest)

    def ask(self, question: Question) -> str:
        given, self._given = self._given, None
        if given and given[0] == question.key and given[1] in question.choices:
            choice = given[1]
        else:
            self._stand(Standing(paused=True, question=question))
            if not self.attended:
                raise StoppedError
            asked = None
            while asked is not question:  # a second click answers nothing that comes later
                self.wait_until(self._answers.qsize)
                asked, choice = self._answers.get()
            self._stand(Standing())
        self.findings.put(Remark(f"The operator answered question {question.key}: {choice}."))
        return choice

    def _stand(self, standing: Standing) -> None:
        self.standing = standing
        self.findings.put(standing)


def question(key: str, trouble: str, choices: dict[str, str]) -> Question:
    """`choices` gives what each answer means."""
    lines = [f"  {choice}: {meaning}" for choice, meaning in choices.items()]
    return Question(key, "\n".join([trouble, *lines]), tuple(choices))
