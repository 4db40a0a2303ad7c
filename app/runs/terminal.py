"""The operator at the terminal, who answers questions and a manual loader's prompts."""

import queue
import sys
import threading

from ...acquisition.desk import Desk
from ...spectra.errors import SpectideError

HELP = "Type pause, resume or stop, then Enter."


def has_keyboard() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


class Terminal:
    """One thread reads all lines, so that no prompt that was answered elsewhere takes one."""

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._replies: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._prompting = self._ended = False
        self._thread = threading.Thread(target=self._read, daemon=True)

    def start(self) -> None:
        if has_keyboard():
            print(HELP, flush=True)
            self._thread.start()

    def ask(self, prompt: str) -> str:
        """As `input`, but a request to stop ends the wait."""
        if not has_keyboard():
            return input(prompt)
        self._prompting = True
        print(prompt, flush=True)
        self._desk.wait_until(lambda: self._replies.qsize() or self._ended)
        if self._replies.empty():
            raise EOFError
        return self._replies.get()

    def _read(self) -> None:
        # Unbuffered, as a thread that holds the buffer's lock would abort Python's exit.
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keyboard:
            for line in keyboard:
                self._hear(line.decode(errors="replace").strip())
        self._ended = True

    def _hear(self, line: str) -> None:
        desk = self._desk
        commands = {"pause": desk.pause, "resume": desk.resume, "stop": desk.stop.set}
        if line.lower() in commands:
            commands[line.lower()]()
        elif self._prompting:
            self._prompting = False
            self._replies.put(line)
        elif question := desk.standing.question:
            try:
                desk.answer(question.key, line)
            except SpectideError as error:
                print(error, flush=True)
        else:
            print(HELP, flush=True)
