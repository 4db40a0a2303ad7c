"""The steps that a recipe can name."""

from ..selectors.catalogue import SELECTORS
from .align import Align
from .base import Step
from .baselines import AirPLS, RubberBand
from .cut import Bands, Cut
from .deconvolve import Deconvolve
from .derivatives import Derivatives
from .despike import Despike
from .emsc import EMSC, MSC
from .integrals import Integrals
from .intensities import Log, Power, Rank, Scale
from .mie import MieEMSC
from .mnf import MNF
from .modpoly import Polynomial, Spline
from .normalise import Normalise
from .offsets import Anchors, Offset
from .pca import PCA
from .pls import PLS
from .quality import Quality
from .regrid import Bin, Resample
from .savgol import SavitzkyGolay
from .vapour import Vapour

_KINDS: tuple[type[Step], ...] = (
    *(Cut, Bands, Resample, Bin, Align),
    *(Quality, Despike, Vapour, MNF, SavitzkyGolay, Deconvolve),
    *(Offset, Anchors, Polynomial, Spline, AirPLS, RubberBand),
    *(Normalise, MSC, EMSC, MieEMSC, Power, Log, Rank),
    *(Scale, Derivatives, Integrals, PCA, PLS),
    *SELECTORS,
)
STEPS = {step.name: step for step in _KINDS}
