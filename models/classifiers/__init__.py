"""Classifiers: a fitted estimator, and the graph that gives its probabilities."""
