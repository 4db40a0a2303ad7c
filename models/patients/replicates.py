"""From the replicates of one preparation to their mean."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ...spectra.arrays import Array, Float32, Float64, Indices
from ...spectra.sheets import column_key

DEVIATIONS = 4  # robust ones, from the median distance to the limit
LEAST_FACTOR = 2.0  # of the limit over the median distance
ROUNDING = 1e-3
TOO_FEW, DISAGREE = "too few replicates", "replicates disagree"


@dataclass(frozen=True)
class Joined:
    """Wells go by their positions. `values` is None where there is a `cause`."""

    values: Float32 | None
    used: tuple[int, ...]
    outliers: tuple[int, ...]
    cause: str = ""
    reason: str = ""


def shape_distances(replicates: Array) -> Float64:
    """sqrt(2 (1 - r)) for each pair, which a film's thickness does not change."""
    centred = replicates - replicates.mean(axis=1, keepdims=True, dtype=np.float64)
    unit = centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-30)
    return np.asarray(np.sqrt((2 - 2 * unit @ unit.T).clip(0)))


def distance_limit(sets_of_replicates: Iterable[Array]) -> float | None:
    """Not widened by the outliers among them. None where no set has two."""
    pairs = [shape_distances(r)[np.triu_indices(len(r), 1)] for r in sets_of_replicates]
    logs = np.log(np.concatenate([[], *pairs]).clip(ROUNDING))
    if not len(logs):
        return None
    middle = np.median(logs)
    spread = 1.4826 * np.median(np.abs(logs - middle))
    return float(np.exp(middle + max(DEVIATIONS * spread, np.log(LEAST_FACTOR))))


def agreeing(replicates: Array, limit: float) -> Indices:
    """Drops the replicate furthest from the rest until all are within `limit` of each other."""
    distances, kept = shape_distances(replicates), np.arange(len(replicates))
    while len(kept) > 1 and (among := distances[np.ix_(kept, kept)]).max() > limit:
        kept = np.delete(kept, among.sum(axis=1).argmax())
    return kept


def preparation_numbers(given: Sequence[str], known: Sequence[str]) -> Indices:
    """Each well's place in `known`, or -1. A lone preparation need not be named on both sides."""
    keys, places = [column_key(name) for name in given], [column_key(name) for name in known]
    if len(places) == 1 == len(set(keys)) and "" in (keys[0], places[0]):
        return np.zeros(len(keys), np.intp)
    return np.array([places.index(key) if key in places else -1 for key in keys], np.intp)


@dataclass(frozen=True)
class Joining:
    preparations: list[str]
    limits: list[float | None]  # for each preparation; None where nothing showed what is usual
    fewest: int

    def __call__(self, values: Array, sound: Array, preparation: Indices) -> Joined:
        """One patient's preprocessed wells, whether each passed its tests, and what each holds."""
        used: list[int] = []
        outliers: list[int] = []
        means, problems = [], []
        for number, (name, limit) in enumerate(zip(self.preparations, self.limits, strict=True)):
            wells = np.flatnonzero(preparation == number)
            good = wells[sound[wells]]
            of = f" of {name}" if name else ""
            if len(good) < self.fewest:
                found = f"{len(good)} of {len(wells)} wells{of} are good"
                problems.append((TOO_FEW, f"{found}, and it takes {self.fewest}"))
                continue
            kept = good if limit is None else good[agreeing(values[good], limit)]
            # Two against two is no majority: either pair may be the patient's.
            if len(kept) < self.fewest or 2 * len(kept) <= len(good):
                problems.append((DISAGREE, f"the {len(good)} good wells{of} differ too much"))
                continue
            used += kept.tolist()
            outliers += np.setdiff1d(good, kept).tolist()
            means.append(values[kept].mean(axis=0, dtype=np.float64))
        if problems:
            reason = "; ".join(text for _, text in problems)
            return Joined(None, (), tuple(sorted(outliers)), problems[0][0], reason)
        joined = np.concatenate(means).astype(np.float32)
        return Joined(joined, tuple(sorted(used)), tuple(sorted(outliers)))
