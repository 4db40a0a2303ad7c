"""The worker process, and the coordinator's side of keeping workers at work."""
