"""What a check finds."""

from typing import NamedTuple


class Finding(NamedTuple):
    subject: str
    text: str
    remedy: str = ""  # none where all is well
