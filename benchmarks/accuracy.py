"""`auto` against two untuned baselines, on the same folds of each labelled sample set.

python -m benchmarks.accuracy [FOLDER]
"""

import os
import sys
from pathlib import Path

import numpy as np
from scipy.signal import savgol_filter
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

import spectide
from spectide.models.folds import held_out_folds
from spectide.models.training.dataset import dataset

NO_DERIVATIVE = ("ftir_klebsiella", "nmr_")  # derivatives already, or binned peaks
HEADINGS = ("Set", "PCA-LDA", "Forest", "`auto`", "Gain", "No label", "`ok`", "Right when `ok`")


def baselines(spectra: spectide.Spectra, group: str | None, derivative: bool) -> list[float]:
    """In SciPy and scikit-learn alone; only the folds are ours."""
    data = dataset(spectra, "label", group, seed=0).examples
    values = normalize(savgol_filter(data.values, 9, 2, 2) if derivative else data.values)
    estimators = (
        make_pipeline(PCA(20, random_state=0), LinearDiscriminantAnalysis()),
        RandomForestClassifier(100, random_state=0),
    )
    folds = held_out_folds(data)
    predictions = (cross_val_predict(each, values, data.labels, cv=folds) for each in estimators)
    return [balanced_accuracy_score(data.labels, predicted) for predicted in predictions]


def main(folder: Path) -> None:
    print(f"| {' | '.join(HEADINGS)} |\n{'|---' * len(HEADINGS)}|")
    gains = []
    for path in sorted(folder.glob("*.csv")):
        spectra = spectide.read(path)
        group = "group" if spectra.meta["group"].nunique() > 1 else None
        peers = baselines(spectra, group, not path.name.startswith(NO_DERIVATIVE))
        found = spectide.train(spectra, "auto", group=group).card.validation
        assert found is not None
        gains.append(found.balanced_accuracy - max(peers))
        cells = (
            path.stem,
            *(f"{figure:.3f}" for figure in (*peers, found.balanced_accuracy)),
            f"{gains[-1]:+.3f}",
            f"{found.unlabelled:.1%}",
            f"{found.crispness:.0%}",
            "–" if found.accuracy_when_ok is None else f"{found.accuracy_when_ok:.0%}",
        )
        print(f"| {' | '.join(cells)} |", flush=True)
    print(f"\nMean gain {np.mean(gains):+.3f}, least {min(gains):+.3f}")


if __name__ == "__main__":
    samples = Path(os.environ.get("SPECTIDE_SAMPLES", "../shared/samples"))
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else samples / "labelled")
