"""From the files in a folder, finished or still being written, to blocks."""
