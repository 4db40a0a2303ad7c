"""A plate run as a source of findings. The rig has a thread of its own, to finish its action in."""

import queue
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from ...spectra.block import Block, Finding, Remark
from ..drivers.errors import DeviceError, NotClearedError, NothingMovedError, is_silence
from .clean import CleanPlates
from .desk import Desk, StoppedError, question
from .devices import Devices, TrackedTray
from .handling import Handler, Progress
from .log import ActionLog, RigState
from .measuring import Measurer
from .plan import Plan
from .wells import missing_wells

LEAST_TRIES = 4
LONGEST_PAUSE_S = 10


class PlateRunner:
    def __init__(
        self,
        plan: Plan,
        devices: Devices,
        run_folder: Path,
        desk: Desk,
        progress: Progress,
        clean: CleanPlates | None = None,
        measures_clean: bool = False,
    ) -> None:
        self._plan, self._desk, self._progress = plan, desk, progress
        self._log = log = ActionLog(run_folder)
        self.state = state = log.state() or RigState(plan.order, measures_clean, len(plan.order))
        log.record("opened", state)
        self._tray = tray = TrackedTray(devices.tray)
        self.handler = Handler(plan, devices, tray, log, state, desk, progress)
        self._measurer = Measurer(plan, devices.reader, tray, log, state, desk, clean, run_folder)
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._crash: Exception | None = None
        self._failures: list[float] = []  # their times, since the last step that succeeded
        self.completed = False
        self.on_progress: Callable[[], None] = lambda: None

    def hear(self, block: Block, failed: bool) -> None:
        self._measurer.hear(block, failed)

    def findings(self) -> Iterator[Finding | None]:
        """A run that was stopped never ends, so that it is not taken for complete."""
        self._thread.start()
        while True:
            working = self._thread.is_alive()
            try:
                yield self._desk.findings.get(timeout=0.05)
            except queue.Empty:
                if self._crash:
                    raise self._crash from None
                if self.completed and not working:
                    return
                if not working:
                    self._desk.stop.set()
                yield None

    def close(self, patience: float) -> None:
        """Lets the action in hand end. One that takes longer is settled on resuming."""
        self._desk.stop.set()
        if self._thread.is_alive():
            self._thread.join(patience)
        if not self._thread.is_alive():
            self._log.close()

    def _work(self) -> None:
        state = self.state
        try:
            self._measurer.hand_in_earlier()
            while state.waiting or state.at or state.question or self.handler.interrupted:
                self._desk.checkpoint()
                try:
                    self._step()
                except DeviceError as error:
                    self._cope(error)
            self._report_missing()
            self.completed = True
        except StoppedError:
            return
        except Exception as error:
            self._crash = error

    def _step(self) -> None:
        state, plate = self.state, self.state.plate
        if state.question:
            self.handler.take_answer(self._desk.ask(state.question))
            self._measurer.forget_background()
        elif not self.handler.prepared:
            self.handler.prepare()
            return
        elif state.at != "tray" or state.leaving or plate is None:
            self.handler.step()
        elif not self._measurer.step(plate):
            self._progress.set_state(plate, "done")
            state.leaving = True
            state.finished.append(plate)
            self._log.record("measured", state)
            count = f"{len(state.finished)} of {len(state.order)}"
            self._desk.findings.put(Remark(f"Plate {plate} is measured ({count})."))
        self._failures.clear()
        self.on_progress()

    def _cope(self, error: DeviceError) -> None:
        """Nothing is repeated here: the next step first settles what this one left unknown."""
        may_pass = isinstance(error, NothingMovedError) or is_silence(error)
        if self.handler.interrupted or isinstance(error, NotClearedError):
            self.handler.prepared = False
            if isinstance(error, NotClearedError) or not may_pass:
                return self.handler.call_for_hand(str(error))
        elif not self.handler.prepared and not may_pass:
            return self.handler.call_for_hand(str(error))
        self._failures.append(time.monotonic())
        tries, waited = len(self._failures), self._failures[-1] - self._failures[0]
        if may_pass and (tries < LEAST_TRIES or waited < self._plan.rig.plates.retry_seconds):
            if tries == 1:
                self._desk.findings.put(Remark(f"{error} Spectide is recovering.", "warning"))
            return self._desk.wait_until(
                lambda: False, min(0.02 * 3 ** min(tries, 9), LONGEST_PAUSE_S)
            )
        choices = {"retry": "you have seen to it, and moved no plate"}
        self._desk.ask(question("device", str(error), choices))
        self._failures.clear()
        self._tray.forget()
        self._measurer.forget_background()
        self.handler.prepared = False
        return None

    def _report_missing(self) -> None:
        for plate in self._plan.order:
            if plate not in self.state.finished:
                self._progress.set_state(plate, "set aside")
                self._desk.findings.put(Remark(f"Plate {plate} was not measured whole.", "error"))
            if not self.state.clean:
                self._desk.findings.put(missing_wells(self._plan.wells(plate)))
