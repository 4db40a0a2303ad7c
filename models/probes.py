"""Synthetic spectra that travel with a model, so that a runtime that disagrees is found out."""

import numpy as np

from ..spectra.arrays import Array, Float32, Float64
from ..spectra.errors import SpectideError
from .card import Probes
from .runtime.program import Program

CANDIDATES = 48
KEPT = 12
TOLERANCE = 2e-3  # under one vote of 500 trees


def make_probes(program: Program, class_means: Float64, seed: int) -> Probes:
    """Blends of the class means with noise, then a blank and a broken spectrum."""
    random = np.random.default_rng(seed)
    means = np.nan_to_num(class_means)
    blends = random.dirichlet(np.full(len(means), 0.7), CANDIDATES) @ means
    roughness = np.median(np.abs(np.diff(means, prepend=0)))
    spectra = (blends + 0.05 * roughness * random.standard_normal(blends.shape)).astype(np.float32)

    # Another processor rounds differently. A probe that sits on a threshold would then refuse a
    # sound runtime, so keep those that shaking by many times the rounding moves least.
    answers = program(spectra)
    shift = np.zeros(CANDIDATES)
    for _ in range(8):
        shaken = program((spectra * random.normal(1, 1e-6, spectra.shape)).astype(np.float32))
        moved = np.nan_to_num(np.abs(shaken["probability"] - answers["probability"])).max(axis=1)
        shift = np.maximum(shift, moved + (shaken["status"] != answers["status"]))
    steady = np.flatnonzero(shift <= max(TOLERANCE / 4, shift.min()))
    # Doubtful answers show a small disagreement, where a probability of 1 would hide it.
    chosen = steady[np.argsort(answers["probability"][steady].max(axis=1))[:KEPT]]

    spectra = np.vstack([spectra[chosen], np.zeros_like(spectra[:2])])
    spectra[-1] = np.nan
    answers = program(spectra)
    probability = answers["probability"].astype("<f4")
    return Probes(
        spectra.astype("<f4").tobytes(), probability.tobytes(), answers["status"].tobytes()
    )


def replay_probes(program: Program, probes: Probes) -> dict[str, Array]:
    """The program's answers to them, if those are the recorded ones."""
    status = np.frombuffer(probes.status, np.uint8)
    spectra: Float32 = np.frombuffer(probes.spectra, "<f4").reshape(len(status), -1)
    probability: Array = np.frombuffer(probes.probability, "<f4").reshape(len(status), -1)
    answers = program(spectra)
    agrees = np.allclose(answers["probability"], probability, 0, TOLERANCE, equal_nan=True)
    if not agrees or (answers["status"] != status).any():
        raise SpectideError(
            "it does not give the answers that it gave when it was saved. The file is damaged, or "
            "these library versions compute differently: restore the file, or train it again."
        )
    return answers
