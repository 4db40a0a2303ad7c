"""Extended multiplicative signal correction."""

from dataclasses import dataclass

import numpy as np

from ...spectra.errors import SpectideError
from ..examples import Examples
from ..graph.linear import Linear
from ..graph.signal import Signal
from ..settings import Order
from .bands import polynomials
from .base import Step


@dataclass(eq=False, repr=False, kw_only=True)
class EMSC(Step):
    """Fits each spectrum as a multiple of the mean training spectrum plus a polynomial of `order`,
    then removes the polynomial and divides by the multiple (Martens and Stark 1991).
    """

    name = "emsc"
    order: Order = 2

    def learn(self, data: Examples) -> None:
        self.reference_ = data.values.mean(axis=0, dtype=np.float64)

    def apply(self, signal: Signal) -> Signal:
        baseline = polynomials(signal.axis, self.order)
        size = np.linalg.norm(self.reference_) or 1.0
        model = np.column_stack([self.reference_ / size, baseline])
        if np.linalg.matrix_rank(model, rtol=1e-7) < model.shape[1]:
            raise SpectideError(
                f"on these {signal.width} points the mean spectrum cannot be told from a baseline "
                f"of order {self.order}. Lower the order or keep more points."
            )
        amounts = np.linalg.pinv(model)
        scale = signal.project(amounts[0] / size).values
        return signal.map(Linear.removing(baseline, amounts[1:])).divided_by(scale)
