"""The run's report, as one page that needs no other file."""

from collections.abc import Iterable
from pathlib import Path

from ...spectra.block import Picture
from ...stream.journal.reader import JournalReader
from ..reports.run_report import run_report


def write_html(reader: JournalReader, pictures: Iterable[Picture], path: Path) -> None:
    path.write_text(run_report(reader, list(pictures)), "utf-8")
