"""What `spectide train` does around the training: progress, files and a summary."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from rich.console import Console
from rich.progress import Progress

from ..models.model import Model
from ..models.recipe import RecipeSource
from ..models.training import train
from ..spectra.errors import SpectideError
from ..spectra.files import write_whole
from ..spectra.spectra import Spectra
from .describing import describe_model, show
from .reports.model_report import model_report

SUMMARY_FIELDS = (
    "format",
    "classes",
    "colours",
    "kind",
    "recipe",
    "versions",
    "validation",
    "tests",
)
LOG_EVERY = 10.0  # seconds


def check_target(model: Path, inputs: Iterable[Path]) -> None:
    if model.suffix.lower() != ".onnx" or model.is_dir():
        raise SpectideError(f"-o {model} must name a file that ends in .onnx.")
    written = {path.resolve() for path in (model, *_companions(model))}
    for path in inputs:
        if path.resolve() in written:
            raise SpectideError(f"-o {model} would write over {path}. Choose another name.")


def train_to_files(
    spectra: Spectra,
    recipe: RecipeSource,
    label: str,
    group: str | None,
    path: Path,
    test: Spectra | None = None,
) -> None:
    with _shown_progress() as progress:
        model = train(spectra, recipe, label=label, group=group, test=test, progress=progress)
    report, summary = _companions(path)
    model.save(path)
    write_whole(summary, _summary(model))
    write_whole(report, model_report(model, path.name, spectra).encode())
    notes = [("Note", note) for note in spectra.notes]
    show([*describe_model(model), *notes, ("Wrote", f"{path}, {report} and {summary}")])


@contextmanager
def _shown_progress() -> Iterator[Callable[[int, int], None]]:
    """A bar in a terminal; in a log, a line now and then."""
    console = Console(stderr=True)
    logged_at = time.monotonic()
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Training", total=None)

        def update(done: int, total: int) -> None:
            nonlocal logged_at
            bar.update(task, completed=done, total=total)
            if not console.is_terminal and time.monotonic() - logged_at >= LOG_EVERY:
                console.print(f"Training: {done} of {total} fits done")
                logged_at = time.monotonic()

        yield update


def _companions(model: Path) -> tuple[Path, Path]:
    return model.with_suffix(".html"), model.with_suffix(".json")


def _summary(model: Model) -> bytes:
    card = model.card
    training = msgspec.structs.asdict(card.training)
    summary = {
        "digest": model.digest,
        **{name: getattr(card, name) for name in SUMMARY_FIELDS},
        "training": {name: value for name, value in training.items() if "means" not in name},
    }
    return msgspec.json.format(msgspec.json.encode(summary)) + b"\n"
