"""Runs frozen graphs. Nothing here may import scikit-learn."""
