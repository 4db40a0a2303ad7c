"""python -m benchmarks.faults: seeded faults on real processes, with checks after each. Linux only.

A seed fixes the faults, their order and the delays before them, but not the scheduling.
"""

import argparse
import random
import sys
import tempfile
import traceback
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from .faults_plates import PlateTrial, called_plates
from .faults_slides import RemoteTrial, SlideTrial, ViewedTrial, measured_slide
from .faults_trial import Trial

ANYWHERE = {
    "kill_coordinator": 2,
    "freeze_coordinator": 3,
    "kill_worker": 3,
    "freeze_worker": 3,
    "fill_disk": 3,
    "second_on_same_run": 1,
    "ctrl_c": 1,
}
LOCAL = ANYWHERE | {"kill_while_resuming": 1, "freeze_worker_for_good": 1, "ctrl_c_on_full_disk": 1}
LINK = {"cut_link": 5, "delay_link": 3, "silence_link": 1, "kill_worker_host": 1}
PLANS = {  # how often each fault strikes in one run
    "slide": LOCAL | {"take_folder_away": 4, "crashing_block": 1},
    "viewed": ANYWHERE | {"take_folder_away": 2, "freeze_viewer": 3, "kill_viewer": 1},
    "remote": ANYWHERE | LINK | {"take_folder_away": 2},
    "plates": LOCAL | {"second_on_same_instrument": 1},
}
Maker = Callable[[Path, int, bool], Trial]


def prepare(folder: Path, kinds: list[str]) -> dict[str, Maker]:
    makers: dict[str, Maker] = {}
    if set(kinds) - {"plates"}:
        slide = measured_slide(folder / "slide", 14, 14)
        for kind, trial in {
            "slide": SlideTrial,
            "viewed": ViewedTrial,
            "remote": RemoteTrial,
        }.items():
            makers[kind] = partial(trial, slide=slide)
    if "plates" in kinds:
        makers["plates"] = partial(PlateTrial, called=called_plates(folder / "plates", 8))
    return makers


def try_one(kind: str, make: Maker, seed: int, mount: bool) -> tuple[Counter[str], bool]:
    """The faults that a run survived, and whether it kept every promise."""
    faults = list(Counter(PLANS[kind]).elements())
    random.Random(seed).shuffle(faults)
    with tempfile.TemporaryDirectory(prefix="spectide-faults-") as folder:
        trial = make(Path(folder), seed, mount)
        try:
            with trial.stack:
                trial.endure(faults)
        except Exception:
            said = [
                line for command in trial.commands[-3:] for line in ["--", *command.lines[-12:]]
            ]
            report = [
                f"FAILED: {kind}, seed {seed}, {trial.fault}",
                traceback.format_exc(-3),
                *said,
            ]
            print("\n".join(report), flush=True)
            return trial.survived, False
    print(f"{kind}, seed {seed}: {trial.survived.total()} faults", flush=True)
    return trial.survived, True


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=list(PLANS), default=list(PLANS))
    parser.add_argument("--runs", type=int, default=6, help="of each kind")
    parser.add_argument("--seed", type=int, default=0, help="of the first run of each kind")
    parser.add_argument("--jobs", type=int, default=4, help="runs at once")
    parser.add_argument("--mount", action="store_true", help="fill a tmpfs, which needs root")
    given = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(prefix="spectide-faults-") as scratch,
        ThreadPoolExecutor(given.jobs) as threads,
    ):
        makers = prepare(Path(scratch), given.kinds)
        runs = [
            (kind, threads.submit(try_one, kind, makers[kind], seed, given.mount))
            for seed in range(given.seed, given.seed + given.runs)
            for kind in given.kinds
        ]
    totals: dict[str, Counter[str]] = {kind: Counter() for kind in given.kinds}
    for kind, run in runs:
        totals[kind] += run.result()[0]
    print(f"\n{'':28}", *(f"{kind:>7}" for kind in totals))
    for fault in sorted(set().union(*totals.values())):
        print(f"{fault:28}", *(f"{total[fault]:7}" for total in totals.values()))
    failed = sum(not run.result()[1] for _, run in runs)
    survived = sum(total.total() for total in totals.values())
    print(f"{survived} faults survived in {len(runs)} runs; {failed} runs broke a promise.")
    sys.exit(bool(failed))
