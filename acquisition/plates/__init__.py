"""Unattended plate runs: the plan, the robot's log and the runner."""
