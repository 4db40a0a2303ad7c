"""Whether a model classifies as fast as the instrument measures."""

from pathlib import Path

from ...models.model import load_model
from ...models.soundness import refusing_damage
from ...spectra.errors import SpectideError
from ...stream.workers.crew import SLOW
from ...stream.workers.processes import default_workers
from ...stream.workers.worker import probe_rate
from .findings import Finding


def check_pace(path: Path, needed: float | None) -> Finding:
    """Without `needed`, against an imaging detector, or one well a second for patients."""
    try:
        model = load_model(path, threads=1)
        with refusing_damage(str(path)):
            alone = max(probe_rate(model) for _ in range(3))
    except SpectideError as error:
        return Finding("Model", str(error), "Name a model that `spectide train` made.")
    if needed is None:
        needed = 1 if model.patients else SLOW
    workers = default_workers()
    rate = workers * alone
    who = "1 worker classifies" if workers == 1 else f"{workers} workers classify"
    arriving = f"{needed:,.0f}" if needed >= 10 else f"{needed:.2g}"
    text = f"{who} about {rate:,.0f} spectra a second, and {arriving} arrive"
    remedy = "Add workers, here or on other hosts, or leave out slow steps such as ME-EMSC."
    return Finding("Pace", text, remedy if rate < needed else "")
