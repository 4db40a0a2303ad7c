"""Feature selection at the sizes of the published protocols, on synthetic spectra."""

from collections.abc import Iterator
from time import perf_counter

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from threadpoolctl import threadpool_limits

from benchmarks.limits import Figure, limits, print_figures
from benchmarks.timing import duration
from spectide.models.classifiers.discriminant import LDA
from spectide.models.examples import Examples
from spectide.models.selectors import subsets
from spectide.models.selectors.mrmr import MRMR
from spectide.models.selectors.risk import GA


def examples(spectra: int, points: int) -> Examples:
    random = np.random.default_rng(0)
    labels = np.arange(spectra) % 2
    values = random.standard_normal((spectra, points), np.float32)
    values[:, :: points // 10] += 0.6 * labels[:, None]
    return Examples(lambda: values, np.arange(float(points)), "", labels)


def figures(splits: int = 1000, peer_splits: int = 10) -> Iterator[Figure]:
    data = examples(160, 100)
    values, labels = data.values.astype(float), data.labels
    held_out = subsets.monte_carlo_splits(data, splits)
    compared = subsets.leading_costs(values.T, labels, held_out[:peer_splits], subsets.ERROR)
    errors = np.zeros((peer_splits, 100))
    with threadpool_limits(1):
        start = perf_counter()
        subsets.leading_costs(values.T, labels, held_out, subsets.ERROR)
        ours, start = perf_counter() - start, perf_counter()
        for row, held in zip(errors, held_out, strict=False):
            means = np.array([values[~held & (labels == k)].mean(axis=0) for k in (0, 1)])
            scaled = values / (values - means[labels])[~held].std(axis=0)
            for size in range(1, 101):
                lda = LinearDiscriminantAnalysis("lsqr", subsets.SHRINKAGE)
                lda.fit(scaled[~held, :size], labels[~held])
                row[size - 1] = (lda.predict(scaled[held, :size]) != labels[held]).mean()
        peer = (perf_counter() - start) * splits / peer_splits
    difference = np.abs(errors.mean(axis=0) - compared).max()
    # For each split: the covariance of the held-out spectra, its factor, and their solution.
    products = splits * (2 * held_out[0].sum() * 100**2 / 2 + 100**3 / 6)
    yield Figure(
        f"{splits:,} Monte Carlo splits × 100 nested LDA subsets",
        f"scikit-learn, {duration(peer)}, scaled from {peer_splits} splits",
        duration(ours),
        f"{peer / ours:.0f}×",
        "100×",
        peer >= 100 * ours,
        ours / limits().seconds(products=2 * products),  # in float64
        f"within {difference:.0e}",
    )
    if difference > 1e-9:
        raise SystemExit("The answers differ from scikit-learn's.")


def with_lda(title: str, selector: GA | MRMR, data: Examples, target: int) -> None:
    start = perf_counter()
    selector.learn(data)
    LDA().fit(data.values[:, selector.points_], data.labels)
    print(
        f"{title}, {len(data)} × {len(data.axis):,}, all cores: {perf_counter() - start:.2f} s "
        f"(target {target} s); {len(selector.points_)} features kept"
    )


def main(splits: int = 1000, peer_splits: int = 10, generations: int = 40) -> None:
    print_figures(figures(splits, peer_splits))
    print()
    with_lda("GA-LDA", GA(generations=generations), examples(270, 468), 5)
    with_lda(f"MRMR, {splits:,} splits", MRMR(features=100, splits=splits), examples(160, 5751), 10)


if __name__ == "__main__":
    main()
