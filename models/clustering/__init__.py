"""Cluster maps, for a slide that has no labels."""
