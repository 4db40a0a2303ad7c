"""The ZeroMQ pipeline and the run journal."""
