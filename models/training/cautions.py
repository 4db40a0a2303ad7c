"""What a reader of a model's figures should know, in plain words."""

from collections.abc import Iterator

import xxhash

from ..card import Selection, Validation
from ..examples import Examples
from ..folds import groups_per_class
from ..recipe import Recipe
from .dataset import Dataset
from .schemes import MOST_LEFT_OUT, units_of

FEW = 5  # independent samples of a class
NEAR, NEAR_DERIVATIVE = 6.0, 16.0  # cm⁻¹; a derivative's window reaches further
MOST_NAMED = 6


def about_the_data(data: Dataset) -> Iterator[str]:
    examples = data.examples
    units = units_of(examples)
    counts = groups_per_class(examples.labels, units)
    if small := [name for name, count in zip(data.classes, counts, strict=True) if count < FEW]:
        more = f" and {len(small) - MOST_NAMED} more" if len(small) > MOST_NAMED else ""
        what = f"values of {data.group!r}" if data.group else "spectra"
        yield (
            f"Fewer than {FEW} {what} stand behind {', '.join(small[:MOST_NAMED])}{more}. "
            "Figures for so small a class are rough."
        )
    owners: dict[bytes, int] = {}
    marks = zip(fingerprints(examples), units.tolist(), strict=True)
    if copies := sum(owners.setdefault(mark, unit) != unit for mark, unit in marks):
        yield (
            f"{copies} spectra are exact copies of others that count as independent of them. "
            "A copy can be tested on a model that learnt its twin, which flatters the figures."
        )


def about_the_validation(
    recipe: Recipe, data: Dataset, found: Validation, rows: str = "spectra"
) -> Iterator[str]:
    chance = 1 / len(data.classes)
    balanced = found.per_spectrum.balanced_accuracy
    if balanced.value < chance + 0.1:
        yield f"The model does little or no better than guessing ({chance:.0%})."
    elif balanced.low <= chance:
        yield f"With so few samples, the accuracy cannot be told from guessing ({chance:.0%})."
    if found.permutation is not None and found.permutation.p_value > 0.05:
        yield f"Shuffled labels do as well too often (p = {found.permutation.p_value:.2g})."
    if found.accuracy_when_ok is not None and found.accuracy_when_ok < 0.9:
        sure = found.statuses["ok"]
        yield (
            f"{1 - found.accuracy_when_ok:.0%} of the {sure:,} held-out {rows} with status ok had "
            "the wrong label."
        )
    if found.crispness < 0.5:
        share = f"Only {found.crispness:.1%}" if found.crispness else "None"
        yield (
            f"{share} of the held-out {rows} reached a probability of "
            f"{recipe.threshold:g}. Expect most new {rows} to be uncertain."
        )
    if found.unlabelled > 0.05:
        yield (
            f"{found.unlabelled:.0%} of the held-out {rows} got no label, because they were "
            "unlike the rest or failed a test. The training data may not cover the usual variation."
        )
    if recipe.validation.method == "leave-one-out" and "-fold" in found.method:
        yield f"Leave-one-out gave way to k-fold, as there are over {MOST_LEFT_OUT} to leave out."


def about_the_substrate(recipe: Recipe, selections: list[Selection]) -> Iterator[str]:
    ranges = [
        (*pair, NEAR_DERIVATIVE if selection.derivative else NEAR)
        for selection in selections
        if selection.unit
        for pair in selection.ranges
    ]
    for band in recipe.substrate_bands:
        if any(low - near <= band <= high + near for low, high, near in ranges):
            yield (
                f"A selected feature lies near the substrate's band at {band:g}. "
                "It may tell plates apart and not samples: check the accuracy without it."
            )


def fingerprints(data: Examples) -> list[bytes]:
    return [xxhash.xxh3_128_digest(row.tobytes()) for row in data.values]
