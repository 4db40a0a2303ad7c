"""Preprocessing steps. Each is written once, as `learn` and `apply`."""
