"""The time from a well's file to its committed verdict, and from a last well to its call."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from spectide import open_run
from spectide.app.plate_simulation import simulated_plates

SPEED = 250  # times real time: a well every 60 ms or so


def main(wells: int = 384) -> None:
    with tempfile.TemporaryDirectory(prefix="spectide-plates-") as scratch:
        folder = Path(scratch, "run")
        with simulated_plates(Path(scratch, "rig"), 1, wells=wells, speed=SPEED) as simulation:  # type: ignore[arg-type]
            command = [sys.executable, "-m", "spectide", "run", simulation.rig, "-o", folder]
            subprocess.run(
                [*command, "--headless"], stdin=subprocess.DEVNULL, capture_output=True, check=True
            )
        run = open_run(folder)
        sources = run.sources(history=True)
        # At this speed the first wells come before the workers have started, unlike a real rig's.
        started = sources["committed"].min()
        sources = sources[sources["written"] > started]
        last_well = run.wells().groupby("patient")["time"].max()
        last_well = last_well[last_well > started]
        calls = run.patients().set_index("patient")["time"]
        delays = {
            "A well's file to its verdict": sources["committed"] - sources["written"],
            "A patient's last file to the call": (calls - last_well).dropna(),
        }
    print("| Simulated plate | Count | Median | 99th percentile |\n|---|---|---|---|")
    for name, delay in delays.items():
        if delay.empty:
            sys.exit("The plate ended before the workers had started. Use more wells.")
        median, high = np.percentile(delay.dt.total_seconds() * 1000, [50, 99])
        print(f"| {name} | {len(delay)} | {median:.0f} ms | {high:.0f} ms |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
