"""From spectra and a recipe to a validated, frozen model."""
