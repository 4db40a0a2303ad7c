"""Plate maps: what is in each well, and which well a file is from."""
