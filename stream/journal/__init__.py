"""The run journal: its format, its one writer, and its readers."""
