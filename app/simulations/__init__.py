"""Simulated instruments with a model trained for each, and the demos."""
