"""Runs a page's commands as its reader would, on less data and without a browser."""

import io
import os
import re
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from threading import Event
from unittest import mock

import pytest

from spectide.app.cli import main
from spectide.app.simulations import plates
from tests.live_runs import wait_for

SMALL_SLIDE = "--tiles 2x2 --side 16 --speed 0"
# Options added to the first beginning that fits. They make a command small, and let it end.
ADDED = {
    "demo plate": "--plates 1 --wells 96 --speed 0 --headless --workers 1",
    "demo": f"{SMALL_SLIDE} -o demo --headless --workers 1",
    "simulate slide": SMALL_SLIDE,
    "simulate stage": "--rows 3 --cols 4 --speed 0 --model {slide_model}",
    "simulate plates -o lab --opus-lab": "--plates 2 --wells 96 --spoilt 0",
    "simulate plates": "--plates 1 --wells 24 --speed 0 --model {blood_model}",
    "train .*--recipe auto": "--budget 1",
    "train .*--recipe blood-mrmr-lda": "--recipe {quick_blood_recipe}",
    "watch .*--listen": "--headless",
    "watch .*--metrics": "--workers 1",
    "watch": "--headless --workers 1 --idle-exit 0.1",
    "classify .*--cluster": "",
    "classify": "--workers 1",
    "run": "--headless --workers 1",
    "view": "--no-browser",
    "worker": "--workers 1",
}
# Commands that go on until Ctrl-C, and what they print once they are at work.
LASTING = {
    "watch .*--listen": "Workers can join",
    "watch .*--metrics": "Watching",
    "view": "Press Ctrl-C",
    "worker": "",
}


def first_fit(table, words):
    line = " ".join(words)
    return next((value for start, value in table.items() if re.match(rf"{start}\b", line)), None)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def fetch(url):
    assert url.startswith("http://127.0.0.1:")
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
            return reply.read().decode()
    except urllib.error.HTTPError as refusal:
        refusal.close()
        return ""


def spectide(*arguments, status=0):
    """In this process, which saves seconds of imports. Returns what it printed."""
    printed = io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["spectide", *map(str, arguments)]),
        redirect_stdout(printed),
        redirect_stderr(printed),
        pytest.raises(SystemExit) as ending,
    ):
        main()
    assert ending.value.code == status, printed.getvalue()
    return printed.getvalue()


class Terminal:
    def __init__(self, folder, stack, stock):
        self._folder, self._stack, self._stock = folder, stack, stock
        # The docs' examples of addresses, and the loopback ones that stand in for them.
        self.addresses = {
            "192.168.1.20:5555": f"127.0.0.1:{free_port()}",
            "9464": str(free_port()),
        }

    def run(self, words):
        for example, address in self.addresses.items():
            words = [word.replace(example, address) for word in words]
        assert not re.search(r"\b(?!127\.)\d+\.\d+\.\d+\.\d+", " ".join(words)), "no stand-in"
        program, *given = words
        if program == "curl":
            return wait_for(lambda: fetch(*given))  # a run is unhealthy while its workers start
        assert re.fullmatch(r"\./run|(\S*/)?spectide", program), "Teach this, or list it in NOT_RUN"
        added = [
            word.format_map(vars(self._stock)) for word in (first_fit(ADDED, given) or "").split()
        ]
        if given[:2] in (["simulate", "stage"], ["simulate", "plates"]):
            return self._simulate([*given, *added])
        if (sign := first_fit(LASTING, given)) is None:
            return spectide(*given, *added)
        printed = self._start([*given, *added], sign)
        if given[0] == "view":
            assert "<title>" in fetch(re.search(r"http://\S+", printed)[0])
        return printed

    def _simulate(self, arguments):
        """On a thread, where the end of the page stands in for Ctrl-C."""
        listening, ended = Event(), Event()

        def serve(_):
            listening.set()
            ended.wait()

        with mock.patch.object(plates, "serve", serve), mock.patch("signal.signal"):
            thread = self._stack.enter_context(ThreadPoolExecutor(1))
            simulating = thread.submit(spectide, *arguments)
            self._stack.callback(simulating.result)
            self._stack.callback(ended.set)
            wait_for(lambda: listening.is_set() or simulating.done())
        return "" if listening.is_set() else simulating.result()

    def _start(self, arguments, sign):
        log = self._folder.parent / f"{time.monotonic_ns()}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                [sys.executable, "-m", "spectide", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                env=os.environ | {"PYTHONUNBUFFERED": "1"},
            )

        def end():
            was_at_work = process.poll() is None
            process.terminate()
            process.wait()
            assert was_at_work, log.read_text()
            assert "Traceback" not in log.read_text(), log.read_text()

        self._stack.callback(end)
        wait_for(lambda: sign in log.read_text() or process.poll() is not None)
        return log.read_text()
