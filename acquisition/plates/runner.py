"""A plate run: one step at a time, each settled before the next."""

from pathlib import Path

from ...spectra.block import Block, Remark
from ..action_log import ActionLog, RigState
from ..desk import Desk
from ..drivers.errors import DeviceError, NotClearedError
from ..driving import Runner, may_pass
from .clean import CleanPlates
from .devices import Devices, TrackedTray
from .handling import Handler, PlateListener
from .measuring import Measurer
from .plan import Plan
from .wells import missing_wells


class PlateRunner(Runner):
    def __init__(
        self,
        plan: Plan,
        devices: Devices,
        run_folder: Path,
        desk: Desk,
        listener: PlateListener,
        clean: CleanPlates | None = None,
        measures_clean: bool = False,
    ) -> None:
        self._plan, self._listener, log = plan, listener, ActionLog(run_folder)
        super().__init__(desk, log, plan.rig.plates.retry_seconds)
        self.state = state = log.state() or RigState(plan.order, measures_clean, len(plan.order))
        if measures_clean:
            state.blanks = {plate: plan.blank(plate) for plate in plan.order}
        log.record("opened", state)
        self._tray = tray = TrackedTray(devices.tray)
        self.handler = Handler(plan, devices, tray, log, state, desk, listener)
        self._measurer = Measurer(plan, devices.reader, tray, log, state, desk, clean, run_folder)

    def hear(self, block: Block, failed: bool) -> None:
        self._measurer.hear(block, failed)

    def _work(self) -> None:
        state = self.state
        self._measurer.hand_in_earlier()
        while state.waiting or state.at or state.question or self.handler.interrupted:
            self._desk.checkpoint()
            try:
                self._step()
            except DeviceError as error:
                self._cope(error)
        self._report_missing()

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
            self._listener.set_state(plate, "done")
            state.leaving = True
            state.finished.append(plate)
            self._log.record("measured", state)
            count = f"{len(state.finished)} of {len(state.order)}"
            self._desk.findings.put(Remark(f"Plate {plate} is measured ({count})."))
        self._failures.clear()
        self.on_progress()

    def _cope(self, error: DeviceError) -> None:
        """Nothing is repeated here: the next step first settles what this one left unknown."""
        if self.handler.interrupted or isinstance(error, NotClearedError):
            self.handler.prepared = False
            if isinstance(error, NotClearedError) or not may_pass(error):
                return self.handler.call_for_hand(str(error))
        elif not self.handler.prepared and not may_pass(error):
            return self.handler.call_for_hand(str(error))
        if self._wait_or_ask(error, "you have seen to it, and moved no plate"):
            self._tray.forget()
            self._measurer.forget_background()
            self.handler.prepared = False
        return None

    def _report_missing(self) -> None:
        for plate in self._plan.order:
            if plate not in self.state.finished:
                self._listener.set_state(plate, "set aside")
                self._desk.findings.put(Remark(f"Plate {plate} was not measured whole.", "error"))
            if not self.state.clean:
                self._desk.findings.put(missing_wells(self._plan.wells(plate)))
