"""The simulated rig, a plate run and its report, and how well the calls agree with the truth."""

import tempfile
from pathlib import Path
from typing import Literal

import pandas as pd

from ...acquisition.action_log import logged
from ...acquisition.plates.rig import PlateRig
from ...acquisition.rig import load_rig
from ...spectra.errors import SpectideError
from ...stream.run import open_run
from ..exports.exporting import export_run
from ..runs.pipeline import Settings
from ..runs.plate_run import run_plates
from .plates import PlateSimulation, simulated_plates

USUAL_SPEED = 700  # a night's three plates in about a minute


def run_plate_demo(
    output: Path | None,
    plates: int,
    seed: int,
    speed: float | None,
    settings: Settings,
    wells: Literal[24, 96, 384] = 384,
) -> int:
    run = (output or Path(tempfile.mkdtemp(prefix="spectide-demo-"), "run")).resolve()
    print("Preparing plates, and a model trained on other simulated patients.", flush=True)
    speed = USUAL_SPEED if speed is None else speed
    folder = run.parent / f"{run.name}-plates"
    with simulated_plates(
        folder, plates, seed=seed, wells=wells, speed=speed, timeout=20
    ) as simulation:
        _put_back(simulation, run)

        def report() -> None:
            for line in agreement(run, simulation.truth):
                print(line)
            for name in ("report.html", "wells.csv"):
                for path in export_run(run, run / name):
                    print(f"Wrote {path}", flush=True)

        rig = load_rig(simulation.rig)
        assert isinstance(rig, PlateRig)
        return run_plates(rig, run, settings, on_done=report)


def agreement(run: Path, truth_file: Path) -> list[str]:
    truth = pd.read_csv(truth_file, dtype=str).groupby("patient")["label"].first()
    patients = open_run(run).patients()
    settled = patients[patients["status"] != "waiting"]
    called = settled[settled["status"] == "called"]
    if called.empty:
        return []
    right = int((called["call"] == called["patient"].map(truth)).sum())
    return [
        "Agreement with the simulated truth:",
        f"  {right / len(called):6.1%} of the calls are right ({right} of {len(called)})",
        f"  {len(called) / len(settled):6.1%} of the patients have a call ({len(settled)} in all)",
    ]


def _put_back(simulation: PlateSimulation, run: Path) -> None:
    """The simulated rig ends with the demo, so resuming sets it up as the run's log has it."""
    state, _ = logged(run)
    if state is None:
        return
    deck = simulation.cell.deck
    if (
        state.reach
        or state.homing
        or state.question
        or len(state.order) != len(deck.stacks["input"])
    ):
        raise SpectideError(
            f"The demo in {run} was killed while its simulated arm moved, or has other plates. "
            "Give another folder to -o."
        )
    for _ in range(state.stacked):
        deck.stacks["output"].append(deck.stacks["input"].pop())
    if state.at == "tray":
        deck.stacks["tray"].append(deck.stacks["input"].pop())
    elif state.at == "gripper":
        deck.held, deck.closed = deck.stacks["input"].pop(), True
        deck.arm, simulation.cell.arm.homed = tuple(simulation.cell.tables["loader"]["safe"]), True
