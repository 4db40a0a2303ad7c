"""What can be said of one spectrum."""

from enum import IntEnum


class Status(IntEnum):
    """The numbers are stored in model files and run folders, so they never change."""

    OK = 0
    UNCERTAIN = 1
    NOVEL = 2
    EMPTY = 3
    FAILED = 4
    MISSING = 5

    @property
    def text(self) -> str:
        return self.name.lower()
