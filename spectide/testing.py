"""Simulated instruments for your own tests, as seeded context managers."""

from .acquisition.simulator.deck import CollisionError
from .acquisition.simulator.faults import Fault, Faults
from .acquisition.simulator.spotted import BloodPlates, RecordedPlates
from .acquisition.simulator.workcell import simulated_workcell
from .app.simulations.plates import (
    phantom_model,
    recorded_plates,
    simulated_opus_lab,
    simulated_plates,
)
from .app.simulations.stage import simulated_stage

__all__ = [
    "BloodPlates",
    "CollisionError",
    "Fault",
    "Faults",
    "RecordedPlates",
    "phantom_model",
    "recorded_plates",
    "simulated_opus_lab",
    "simulated_plates",
    "simulated_stage",
    "simulated_workcell",
]
