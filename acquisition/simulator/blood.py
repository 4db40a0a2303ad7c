"""Dried films of serum and plasma on silicon, spiked with KSCN.

Bands lie at their usual positions. Amounts, and the difference that cancer makes, are invented.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...spectra.arrays import Float32, Float64
from .chemistry import SUBSTANCES, Band, pure_spectra
from .optics import Optics

CLASSES = ("cancer", "healthy")
PREPARATIONS = ("serum", "EDTA plasma", "citrate plasma")
Content = Literal["sample", "empty", "thin", "contaminated", "glitch", "blank"]
AXIS = np.linspace(599.8, 3998.1, 1763)  # as a VERTEX 70 saves a resolution of 4 cm-1


@dataclass(frozen=True)
class Constituent:
    bands: list[Band]
    amount: float
    spread: float  # between patients, on a log scale
    shift: float = 0  # from healthy to cancer, in spreads


_GLUCOSE: list[Band] = [(1035, 30, 1.0), (1079, 26, 0.7), (1106, 22, 0.45), (1150, 24, 0.3)]
_LACTATE: list[Band] = [(1585, 50, 1.0), (1417, 26, 0.4), (1315, 24, 0.2), (1124, 22, 0.45)]
BLOOD = {
    "albumin": Constituent(SUBSTANCES["helix"], 0.62, 0.07, -1.2),
    "globulin": Constituent(SUBSTANCES["sheet"], 0.30, 0.11, 0.8),
    "glycoprotein": Constituent(SUBSTANCES["mucin"], 0.06, 0.18, 1.4),
    "lipid": Constituent(SUBSTANCES["lipid"], 0.09, 0.22, -0.6),
    "nucleic acid": Constituent(SUBSTANCES["nucleic acid"], 0.01, 0.25, 0.8),
    "glucose": Constituent(_GLUCOSE, 0.03, 0.25),
    "lactate": Constituent(_LACTATE, 0.03, 0.3, 0.7),
}
# What each preparation adds, in the order of PREPARATIONS.
_FIBRINOGEN: list[Band] = [(1645, 52, 1.0), (1540, 46, 0.6), (1240, 50, 0.1), (3290, 170, 0.5)]
ADDED: dict[str, tuple[list[Band], tuple[float, float, float]]] = {
    "fibrinogen": (_FIBRINOGEN, (0, 0.05, 0.045)),
    "EDTA": ([(1610, 48, 1.0), (1402, 32, 0.65), (1322, 26, 0.25), (917, 20, 0.1)], (0, 0.1, 0)),
    "citrate": ([(1580, 52, 1.0), (1392, 40, 0.7), (1280, 40, 0.15), (908, 22, 0.1)], (0, 0, 0.2)),
    "KSCN": ([(2060, 38, 1.0)], (0.3, 0.3, 0.3)),
}
DILUTION = (1.0, 0.98, 0.9)
SILICON: list[Band] = [(1107, 32, 1.0), (1182, 18, 0.3), (1245, 20, 0.3), (1296, 26, 0.5)]
THICKNESS, THIN, CONTAMINANT = 0.5, 0.15, 0.12


class Blood:
    """Makes a well's spectrum from a patient's amounts of each constituent."""

    def __init__(self) -> None:
        bands = [part.bands for part in BLOOD.values()] + [added for added, _ in ADDED.values()]
        self._pure = pure_spectra([*bands, SUBSTANCES["polyester"], SILICON], AXIS)
        self._optics = Optics(AXIS, noise=2e-4)

    def film(
        self, donor: Float64, preparation: str, content: Content, random: np.random.Generator
    ) -> Float64:
        """What lies in a well, however often it is measured. `donor` is from `patient`."""
        at = PREPARATIONS.index(preparation)
        *own, spiking = donor[at]
        added = np.array([amounts[at] for _, amounts in ADDED.values()]) * spiking
        amounts = np.r_[
            DILUTION[at] * np.array(own), added, CONTAMINANT * (content == "contaminated")
        ]
        amounts *= random.lognormal(0, 0.012, len(amounts))  # a film dries unevenly
        depth = {"empty": 0, "blank": 0, "thin": THIN}.get(content, 1) * random.lognormal(0, 0.15)
        return np.asarray(np.r_[amounts * THICKNESS * depth, random.normal(0, 0.002)])

    def measure(
        self, films: Float64, vapour: Float64 | float, random: np.random.Generator
    ) -> Float32:
        """A spectrum for each row of `films`. `vapour` is the gain since the background."""
        amounts = np.atleast_2d(films).T.astype(np.float32)
        scatter = 0.01 * amounts[0] * random.lognormal(0, 0.3, amounts.shape[1])
        return self._optics.measure(self._pure, amounts, random, scatter=scatter, vapour=vapour).T


def patient(label: str, random: np.random.Generator | None) -> Float64:
    """For each preparation, the constituents and then the dose of additives.

    Without `random` it is a control: a pool from clear cases of that class.
    """
    amount, spread, shift = np.array([(c.amount, c.spread, c.shift) for c in BLOOD.values()]).T
    side = 0.5 if label == "cancer" else -0.5
    if random is None:
        return np.tile(np.r_[amount * np.exp(1.5 * side * shift * spread), 1], (3, 1))
    own = amount * np.exp(spread * (side * shift + random.standard_normal(len(BLOOD))))
    return np.asarray(np.r_[own, 1] * random.lognormal(0, 0.02, (3, len(BLOOD) + 1)))
