"""Spectra, axes, wells and errors, and one module per file format."""
