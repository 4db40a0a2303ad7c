"""Running fitted steps as they will be run when frozen."""

from collections.abc import Sequence

import numpy as np

from .graph.builder import Output
from .graph.signal import Signal
from .runtime.program import Program
from .steps.base import Step


def through(steps: Sequence[Step], signal: Signal) -> Signal:
    for step in steps:
        signal = step.apply(signal)
    return signal


def output_of(signal: Signal) -> Output:
    return Output(signal.values, np.float32, signal.width)


def program_for(signal: Signal) -> Program:
    return Program(signal.graph.finish({"values": output_of(signal)}), ["values"])
