import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spectide.models.runtime.sparse_product import SPAN, SparseProduct
from tests.models.data import fitted, tissue

LAYOUTS = {
    "band-major": lambda planes: planes,
    "in rows": np.asfortranarray,
    "reversed": lambda planes: planes[::-1, ::-1].copy()[::-1, ::-1],
    "every other": lambda planes: planes.repeat(2, axis=1)[:, ::2],
    "part of a wider tile": lambda planes: np.pad(planes, ((1, 1), (3, 5)))[1:-1, 3:-5],
}


@given(
    seed=st.integers(0, 2**32 - 1),
    count=st.sampled_from([1, 15, 17, 64, 100, 128, 1216]),
    bands=st.integers(1, 70),
)
def test_every_layout_gives_numpys_product_to_the_same_bit(seed, count, bands):
    random = np.random.default_rng(seed)
    matrix = random.normal(size=(9, bands)) * (random.random((9, bands)) < 0.3)
    matrix[:, -1] = 1
    planes = random.normal(size=(bands, count)).astype(np.float32)
    expected = matrix @ planes
    planes[~matrix.any(axis=0)] = np.nan  # bands without a weight must not be read
    rows, columns = np.nonzero(matrix)
    product = SparseProduct.of(9, rows, columns, matrix[rows, columns])
    np.testing.assert_allclose(product(planes), expected, atol=1e-5)
    for layout in LAYOUTS.values():
        np.testing.assert_array_equal(product(layout(planes)), product(planes))


@given(
    seed=st.integers(0, 2**32 - 1),
    count=st.sampled_from([1, 33, 128, 1000, 3 * SPAN]),
    run=st.sampled_from([1, 7, 64, 2 * SPAN]),
)
def test_chosen_spectra_get_what_they_get_among_all(seed, count, run):
    random = np.random.default_rng(seed)
    matrix, planes = random.normal(size=(8, 15)), random.random((15, count), np.float32)
    rows, columns = np.nonzero(matrix)
    product = SparseProduct.of(8, rows, columns, matrix[rows, columns])
    is_chosen = (random.random(count) < 1 / run).cumsum() % 2 == 0
    is_chosen[random.choice([0, -1])] = True
    chosen, expected = np.flatnonzero(is_chosen), product(planes)[:, is_chosen]
    planes[:, ~is_chosen] = np.nan
    for layout in LAYOUTS.values():
        np.testing.assert_array_equal(product(layout(planes), chosen), expected)


@pytest.mark.long
def test_a_model_loads_on_a_processor_without_wide_registers(tmp_path):
    """Loading replays the probes, here through kernels compiled for the plainest processor."""
    fitted(tissue(), ["airpls", "savgol", "normalise"], "forest").save(tmp_path / "model.onnx")
    plain = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    script = "import sys, spectide; spectide.load_model(sys.argv[1])"
    command = [sys.executable, "-c", script, tmp_path / "model.onnx"]
    subprocess.run(command, env=os.environ | plain, check=True)
