"""A whole plate rig on real sockets: OPUS, the HTS-XT's tray, an arm and a barcode reader."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

import msgspec

from ...spectra.errors import SpectideError
from ...spectra.wells import plate_layout
from ..drivers.arm import Station
from ..drivers.htsxt import HtsXtSettings
from .deck import INPUT, OUTPUT, SCANNER, TRAY, CollisionError, Deck, HandLoadedDeck
from .faults import Faults
from .opus import OpusSimulator, SpectrumOf
from .robots import ArmSimulator, KeyenceSimulator, PF400Simulator, PlateCraneSimulator
from .wire import Clock, Conversation, on_socket, on_terminal

Arm = Literal["platecrane", "pf400", "manual"]
SAFE = (0, 9000, 0, 100)
LEVEL_RISE = 100
PLATE_CENTRE = (62851, 68623)  # from one site's calibration, as are the gate and the way out
GATE, EJECTED = (0, 65880), (275000, 65880)
PITCH_UM = {24: 18000, 96: 9000, 384: 4500}


@dataclass(frozen=True)
class Workcell:
    """`tables` has the settings of the reader, tray, loader and barcode drivers that reach it."""

    tables: dict[str, dict[str, Any]]
    deck: Deck
    faults: Faults
    opus: OpusSimulator
    arm: ArmSimulator
    barcode: KeyenceSimulator


@contextmanager
def simulated_workcell(
    output: Path,
    plates: Sequence[str],
    spectrum_of: SpectrumOf,
    *,
    wells: Literal[24, 96, 384] = 384,
    arm: Arm = "platecrane",
    faults: Faults | None = None,
    speed: float = 0,
    timeout: float = 2,
    terminals: bool = False,
) -> Iterator[Workcell]:
    """Stacks `plates`, which are barcodes, with the first on top. Spectra go into `output`.

    With `terminals`, serial ports and OPUS's pipe are pseudo-terminals. Leaving the block raises
    `CollisionError` if `deck.collisions` is not empty.
    """
    if arm not in get_args(Arm):
        raise SpectideError(f"There is no arm {arm!r}. Choose platecrane, pf400 or manual.")
    output.mkdir(parents=True, exist_ok=True)
    faults, clock = faults or Faults(), Clock(speed)
    stations, tray = _stations(max(1, len(plates))), _tray(wells, 2 / speed if speed else 0)
    deck = (HandLoadedDeck if arm == "manual" else Deck)(plates, stations, tray)
    opus = OpusSimulator(deck, faults, clock, output, spectrum_of)
    robot = (PF400Simulator if arm == "pf400" else PlateCraneSimulator)(deck, faults, clock)
    barcode = KeyenceSimulator(deck, faults, clock)
    with ExitStack() as stack:

        def port(converse: Conversation) -> int:
            return stack.enter_context(on_socket(converse))

        def serial(converse: Conversation) -> str:
            if terminals:
                return stack.enter_context(on_terminal(converse))
            return f"socket://127.0.0.1:{port(converse)}"

        reader: dict[str, Any] = (
            {"transport": "pipe", "pipe": serial(opus.converse)}
            if terminals
            else {"host": "127.0.0.1", "port": port(opus.converse_http)}
        )
        loader: dict[str, Any] = (
            {"host": "127.0.0.1", "port": port(robot.converse), "plate_mm": 85, "open_mm": 120}
            if arm == "pf400"
            else {"port": serial(robot.converse)}
        )
        tables = {
            "reader": {
                "driver": "opus",
                **reader,
                "experiment": str(opus.output / "simulated.xpm"),
                "output": str(opus.output),
                "timeout": timeout,
                "measure_timeout": timeout + (600 / speed if speed else 0),
            },
            "tray": {"driver": "hts-xt", **_table(tray)},
            "loader": {
                "driver": arm,
                **loader,
                "safe": SAFE,
                "stations": {name: _table(station) for name, station in stations.items()},
                "timeout": timeout,
                "move_timeout": timeout + (10 / speed if speed else 0),
            },
            "barcode": {
                "driver": "keyence",
                "port": serial(barcode.converse),
                "timeout": min(timeout, 0.5),  # it is waited out whenever there is no code to see
            },
        }
        if arm == "manual":
            tables |= {name: {"driver": "manual"} for name in ("loader", "barcode")}
        stack.callback(clock.stopped.set)
        yield Workcell(tables, deck, faults, opus, robot, barcode)
    if deck.collisions:
        raise CollisionError(" ".join(deck.collisions))


def _stations(levels: int) -> dict[str, Station]:
    top = LEVEL_RISE * (levels + 10)
    return {
        name: Station(
            path=((turn, top, 0, 500),),
            grip=(turn, 0, 0, 500),
            rise=(0, LEVEL_RISE, 0, 0),
            levels=levels if name in (INPUT, OUTPUT) else 1,
        )
        for name, turn in {INPUT: -2000, SCANNER: -1000, TRAY: 1000, OUTPUT: 2000}.items()
    }


def _tray(wells: Literal[24, 96, 384], settle: float) -> HtsXtSettings:
    layout, (x, y) = plate_layout(wells), PLATE_CENTRE
    down, across = ((count - 1) * PITCH_UM[wells] // 2 for count in (layout.rows, layout.cols))
    first, last = (x + down, y - across), (x - down, y + across)
    return HtsXtSettings(wells, first, last, GATE, EJECTED, settle=min(settle, 600))


def _table(settings: msgspec.Struct) -> dict[str, Any]:
    """Without what is not set, as TOML has no null."""
    given = msgspec.structs.asdict(settings)
    return {name: value for name, value in given.items() if value is not None}
