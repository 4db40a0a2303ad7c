"""Frozen models against their fastest peers, on one thread and a simulated 128 × 128 tile.

Our side gives statuses and probabilities from the tile as the instrument writes it. Each peer
gets the layout that it is quickest on, and its answers are compared with ours.
"""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import onnx
import onnxruntime
from scipy.ndimage import convolve1d
from scipy.signal import savgol_coeffs, savgol_filter
from skl2onnx import to_onnx
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import spectide
from benchmarks.limits import Figure, limits, print_figures
from benchmarks.timing import best_times, rate
from spectide.acquisition.simulator.phantom import Slide
from spectide.models.runtime.protos import ANSWERS, ancestors

SLIDE = Slide(seed=11, tiles_x=3, tiles_y=3, side=128, points=1506)
BANDS = slice(*np.searchsorted(SLIDE.axis, (950, 1803)))
CUT = {"step": "cut", "ranges": [[950, 1803]]}
PCA_10 = {"step": "pca", "components": 10}


@cache
def mixed_tile() -> np.ndarray:
    """(points, spectra), half of them bare. Dead pixels are replaced, as peers cannot take them."""
    planes = SLIDE.tile(1, 1).reshape(SLIDE.points, -1)
    dead = SLIDE.truth(1, 1).ravel() == "dead"
    planes[:, dead] = planes[:, [np.argmin(dead)]]
    return planes


def tissue_tile() -> np.ndarray:
    parts = []
    for x in range(SLIDE.tiles_x):
        covered = ~np.isin(SLIDE.truth(x, 1).ravel(), ["substrate", "dead"])
        parts.append(SLIDE.tile(x, 1).reshape(SLIDE.points, -1)[:, covered])
    return np.ascontiguousarray(np.hstack(parts)[:, : SLIDE.side**2])


@dataclass
class Row:
    work: str
    target: int
    model: spectide.Model
    peer_name: str
    peer: Callable[[np.ndarray], np.ndarray]
    peer_spectra: int = 128 * 128  # a slow peer is timed on the first of them
    our_spectra: int = 128 * 128
    preprocessing: bool = False  # compares spectra, not labels
    in_loops: float = 0  # a rough count of a spectrum's operations, beside the model's products
    tile: Callable[[], np.ndarray] = mixed_tile


def frozen(training: spectide.Spectra, steps: list[Any], classifier: Any) -> spectide.Model:
    recipe = {"steps": [CUT, *steps], "classifier": classifier}
    model = spectide.train(training, recipe, group=None, validate=False)
    return spectide.load_model(model.content, threads=1)


def session(model: onnx.ModelProto) -> Callable[[np.ndarray], np.ndarray]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    runner = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return lambda values: runner.run(None, {runner.get_inputs()[0].name: values})[0]


def smoothing(window: int, derivative: int = 0) -> Callable[[np.ndarray], np.ndarray]:
    """The quicker of a matrix product and SciPy's filter, with the same ends."""
    points = BANDS.stop - BANDS.start
    matrix = savgol_filter(np.eye(points), window, 2, derivative).astype(np.float32)
    taps, half = savgol_coeffs(window, 2, derivative), window // 2

    def by_filter(values: np.ndarray) -> np.ndarray:
        result = convolve1d(values, taps)
        result[:, :half] = values[:, :window] @ matrix[:window, :half]
        result[:, -half:] = values[:, -window:] @ matrix[-window:, -half:]
        return result

    ways = [lambda values: values @ matrix, by_filter]
    trial = np.ones((4096, points), np.float32)
    return ways[np.argmin(best_times(*(lambda way=way: way(trial) for way in ways)))]


