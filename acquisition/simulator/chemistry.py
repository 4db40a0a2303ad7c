"""Absorption bands of the substances in a sample, and the make-up of each tissue.

Bands lie at their usual mid-infrared positions. Widths, heights and amounts are invented.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from ...spectra.arrays import Float32, Float64

Band = tuple[float, float, float]  # centre and full width at half height in cm-1, and height

_PROTEIN: list[Band] = [
    (1240, 50, 0.09), (1310, 55, 0.09), (1397, 38, 0.19), (1452, 36, 0.17), (1515, 18, 0.09),
    (2873, 30, 0.08), (2932, 45, 0.14), (2960, 30, 0.15), (3065, 80, 0.12), (3292, 170, 0.55),
]  # fmt: skip
SUBSTANCES: dict[str, list[Band]] = {
    "helix": [(1655, 46, 1.0), (1546, 44, 0.62), *_PROTEIN],
    "sheet": [(1633, 42, 0.9), (1685, 28, 0.28), (1532, 48, 0.58), *_PROTEIN],
    "collagen": [
        (1660, 52, 0.9), (1635, 30, 0.25), (1552, 44, 0.62), (1454, 32, 0.26), (1404, 34, 0.16),
        (1338, 20, 0.15), (1282, 22, 0.15), (1238, 32, 0.28), (1204, 18, 0.14), (1082, 34, 0.12),
        (1032, 32, 0.11), (2940, 60, 0.14), (3320, 190, 0.55),
    ],
    "nucleic acid": [
        (1714, 34, 0.35), (1660, 60, 0.45), (1578, 24, 0.12), (1238, 48, 0.8), (1121, 24, 0.25),
        (1086, 38, 1.0), (1055, 28, 0.45), (966, 20, 0.4), (3350, 300, 0.5),
    ],
    "glycogen": [
        (1153, 26, 0.5), (1081, 26, 0.65), (1045, 28, 0.55), (1024, 30, 1.0), (1370, 90, 0.2),
        (2920, 80, 0.2), (3380, 260, 0.8),
    ],
    "mucin": [
        (1645, 60, 0.6), (1555, 50, 0.3), (1375, 28, 0.28), (1245, 50, 0.22), (1120, 38, 0.65),
        (1074, 36, 0.9), (1042, 36, 0.9), (2930, 70, 0.2), (3370, 280, 0.8),
    ],
    "lipid": [
        (1741, 24, 0.6), (1466, 22, 0.28), (1378, 18, 0.1), (1235, 44, 0.18), (1168, 42, 0.3),
        (1090, 40, 0.15), (2852, 20, 0.7), (2923, 30, 1.1), (3010, 18, 0.08),
    ],
    "polyester": [
        (1718, 26, 1.0), (1578, 10, 0.06), (1505, 10, 0.1), (1409, 12, 0.3), (1340, 14, 0.28),
        (1250, 46, 0.95), (1122, 24, 0.5), (1098, 26, 0.65), (1018, 12, 0.4), (971, 16, 0.14),
        (2965, 50, 0.08),
    ],
}  # fmt: skip

# The amount of each substance, in the order above.
TISSUES: dict[str, tuple[float, ...]] = {
    "epithelium": (0.66, 0.22, 0.06, 0.130, 0.075, 0.070, 0.075, 0),
    "lymphocytes": (0.68, 0.20, 0.07, 0.270, 0.020, 0.020, 0.045, 0),
    "mucin": (0.34, 0.18, 0.05, 0.050, 0.050, 0.330, 0.040, 0),
    "muscle": (0.76, 0.12, 0.20, 0.050, 0.060, 0.020, 0.040, 0),
    "necrosis": (0.42, 0.48, 0.07, 0.085, 0.020, 0.045, 0.130, 0),
    "stroma": (0.42, 0.13, 0.42, 0.055, 0.030, 0.035, 0.035, 0),
    "tumour": (0.62, 0.28, 0.07, 0.180, 0.035, 0.042, 0.058, 0),
}
FOREIGN = (0, 0, 0, 0, 0, 0, 0, 1.2)
LORENTZIAN_SHARE = 0.25


def spectrum_of(bands: Iterable[Band], axis: Float64) -> Float32:
    """The sum of pseudo-Voigt bands."""
    centre, width, height = np.array(list(bands)).T
    squared = (2 * (axis[:, None] - centre) / width) ** 2
    shape = LORENTZIAN_SHARE / (1 + squared) + (1 - LORENTZIAN_SHARE) * 0.5 ** squared.clip(0, 60)
    return np.asarray(shape @ height, np.float32)


def pure_spectra(substances: Sequence[Sequence[Band]], axis: Float64, shift: float = 0) -> Float32:
    """(points, substances), with every band moved by `shift` cm-1."""
    return np.stack([spectrum_of(bands, axis - shift) for bands in substances], axis=1)
