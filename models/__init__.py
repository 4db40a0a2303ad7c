"""Training, freezing to ONNX, and running frozen models."""