def pca_lda(training: spectide.Spectra, labels: np.ndarray) -> Row:
    axis = SLIDE.axis[BANDS]
    baseline = np.vander(np.linspace(-1, 1, len(axis)), 3).T
    design = np.vstack([baseline, training.values[:, BANDS].mean(axis=0)])
    solve, baseline = np.linalg.pinv(design).astype(np.float32), baseline.astype(np.float32)
    smooth, peak = smoothing(15), np.abs(axis - 1650).argmin()

    def preprocess(values: np.ndarray) -> np.ndarray:
        amounts = values @ solve
        corrected = values - amounts[:, :3] @ baseline
        corrected /= amounts[:, 3:]
        smoothed = smooth(corrected)
        smoothed /= smoothed[:, [peak]]
        return smoothed

    pca = PCA(10, svd_solver="full").fit(preprocess(training.values[:, BANDS]))
    lda = LinearDiscriminantAnalysis().fit(
        pca.transform(preprocess(training.values[:, BANDS])), labels
    )
    steps = [
        "emsc",
        {"step": "savgol", "window": 15},
        {"step": "normalise", "by": "peak", "at": 1650},
    ]
    return Row(
        "EMSC, smoothing, peak norm, PCA-LDA",
        10,
        frozen(training, [*steps, PCA_10], "lda"),
        "NumPy + scikit-learn",
        lambda values: lda.predict_proba(pca.transform(preprocess(values))).argmax(axis=1),
    )


def forest(training: spectide.Spectra) -> Row:
    """The peer runs the same trees, on features from NumPy."""
    model = frozen(training, [{"step": "savgol", "derivative": 2}, "normalise"], "forest")
    whole = onnx.shape_inference.infer_shapes(onnx.load_model_from_string(model.content))
    (node,) = (node for node in whole.graph.node if node.op_type == "TreeEnsemble")
    trees = session(onnx.utils.Extractor(whole).extract_model(node.input, node.output))
    derivative = smoothing(9, 2)

    def peer(values: np.ndarray) -> np.ndarray:
        result = derivative(values)
        result /= np.sqrt(np.einsum("ij,ij->i", result, result))[:, None]
        return trees(result).argmax(axis=1)

    work = f"2nd derivative, vector norm, 100 full-depth trees on {len(training):,} spectra"
    return Row(work, 7, model, "onnxruntime", peer, in_loops=100 * 13)  # comparisons


def svm(training: spectide.Spectra, labels: np.ndarray) -> Row:
    pca = PCA(10, svd_solver="full").fit(training.values[:, BANDS])
    spread = pca.transform(training.values[:, BANDS]).std()
    features = pca.transform(training.values[:, BANDS]) / spread
    svc = SVC(gamma="auto").fit(features, labels)
    machine = session(to_onnx(svc, features[:1], options={"zipmap": False}))
    return Row(
        f"PCA, RBF SVM with {len(svc.support_):,} vectors",
        15,
        frozen(training, [PCA_10], "svm"),
        "onnxruntime, labels only",
        lambda values: machine(pca.transform(values) / spread),
    )


def baselines(training: spectide.Spectra) -> Iterator[Row]:
    from biospectools.preprocessing import MeEMSC
    from biospectools.preprocessing.criterions import MatlabStopCriterion
    from chemotools.baseline import RubberbandCorrection
    from pybaselines import Baseline

    few, axis = training[::20], SLIDE.axis[BANDS]
    fitter = Baseline(axis, check_finite=False, assume_sorted=True)

    def airpls(values: np.ndarray) -> np.ndarray:
        return np.array([row - fitter.airpls(row, lam=1e6)[0] for row in values.astype(float)])

    model = frozen(few, ["airpls", PCA_10], "lda")
    solves = np.mean(
        [len(fitter.airpls(y, lam=1e6)[1]["tol_history"]) for y in few.values[:50, BANDS]]
    )
    loops = 2 * solves * 20 * len(axis)  # float64 counts twice
    yield Row("airPLS", 30, model, "pybaselines", airpls, 1024, preprocessing=True, in_loops=loops)

    hull = RubberbandCorrection().fit(few.values[:, BANDS]).transform
    model = frozen(few, ["rubberband", PCA_10], "lda")
    loops = 2 * 2 * 6 * len(axis)  # a point joins the hull and leaves it, each by a cross product
    yield Row(
        "Rubber band", 15, model, "chemotools", hull, 2048, preprocessing=True, in_loops=loops
    )

    mean = few.values[:, BANDS].mean(axis=0, dtype=float)
    mie = MeEMSC(mean / mean.max(), axis, n_components=7)
    mie.stop_criterion = MatlabStopCriterion(45, precision=4)
    model = frozen(few, [{"step": "me-emsc", "components": 7}, PCA_10], "lda")
    rounds = mie.transform(few.values[:4, BANDS], details=True)[1].n_iterations.mean()
    loops = 2 * rounds * 100 * len(axis) * (50 + 3 * 15)  # each curve, and three products with it
    yield Row("ME-EMSC", 10, model, "biospectools", mie.transform, 16, 16, True, loops)


