"""`watch` on a simulated slide, whose tiles come in bursts just before each fault."""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from urllib.request import urlopen

import pandas as pd
import psutil

from spectide import open_run
from spectide.acquisition.simulator.phantom import Slide
from spectide.app.simulations.slide import set_up_microscope
from spectide.stream.journal.reader import JournalReader
from spectide.stream.remote.keys import make_keys

from .faults_link import Proxy
from .faults_processes import Command, require, wait_until
from .faults_trial import WORKER, Trial, fingerprint

BURST = 4  # tiles
# Python runs this in each process of a trial. It stands in for a reader that crashes on one file.
CRASHER = """\
import os, signal, sys
def crash(event, arguments):
    if event == "open" and str(arguments[0]).endswith(".dmd"):
        if os.path.exists(os.path.join(os.path.dirname(__file__), os.path.basename(arguments[0]))):
            os.kill(os.getpid(), signal.SIGKILL)
if sys.orig_argv[-1].endswith("workers.worker_start"):
    sys.addaudithook(crash)
"""


@dataclass(frozen=True)
class Measured:
    """A whole slide, and the results of an undisturbed run on it."""

    tiles: Path
    model: Path
    results: pd.DataFrame


def measured_slide(folder: Path, across: int, down: int) -> Measured:
    slide = Slide(seed=0, tiles_x=across, tiles_y=down, side=8, points=120)
    (tiles,) = {tile.parent for tile in set_up_microscope(folder, slide).scan(0)}
    model, run = folder / "model.onnx", folder.with_name("undisturbed slide")
    with closing(Command("classify", tiles, "-m", model, "-o", run, "--workers", 1)) as command:
        require(command.ended() == 0, "an undisturbed run ends with status 0")
    return Measured(tiles, model, open_run(run).results(probabilities=True))


class SlideTrial(Trial):
    options: tuple[object, ...] = ("--headless", "--workers", 1)

    def __init__(self, folder: Path, seed: int, mount: bool, slide: Measured) -> None:
        super().__init__(folder, seed, mount)
        self._slide, self._tiles, self._crasher = slide, folder / "tiles", folder / "crasher"
        self._to_come = sorted(slide.tiles.glob("*.dmd"))
        self.chance.shuffle(self._to_come)
        self._written: dict[str, tuple[int, str]] = {}
        self._tiles.mkdir()
        self._crasher.mkdir()
        (self._crasher / "sitecustomize.py").write_text(CRASHER)
        self._write(next(slide.tiles.glob("*.dmt")), self._tiles)

    def arguments(self) -> list[object]:
        return ["watch", self._tiles, "-m", self._slide.model, "-o", self.run, *self.options]

    def start(self) -> None:
        path = os.pathsep.join(filter(None, [str(self._crasher), os.environ.get("PYTHONPATH")]))
        self.spectide = self.command(*self.arguments(), environment={"PYTHONPATH": path})
        self.connect()
        self._await(lambda: self.spectide.said("Watching"), "the run starts")

    def connect(self) -> None:
        """For a run whose workers must be shown the way."""

    def is_over(self) -> bool:
        return len(self._to_come) < 2 * BURST

    def stir(self) -> None:
        self.measure(BURST)
        time.sleep(self.chance.uniform(0.01, 0.05))  # a tile is read once it is still for 16 ms

    def measure(self, count: int, folder: Path | None = None) -> None:
        for _ in range(min(count, len(self._to_come))):
            self._write(self._to_come.pop(), folder or self._tiles)

    def keep_busy_until(self, condition: Callable[[], object], promise: str) -> None:
        self.measure(BURST)
        self._await(condition, promise)

    def recover(self) -> None:
        self.measure(1)
        tiles = {name for name in self._written if name.endswith(".dmd")}
        self._await(lambda: self._with_outcome("classified") == tiles, "every tile is classified")
        self.check(tiles)

    def finish(self) -> None:
        self.measure(len(self._to_come))
        self.recover()
        self.spectide.press_ctrl_c()
        require(self.spectide.ended() == 0, "a complete run ends with status 0")
        self.check_next_run([*self.arguments()[:6], *SlideTrial.options, "--idle-exit", 0])
        results = open_run(self.run).results(probabilities=True)
        require(results.equals(self._slide.results), "the whole map equals the undisturbed one")

    def take_folder_away(self) -> None:
        before, away = self.spectide.said("out of reach"), self.folder / "away"
        self._tiles.rename(away)
        self.measure(2, away)
        self._await(lambda: self.spectide.said("out of reach") > before, "the user hears of it")
        time.sleep(self.chance.uniform(0, 1))
        away.rename(self._tiles)

    def crashing_block(self) -> None:
        """It fails alone, and is classified when the run is resumed without the cause."""
        name = self._to_come[-1].name
        (self._crasher / name).touch()
        self.measure(BURST)
        others = {tile for tile in self._written if tile.endswith(".dmd")} - {name}
        self._await(
            lambda: (
                (self._with_outcome("failed"), self._with_outcome("classified")) == ({name}, others)
            ),
            "a block that crashes workers fails, and no other",
        )
        (self._crasher / name).unlink()
        self.spectide.press_ctrl_c()
        require(self.spectide.ended() == 1, "a run with a failed tile ends with status 1")
        self.start()

    def _write(self, original: Path, folder: Path) -> None:
        self._written[original.name] = fingerprint(Path(shutil.copy(original, folder)))

    def _await(self, condition: Callable[[], object], promise: str) -> None:
        wait_until(lambda: not self.spectide.is_running or condition(), promise)
        require(self.spectide.is_running, "the run goes on")

    def _with_outcome(self, outcome: str) -> set[str]:
        with JournalReader(self.run) as reader:
            return {entry.source for entry in reader.entries() if entry.outcome == outcome}

    def check(self, tiles: set[str]) -> None:
        run, expected = open_run(self.run), self._slide.results
        found = run.results(probabilities=True).query("status != 'missing'")
        expected = expected[expected["source"].isin(tiles)]
        require(
            found.reset_index(drop=True).equals(expected.reset_index(drop=True)),
            "the results equal those of an undisturbed run",
        )
        ever = run.sources(history=True).query("outcome == 'classified'")
        require(sorted(ever["source"]) == sorted(tiles), "nothing is counted twice")
        raw = {path.name: fingerprint(path) for path in self._tiles.iterdir()}
        require(raw == self._written, "the raw files are untouched")


