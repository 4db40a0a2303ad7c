"""python -m benchmarks.soak: a stack of plates with faults, and Spectide killed at random moments.

A scripted operator answers each question from what the simulated deck really holds.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spectide import open_run
from spectide.acquisition.action_log import logged
from spectide.acquisition.simulator.faults import Faults, Kind
from spectide.acquisition.simulator.workcell import Workcell
from spectide.app.simulations.plates import PlateSimulation, simulated_plates

WIRE_FAULTS: tuple[Kind, ...] = ("lost", "late", "garbled", "silent")
MOST_STARTS = 200


@dataclass
class Tally:
    wells: int = 0
    kills: int = 0
    kills_in_arm_moves: int = 0
    faults: Counter[str] = field(default_factory=Counter)
    questions: list[str] = field(default_factory=list)
    measured_again: int = 0  # after a failed quality test
    problems: list[str] = field(default_factory=list)


def soak(
    folder: Path, plates: int, wells: int, kills: int, rate: float, seed: int, **simulating: Any
) -> Tally:
    """`rate` is each wire fault's chance per command. Half of the kills are aimed at the arm."""
    rates = dict.fromkeys(WIRE_FAULTS, rate) | {"missed_grip": 0.05, "unread": 0.1}
    faults, chance, tally = Faults(rates=rates, seed=seed), random.Random(seed), Tally()  # type: ignore[arg-type]
    run = folder / "run"
    options = {"seed": seed, "wells": wells, "faults": faults, "timeout": 0.5, **simulating}
    with simulated_plates(folder / "rig", plates, **options) as simulation:
        cell = simulation.cell
        moments = [
            (cell.arm.commands, chance.randrange(1, 90 * plates))
            if number % 2
            else (cell.opus.commands, chance.randrange(1, int(2.7 * plates * (wells - 1))))
            for number in range(kills)
        ]
        answer: list[str] = []
        for _ in range(MOST_STARTS):
            status = _drive(simulation.rig, run, answer, moments, chance)
            state, _ = logged(run)
            answer = []
            if status is None:
                tally.kills += 1
                tally.kills_in_arm_moves += bool(state and state.reach)
            elif state and state.question:
                tally.questions.append(state.question.text.splitlines()[0])
                answer = ["--answer", f"{state.question.key}:{look(cell, state.question.choices)}"]
            elif state and not (state.waiting or state.at):
                break
        tally.faults = Counter(fault.kind for fault in faults.struck)
        audit(simulation, run, tally)
    return tally


def look(cell: Workcell, choices: tuple[str, ...]) -> str:
    """What an operator does: sees where the plate is, and jogs the arm clear."""
    deck = cell.deck
    deck.arm, deck.closed = tuple(cell.tables["loader"]["safe"]), deck.held is not None
    fitting = (f"is-{deck.held}", "held") if deck.held else ("empty", "clear", "retry")
    return next(choice for choice in fitting if choice in choices)


def audit(simulation: PlateSimulation, run: Path, tally: Tally) -> None:
    cell, results = simulation.cell, open_run(run).results()
    history = open_run(run).results(history=True)
    wanted = open_run(run).wells().query("role != 'blank'")
    truly = {m.path.name: (m.plate, m.well) for m in cell.opus.measurements}
    places = list(zip(results["plate"], results["well"], strict=True))
    failed = set(history.query("status == 'failed' and measurement == 1")["source"])
    excused = {truly[name] for name in failed}
    times = Counter(truly.values())
    tally.wells, tally.measured_again = len(wanted), sum(count > 1 for count in times.values())
    checks = {
        "a well lacks its one current result": sorted(places)
        != sorted(zip(wanted["plate"], wanted["well"], strict=True))
        or (results["status"] == "missing").any(),
        "a finished measurement was repeated": any(
            count > 1 + (place in excused) for place, count in times.items()
        ),
        "a measurement was lost": not set(truly) <= set(history["source"]),
        "a result is under the wrong plate or well": [truly.get(s) for s in results["source"]]
        != places,
        "there was a collision": bool(cell.deck.collisions),
        "a plate is not on the output stack": cell.deck.stacks["output"]
        != list(dict.fromkeys(wanted["plate"])),
        "a patient is still waiting": (open_run(run).patients()["status"] == "waiting").any(),
    }
    tally.problems = [problem for problem, found in checks.items() if found]


def _drive(
    rig: Path,
    run: Path,
    answer: list[str],
    moments: list[tuple[list[str], int]],
    chance: random.Random,
) -> int | None:
    """The exit status, or None after a kill."""
    command = [sys.executable, "-m", "spectide", "run", str(rig), "-o", str(run), "--headless"]
    with (
        (run.parent / "output.txt").open("a") as output,
        subprocess.Popen(
            [*command, "--workers", "1", *answer],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        ) as process,
    ):
        heard = {id(commands): len(commands) for commands, _ in moments}
        while process.poll() is None:
            for at, (commands, count) in enumerate(moments):
                if len(commands) >= max(count, heard[id(commands)] + 3):
                    del moments[at]
                    time.sleep(chance.random() / 200)
                    process.kill()
                    return None
            time.sleep(0.001)
        return process.returncode


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"plates": 20, "wells": 384, "kills": 20, "rate": 5e-4, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    parser.add_argument("--arm", choices=["platecrane", "pf400"], default="platecrane")
    with tempfile.TemporaryDirectory(prefix="spectide-soak-") as scratch:
        found = soak(Path(scratch), **vars(parser.parse_args()))
    print(f"{found.wells:,} wells; {found.measured_again} measured again after failing quality.")
    print(f"{found.kills} kills, {found.kills_in_arm_moves} of them while the arm was out.")
    print(f"Faults: {dict(found.faults)}")
    print(f"{len(found.questions)} questions to the operator:", *found.questions, sep="\n  ")
    print("FAILED: " + "; ".join(found.problems) if found.problems else "All checks hold.")
    sys.exit(bool(found.problems))
