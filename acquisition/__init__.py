"""Where spectra come from: watched folders, instruments, robots and their simulators."""
