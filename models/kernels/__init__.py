"""Numba kernels for the nodes that onnxruntime lacks or runs slowly."""
