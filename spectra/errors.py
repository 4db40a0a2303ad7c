"""The one exception that users catch."""


class SpectideError(Exception):
    """A refusal. The message names the file or setting, the cause and the remedy."""
