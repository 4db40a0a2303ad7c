"""Point mapping: a spectrometer and a motorised stage, one spectrum at a time."""
