"""Making a run: a source of blocks, wired to the workers and the journal."""