def products(model: spectide.Model) -> int:
    """The multiply-adds by constants that a spectrum's answers take."""
    graph = onnx.load_model_from_string(model.content).graph
    constants = {constant.name: constant for constant in graph.initializer}
    return sum(
        np.count_nonzero(onnx.numpy_helper.to_array(constants[node.input[0]]))
        for node in ancestors(list(graph.node), ANSWERS)
        if node.op_type in ("MatMul", "Gemm") and node.input[0] in constants
    )


def measure(row: Row, planes: np.ndarray) -> Figure:
    band_major = spectide.Spectra(planes[:, : row.our_spectra].T, SLIDE.axis)
    in_rows = spectide.Spectra(np.ascontiguousarray(band_major.values), SLIDE.axis)
    layouts = [spectra.values[: row.peer_spectra, BANDS] for spectra in (band_major, in_rows)]
    works = [lambda s=s: row.model.predict(s) for s in (band_major, in_rows)]
    works += [lambda values=values: row.peer(values) for values in layouts]
    ours, ours_in_rows, *peers = best_times(*works, rounds=9)

    answer, expected = row.model.predict(band_major), row.peer(layouts[1])
    if row.preprocessing:
        spectra = row.model.transform(in_rows[: row.peer_spectra], reduce=False).values
        agreement = f"within {np.abs(spectra - expected).max():.0e}"
    else:
        sure = answer.status == "ok"
        agreement = f"{(answer.class_index == expected)[sure].mean():.1%} of ok labels"
    ours, ours_in_rows = row.our_spectra / ours, row.our_spectra / ours_in_rows
    peer = row.peer_spectra / min(peers)
    least = limits().seconds(4 * len(row.model.bands), products(row.model) + row.in_loops)
    return Figure(
        row.work,
        f"{row.peer_name}, {rate(peer)}",
        f"{rate(ours)} ({rate(ours_in_rows)} in rows)",
        f"{ours / peer:.1f}×",
        f"{row.target}×",
        ours >= row.target * peer,
        1 / ours / least,
        agreement,
    )


def rows() -> Iterator[Row]:
    training = SLIDE.training_spectra(patients=20, each=700)
    labels = np.unique(training.meta["label"].to_numpy(str), return_inverse=True)[1]
    yield pca_lda(training, labels)
    # The other models leave bare pixels out, so each is timed without any too.
    for make in forest, partial(svm, labels=labels):
        yield (row := make(training))
        yield replace(row, work="The same, on tissue alone", tile=tissue_tile)
    for row in baselines(training):
        yield replace(row, tile=tissue_tile)


def figures() -> Iterator[Figure]:
    warnings.filterwarnings("ignore", module="sklearn|pybaselines")  # the peers' own
    for row in rows():
        with threadpool_limits(1):
            figure = measure(row, row.tile())
        yield figure


def main() -> None:
    print_figures(figures())


if __name__ == "__main__":
    main()
