"""The fenced blocks of the README and the docs."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Block:
    where: str
    language: str
    text: str

    def commands(self):
        text = self.text if self.language == "sh" else self.text.replace("\\", "/")
        return [words for line in text.splitlines() if (words := shlex.split(line, comments=True))]


def blocks_of(page):
    text = page.read_text(encoding="utf-8")
    found = list(FENCE.finditer(text))
    assert 2 * len(found) == text.count("```"), f"{page.name} has a fence that is not understood"
    return [
        Block(f"{page.name}:{len(text[: each.start()].splitlines()) + 1}", each[1], each[2])
        for each in found
    ]
