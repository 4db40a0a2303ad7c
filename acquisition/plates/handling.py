"""Moving plates between the stacks and the tray, and finding out where an interrupted move got."""

from collections.abc import Callable
from typing import Protocol

from ...spectra.block import Remark
from ..action_log import ActionLog, RigState
from ..desk import Desk, question
from ..drivers.errors import NoPlateError, NothingMovedError
from ..drivers.protocols import ArmEvent, Recoverable, Spot
from .devices import Devices, TrackedTray
from .plan import Plan

GRIPS = 3  # that close on nothing, before a hand is called for
SHOWINGS = 2  # of a plate to the barcode reader
HELD = "the gripper holds the plate"
REMOVED = "you have taken the plate out of the rig, and it is left out of the run"


class PlateListener(Protocol):
    """Hears what becomes of each plate, on the runner's thread."""

    def set_state(self, plate: str, state: str) -> None: ...

    def distrust(self, plate: str, reason: str) -> None: ...


class Handler:
    def __init__(
        self,
        plan: Plan,
        devices: Devices,
        tray: TrackedTray,
        log: ActionLog,
        state: RigState,
        desk: Desk,
        listener: PlateListener,
    ) -> None:
        self._plan, self._devices, self._tray, self._loader = plan, devices, tray, devices.loader
        self._log, self._state, self._desk, self._listener = log, state, desk, listener
        self._stations = plan.rig.plates
        self._arm = self._loader if isinstance(self._loader, Recoverable) else None
        if self._arm:
            self._arm.report_to(self._hear)
        self.prepared = self._cleared = False
        self._empty_grips = 0

    @property
    def interrupted(self) -> bool:
        return self._state.reach is not None or self._state.homing

    def prepare(self) -> None:
        """Settles an interrupted action by queries, or calls for a hand."""
        state = self._state
        if self.interrupted:
            if self._arm is None or (state.fingers_moving and not self._settle_fingers(self._arm)):
                return self.call_for_hand("The loader's last action was interrupted.")
            self._arm.withdraw(state.reach)
            self._at_rest("withdrawn")
            self._say("The arm's last action was interrupted. It is back at its safe position.")
        cleared, self._cleared = self._cleared, False
        self._loader.prepare(state.at == "gripper", cleared=cleared)
        self._at_rest("prepared")
        self.prepared = True
        return None

    def step(self) -> None:
        """The next move of the plate that is between the stacks, or the first of a new one."""
        state, stations = self._state, self._stations
        if not state.at:
            self._pick(Spot(stations.input, state.waiting - 1))
        elif state.at == "tray":
            self._tray.eject()
            self._pick(Spot(stations.tray))
        elif not state.checked:
            self._check()
        elif state.leaving:
            self._carry(self._loader.place, Spot(stations.output, state.stacked), holding=False)
        else:
            self._tray.eject()
            self._carry(self._loader.place, Spot(stations.tray), holding=False)

    def call_for_hand(self, trouble: str) -> None:
        state = self._state
        if state.fingers_moving and state.reach:
            rests = f"the gripper is empty, and the plate sits squarely on {state.reach.station}"
            choices = {"held": HELD, "empty": rests, "removed": REMOVED}
        elif state.at == "gripper":
            choices = {"held": HELD, "removed": REMOVED}
        else:
            choices = {"clear": "the gripper is empty, and you have moved no plate"}
        self.ask(
            f"{trouble} {self._whereabouts()} Jog the arm clear: on your answer it goes straight "
            "to its safe position.",
            choices,
        )

    def ask(self, trouble: str, choices: dict[str, str]) -> None:
        """The question stands until it is answered, also through a restart."""
        self._state.questions += 1
        self._state.question = question(str(self._state.questions), trouble, choices)
        self._log.record("asked", self._state)

    def take_answer(self, choice: str) -> None:
        state = self._state
        if choice in ("held", "empty", "removed"):
            self._settle(choice != "empty")
            state.sensed = choice == "held"
        if choice == "removed":
            self._set_aside("The operator has removed it.")
            state.at, state.plate, state.leaving = "", None, False
        elif choice.startswith("is-"):
            self._admit(choice.removeprefix("is-"))
        state.question, self.prepared, self._cleared = None, False, True
        self._tray.forget()
        self._at_rest(f"answered {choice}")

    def _pick(self, spot: Spot) -> None:
        try:
            self._carry(self._loader.pick, spot, holding=True)
        except NoPlateError as error:
            self._empty_grips += 1
            if self._empty_grips < GRIPS:
                return self._say(f"{error} It tries again.")
            self._state.reach = spot
            choices = {
                "retry": f"you have set the plate straight on {spot.station}",
                "removed": f"{spot.station} has one plate fewer than that",
            }
            self.ask(f"{error} It tried {GRIPS} times. {self._whereabouts()}", choices)
        self._empty_grips = 0
        return None

    def _carry(self, action: Callable[[Spot], None], spot: Spot, holding: bool) -> None:
        self._state.reach, self._state.fingers_moving = spot, self._arm is None
        self._log.record(f"{'pick from' if holding else 'place on'} {spot.station}", self._state)
        try:
            action(spot)
        except NothingMovedError:
            self._at_rest("nothing moved")
            raise
        self._settle(holding, self._devices.senses_plate)
        self._at_rest("done")

    def _hear(self, event: ArmEvent) -> None:
        if event == "homing":
            self._state.homing = True
        elif event == "fingers moving":
            self._state.fingers_moving = True
        else:
            self._settle(event == "holding", self._devices.senses_plate)
        self._log.record(event, self._state)

    def _settle_fingers(self, arm: Recoverable) -> bool:
        """A grip of unknown outcome counts as made, as the barcode reader then tests it."""
        opened = arm.fingers_open()
        if opened is None and self._state.at == "gripper":
            return False
        if not opened and self._state.at != "gripper" and self._devices.barcode is None:
            return False
        self._settle(not opened)
        self._log.record("fingers settled", self._state)
        return True

    def _settle(self, holding: bool, sensed: bool = False) -> None:
        """Books the plate as having passed between the gripper and the spot in reach."""
        state, stations = self._state, self._stations
        state.fingers_moving = False
        if state.reach is None or holding == (state.at == "gripper"):
            return
        station = state.reach.station
        if station == stations.input:
            state.waiting += -1 if holding else 1
        if holding:
            state.at, state.sensed, state.checked = "gripper", sensed, False
        elif station == stations.tray:
            state.at = "tray"
        else:
            state.stacked += station == stations.output
            state.at, state.plate, state.leaving = "", None, False

    def _check(self) -> None:
        state, order = self._state, self._plan.order
        expected = order[min(len(order) - state.waiting, len(order)) - 1]
        if state.leaving and state.sensed:
            state.checked = True
        elif self._devices.barcode is None:
            self._admit(expected)
        elif (code := self._read_barcode()) is None:
            self._unread(expected)
        elif not state.leaving:
            self._admit(code)
        else:
            state.checked = True
            if state.plate is not None and self._plan.map.plate_named(code) != state.plate:
                self._listener.distrust(
                    state.plate, f"its barcode read {code} when it left the reader"
                )
        self._log.record("checked", state)

    def _read_barcode(self) -> str | None:
        assert self._devices.barcode
        for _ in range(SHOWINGS):
            self._state.reach = Spot(self._stations.scanner)
            self._log.record("show", self._state)
            try:
                with self._loader.showing(self._stations.scanner):
                    code = self._devices.barcode.read()
            except NothingMovedError:
                self._at_rest("nothing moved")
                raise
            self._at_rest("shown")
            if code:
                return code
        return None

    def _unread(self, expected: str) -> None:
        state, stations = self._state, self._stations
        if state.sensed:
            return self._set_aside("Its barcode cannot be read.")
        state.reach = Spot(stations.tray if state.leaving else stations.input)
        choices = {"empty": f"the gripper is empty, and the plate is on {state.reach.station}"}
        choices["held"] = HELD + ("" if state.leaving else "; if still unread, it is set aside")
        if expected and not state.leaving and expected not in state.finished:
            choices[f"is-{expected}"] = f"{HELD}, and you have seen that this is its barcode"
        trouble = f"No barcode was read, so the grip at {state.reach.station} may have missed."
        return self.ask(f"{trouble} Look at the gripper, then stand clear.", choices)

    def _admit(self, code: str) -> None:
        state, plate = self._state, self._plan.map.plate_named(code)
        if plate is None or plate not in self._plan.order:
            self._set_aside(f"Its barcode, {code}, is not among the run's plates.")
        elif plate in state.finished:
            self._listener.distrust(plate, "a second plate has the same barcode")
            self._set_aside(f"Its barcode, {code}, is that of an earlier plate.")
        else:
            state.plate, state.checked = plate, True
            self._listener.set_state(plate, "measuring")

    def _set_aside(self, reason: str) -> None:
        state = self._state
        if not state.leaving:
            number = len(self._plan.order) - state.waiting
            self._say(f"Plate {number} from the top of the stack is set aside. {reason}", True)
        if state.plate is not None and state.plate not in state.finished:
            self._listener.set_state(state.plate, "set aside")
        state.leaving = state.checked = True

    def _whereabouts(self) -> str:
        state, stations = self._state, self._stations
        plate = f"plate {state.plate}" if state.plate else "a plate"
        return (
            f"By the log, {stations.input} holds {state.waiting} and {stations.output} holds "
            f"{state.stacked}" + (f", with {plate} last in the {state.at}." if state.at else ".")
        )

    def _at_rest(self, step: str) -> None:
        state = self._state
        state.reach, state.fingers_moving, state.homing = None, False, False
        self._log.record(step, state)

    def _say(self, message: str, is_fault: bool = False) -> None:
        self._desk.findings.put(Remark(message, "error" if is_fault else "warning"))
