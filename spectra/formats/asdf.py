"""The compressed numbers of JCAMP-DX (McDonald and Wilks, Appl. Spectrosc. 42, 151, 1988).

A letter stands for the sign and first digit of a value (SQZ), of a difference from the value
before (DIF), or of a count of repeats (DUP).
"""

import re
from collections.abc import Iterable

from .refusals import damaged

_SQUEEZED = {c: str(d) for d, c in enumerate("@ABCDEFGHI")} | {
    c: str(-d) for d, c in enumerate("abcdefghi", 1)
}
_DIFFERENCE = {c: str(d) for d, c in enumerate("%JKLMNOPQR")} | {
    c: str(-d) for d, c in enumerate("jklmnopqr", 1)
}
_REPEAT = {c: str(d) for d, c in enumerate("STUVWXYZs", 1)}
_PLAIN = r"[-+]?(?:\d+\.?\d*|\.\d+)"
_FREE_TOKEN = re.compile(rf"{_PLAIN}(?:[Ee][-+]?\d+)?|\?")
# E is also the squeezed 5, so in compressed data an exponent needs its sign and two digits.
_TOKEN = re.compile(rf"{_PLAIN}(?:[Ee][-+]\d\d(?!\d))?|[@%A-Za-s]\d*\.?\d*|\?")
_COMPRESSED = re.compile(r"[@%A-DF-Za-df-s]|[Ee]\d+[Ee]")
_STRAY = re.compile(r"[^\s\d@%A-Za-s?.,;+-]")


def free_numbers(text: str) -> list[float]:
    return [float("nan" if token == "?" else token) for token in _FREE_TOKEN.findall(text)]


def ordinates(text: str, points: int) -> list[float]:
    """The y values of an (X++(Y..Y)) table, each of whose lines starts with its x."""
    if stray := _STRAY.search(text):
        raise damaged(f"its data hold the character {stray[0]!r}")
    lines = text.splitlines()
    if not _COMPRESSED.search(text):
        return [y for line in lines for y in free_numbers(line)[1:]]
    values: list[float] = []
    check_due = False
    for line in lines:
        if tokens := _TOKEN.findall(line)[1:]:
            found, ends_in_difference = _expanded(tokens, points + 1 - len(values))
            # After a line that ends in a difference, the next repeats that value as a check.
            if check_due:
                closing = len(found) == 1 and len(values) == points
                if abs(found[0] - values[-1]) > 1e-6 * abs(values[-1]) and not closing:
                    raise damaged(f"the check value fails on the line that starts {line[:20]!r}")
                del found[0]
            values += found
            check_due = ends_in_difference
    return values


def _expanded(tokens: Iterable[str], room: int) -> tuple[list[float], bool]:
    values: list[float] = []
    step: float | None = None
    for token in tokens:
        letter = token[0]
        if letter in _DIFFERENCE:
            step = float(_DIFFERENCE[letter] + token[1:])
            values.append(values[-1] + step)
        elif letter in _REPEAT:
            repeats = int(_REPEAT[letter] + token[1:]) - 1
            if len(values) + repeats > room:
                raise damaged("it has more points than it declares")
            last = values[-1]
            values += [last + (step or 0) * n for n in range(1, repeats + 1)]
        else:
            step = None
            values.append(float(_SQUEEZED.get(letter, letter).replace("?", "nan") + token[1:]))
    return values, step is not None
