"""What `spectide train` does around the training: progress, files and a summary."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from ..models.model import Model
from ..models.parallel import shared_by
from ..models.recipe import RecipeSource
from ..models.training.train import train
from ..spectra.errors import SpectideError
from ..spectra.files import write_whole
from ..spectra.spectra import Spectra
from ..stream.remote.cluster import Cluster
from .counted_progress import counted_progress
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


def check_target(model: Path, inputs: Iterable[Path]) -> None:
    if model.suffix.lower() != ".onnx" or model.is_dir():
        raise SpectideError(f"-o {model} must name a file that ends in .onnx.")
    written = {path.resolve() for path in (model, *_companions(model))}
    for path in inputs:
        if path.resolve() in written:
            raise SpectideError(f"-o {model} would write over {path}. Choose another name.")


@contextmanager
def fitting_on(scheduler: str | None) -> Iterator[None]:
    """A Dask cluster, or this computer's cores."""
    if scheduler is None:
        yield
        return
    with Cluster(scheduler) as cluster, shared_by(cluster.each):
        if not cluster.threads():
            print(f"{scheduler} has no workers. Fits wait until one joins.", file=sys.stderr)
        yield


def train_to_files(
    spectra: Spectra,
    recipe: RecipeSource,
    label: str,
    group: str | None,
    path: Path,
    test: Spectra | None = None,
) -> None:
    with counted_progress("Training", "fits") as progress:
        model = train(spectra, recipe, label=label, group=group, test=test, progress=progress)
    report, summary = _companions(path)
    model.save(path)
    write_whole(summary, _summary(model))
    write_whole(report, model_report(model, path.name, spectra).encode())
    notes = [("Note", note) for note in spectra.notes]
    show([*describe_model(model), *notes, ("Wrote", f"{path}, {report} and {summary}")])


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