class ViewedTrial(SlideTrial):
    options = ("--no-browser", "--workers", 2)

    def kill_viewer(self) -> bool:
        viewers = self.spectide.helpers("viewer.process")
        for viewer in viewers:
            viewer.kill()
        return bool(viewers)

    def freeze_viewer(self) -> bool:
        viewers = self.spectide.helpers("viewer.process")
        for viewer in viewers:
            viewer.suspend()
            self.recover()
            viewer.resume()
            url = next(line for line in self.spectide.lines if line.startswith("Viewer"))
            with urlopen(url.split()[-1], timeout=60) as page:
                require(page.status == 200, "the viewer answers again")
        return bool(viewers)


class RemoteTrial(SlideTrial):
    """The only worker is behind the proxy."""

    def __init__(self, folder: Path, seed: int, mount: bool, slide: Measured) -> None:
        super().__init__(folder, seed, mount, slide)
        self._keys = folder / "keys"
        make_keys(self._keys)
        self.options = ("--headless", "--workers", 0, "--listen", 0, "--keys", self._keys)
        self._proxy = self.stack.enter_context(closing(Proxy()))
        self._start_host()

    def connect(self) -> None:
        self._await(lambda: self.spectide.said("can join"), "the run listens")
        line = next(line for line in self.spectide.lines if "can join" in line)
        self._proxy.target = int(line.rpartition(":")[2])

    def worker(self) -> psutil.Process | None:
        return next(iter(self._host.helpers(WORKER)), None)

    def kill_worker_host(self) -> None:
        self._kill(self._host)
        self._start_host()

    def cut_link(self) -> None:
        self._proxy.cut()
        time.sleep(self.chance.uniform(0, 1))
        self.connect()

    def delay_link(self) -> None:
        self._proxy.delay = self.chance.uniform(0.02, 0.15)
        self.recover()
        self._proxy.delay = 0

    def silence_link(self) -> None:
        """For longer than either side waits, with the connection left open."""
        before = self.spectide.said("fell silent")
        self._proxy.flowing.clear()
        self.keep_busy_until(lambda: self.spectide.said("fell silent") > before, "silence is heard")
        self._proxy.flowing.set()

    def finish(self) -> None:
        super().finish()
        self._host.press_ctrl_c()
        require(self._host.ended() == 0, "Ctrl-C ends the worker")

    def _start_host(self) -> None:
        options = ["--connect", self._proxy.port, "--keys", self._keys, "--workers", 1]
        self._host = self.command("worker", *options)
