"""`spectide run` with a mapping rig: the checks, then the runner wired to the pipeline."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from ...acquisition.desk import Desk
from ...acquisition.driving import require_ready
from ...acquisition.mapping.plan import MapPlan
from ...acquisition.mapping.rig import MapRig
from ...acquisition.mapping.runner import MapRunner
from ...acquisition.mapping.survey import NO_ANSWER, Answer
from ...models.model import Model
from ...spectra.block import Block
from ...spectra.errors import SpectideError
from ...stream.journal.format import JOURNAL, MAP_GRID
from ...stream.journal.inferred import count_inferred
from ...stream.journal.reader import JournalReader
from ...stream.journal.records import DTYPES, Result
from ..monitoring.progress import say
from .driven_run import DrivenRun, infrared_model, passed_on, show_dry_run
from .instrument_lock import Instruments
from .oversight import Oversight
from .pipeline import Opened, Settings

HEARD = ("status", "class_index", "probability")  # of a point's stored answer


def run_map(
    rig: MapRig,
    run_folder: Path,
    settings: Settings,
    *,
    answer: tuple[str, str] | None = None,
    on_done: Callable[[], None] = lambda: None,
) -> int:
    """Returns the exit status."""
    if passed_on(answer, run_folder):
        return 0
    with ExitStack() as held:
        plan = held.enter_context(closing(MapPlan.of(rig)))
        model = _checked(plan, run_folder)
        instruments = Instruments(rig)
        held.enter_context(instruments.held())
        with Oversight(run_folder, rig.alarms.notify) as oversight:
            require_ready(plan.all())
            say("\n".join(plan.describe()))

            def done() -> None:
                held.close()  # the viewer may stay open while the next run drives the rig
                _count_inferred(run_folder)
                on_done()

            return _Run(plan, run_folder, oversight, instruments).run(model, settings, answer, done)


def dry_run(rig: MapRig, run_folder: Path | None) -> None:
    """All the checks that need no device, and the plan."""
    with closing(MapPlan.of(rig)) as plan:
        _checked(plan, run_folder)
    show_dry_run(rig.path, rig.alarms, plan.describe())


def _checked(plan: MapPlan, run_folder: Path | None) -> Model:
    model = infrared_model(plan.rig.model)
    _refuse_patient_model(model)
    if run_folder and (run_folder / JOURNAL).is_file():
        with JournalReader(run_folder) as reader:
            held = reader.recall(MAP_GRID) or (reader.entries() and "other measurements")
        if held and held != plan.geometry:
            raise SpectideError(
                f"{run_folder} holds {held}, and {plan.rig.path} has {plan.geometry}. "
                "Put the grid back, or give another folder to -o."
            )
    return model


def _refuse_patient_model(model: Model) -> None:
    if model.patients is not None:
        raise SpectideError(
            "The model calls patients from their wells, and gives one point no label. "
            "Use a model that was trained on single spectra."
        )


def _count_inferred(run_folder: Path) -> None:
    with JournalReader(run_folder) as reader:
        count = count_inferred(reader.entries())
    if count:
        say(f"Pixels that were inferred, and not measured: {count:,}.")


class _Run(DrivenRun[MapRunner]):
    def __init__(
        self, plan: MapPlan, folder: Path, oversight: Oversight, instruments: Instruments
    ) -> None:
        super().__init__(folder, oversight, plan.rig.alarms, plan.all())
        self._plan, self._instruments = plan, instruments

    def start(self, opened: Opened, desk: Desk) -> MapRunner:
        assert opened.model
        opened.journal.remember("rig", str(self._plan.rig.path))
        opened.journal.remember(MAP_GRID, self._plan.geometry)
        if not self._instruments.left_loaded(self._folder):  # which the next plate run must hear of
            self._instruments.take_over(self._folder)
        with JournalReader(self._folder) as reader:
            self._classes = {digest: each.classes for digest, each in reader.models().items()}
            self._earlier = {
                entry.source: self._answer(entry.model, reader.stored(entry, HEARD))
                for entry in reader.entries()
                if entry.outcome == "classified" and not entry.inferred
            }
        return MapRunner(self._plan, self._folder, desk)

    def switching(self, model: Model) -> None:
        _refuse_patient_model(model)
        self._classes[model.digest] = tuple(model.classes)

    def committed(self, answers: Sequence[tuple[Block, object]]) -> None:
        for block, result in answers:
            answer = NO_ANSWER
            if isinstance(result, Result):
                answer = self._answer(result.model, [getattr(result, name) for name in HEARD])
            self._runner.hear(block, answer)

    def known(self, block: Block) -> None:
        self._runner.hear(block, self._earlier.get(block.source, NO_ANSWER))

    def _answer(self, model: str, stored: Sequence[bytes]) -> Answer:
        status, index, chances = (
            np.frombuffer(content, DTYPES[name]).tolist()
            for name, content in zip(HEARD, stored, strict=True)
        )
        return Answer.of(status[0], self._classes[model], index[0], chances)
