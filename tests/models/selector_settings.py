"""Settings for the selectors in the contract test, where the defaults are slow or do not suit."""

SETTINGS = {}
