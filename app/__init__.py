"""The command line, viewer and exports: the only layer that wires the others together."""
