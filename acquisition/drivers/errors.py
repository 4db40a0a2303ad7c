"""How a device's action fails. The type says whether it is safe to try again."""

from collections.abc import Callable
from typing import TypeVar

from ...spectra.errors import SpectideError

QUERY_ATTEMPTS = 3
Answer = TypeVar("Answer")


class DeviceError(SpectideError):
    """A device did not do what it was asked."""


class NothingMovedError(DeviceError):
    """The action failed, no plate has moved and nothing was measured. It may be tried again."""


class NoPlateError(NothingMovedError):
    """The gripper closed on nothing. The arm is back at its safe position, open."""


class NotClearedError(NothingMovedError):
    """The arm may not move from where it is until an operator has seen that its way is clear."""


class OutcomeUnknownError(DeviceError):
    """The action may have happened, wholly or in part. Someone must look before it is repeated."""


class NoReplyError(OutcomeUnknownError):
    """A command was sent, and its reply was lost, late or garbled."""


def is_silence(error: BaseException | None) -> bool:
    """Whether a failure comes down to a missing reply, and not to a reported fault."""
    return error is not None and (isinstance(error, NoReplyError) or is_silence(error.__cause__))


def asked_again(query: Callable[[], Answer]) -> Answer:
    """Repeats a query that changes nothing until it gets a reply."""
    for _ in range(QUERY_ATTEMPTS):
        try:
            return query()
        except NoReplyError as error:
            last = error
    raise NothingMovedError(f"{last} It was asked {QUERY_ATTEMPTS} times.") from last
