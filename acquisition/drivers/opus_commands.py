"""OPUS's text commands and replies, which are the same on every transport."""

import re

from .errors import NoReplyError, NothingMovedError, OutcomeUnknownError

# No way to escape these is public. Over HTTP, % and # would also change meaning.
UNQUOTABLE = re.compile(r"""['"{}%#\x00-\x1f\x7f]""")
REFUSALS = {
    1: "it is not a command",
    2: "the command is unknown",
    3: "a square bracket is missing",
    4: "the function is not available",
    5: "a parameter's name is wrong",
    6: "the parameters are incomplete",
    7: "the file argument is malformed",
    8: "a file is missing or corrupt",
}


class NotCompletedError(OutcomeUnknownError):
    """OPUS began a command, and has given it up."""


def function_call(function: str, separator: str = ", ", **parameters: str | int | None) -> str:
    """`function` ends with what goes before its parameters, such as "MeasureSample (0, "."""
    given = [f"{key}={_literal(value)}" for key, value in parameters.items() if value is not None]
    return f"COMMAND_LINE {function}{{{separator.join(given)}}});"


def as_sample_name(text: str) -> str:
    """The text with `_` for each character that OPUS might take for syntax or fail to encode."""
    return re.sub(r"[^A-Za-z0-9 _.-]", "_", text)[:63]


def lines_after_ok(command: str, reply: str) -> list[str]:
    first, *rest = reply_lines(command, reply)
    if first != "OK":
        raise NoReplyError(f"OPUS answered {command} with {reply!r}.")
    return rest


def reply_lines(command: str, reply: str) -> list[str]:
    """The lines that are not empty: transports differ in how many empty ones they add."""
    lines = [text for line in re.split(r"[\r\n\0]", reply) if (text := line.strip())]
    if not lines:
        raise NoReplyError(f"OPUS gave an empty reply to {command}.")
    if lines[0].startswith("Error"):
        code = re.search(r"ID: (\d+)$", lines[0])
        if code and int(code[1]) in REFUSALS:
            raise NothingMovedError(f"OPUS refused {command}: {REFUSALS[int(code[1])]}.")
        raise NotCompletedError(f"OPUS could not complete {command}: {lines[0]}")
    return lines


def _literal(value: str | int) -> str:
    if isinstance(value, int):
        return str(value)
    if UNQUOTABLE.search(value):
        raise NothingMovedError(f"{value!r} has a character that OPUS commands cannot hold.")
    return f"'{value}'"
