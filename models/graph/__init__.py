"""The vocabulary in which a step says what it does, and from which the ONNX graph is made."""
