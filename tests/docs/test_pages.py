"""Every fenced block of the README and the docs is run, in order within its page."""

import os
import re
import sys
import tomllib
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

import spectide
from spectide.acquisition.drivers import registry
from spectide.app.doctor import computer
from spectide.app.simulations import plates, slide
from tests.docs.not_run import NOT_RUN, checked_in_place_of_running
from tests.docs.pages import PAGES, blocks_of
from tests.docs.stock import Stock
from tests.docs.terminal import Terminal
from tests.live_runs import wait_for

LOADING_CHECKED_ONCE = cache(computer._check_loading)  # noqa: SLF001


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    return Stock(tmp_path_factory.mktemp("store"))


@pytest.fixture
def folder(tmp_path, monkeypatch, stock):
    """The reader's working folder. Their home and temporary files are kept beside it."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    # Each simulation would train much the same model again.
    monkeypatch.setattr(plates, "phantom_model", lambda _: spectide.load_model(stock.blood_model))
    monkeypatch.setattr(slide, "slide_model", lambda _: spectide.load_model(stock.slide_model))
    monkeypatch.setattr(computer, "_check_loading", LOADING_CHECKED_ONCE)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    return tmp_path / "work"


class Reader:
    """Has a method for each language of a fence."""

    def __init__(self, stock, shell):
        self._stock, self._shell = stock, shell
        self.names = {"__name__": "__main__"}
        self.printed = ""

    def sh(self, block):
        for words in block.commands():
            if not checked_in_place_of_running(words):
                self.printed += self._shell.run(words)

    bat = powershell = sh

    def output(self, block):
        """Each line was printed, though on our smaller inputs with other numbers."""
        for line in block.text.splitlines():
            assert re.search(re.sub(r"\d+", r"\\d+", re.escape(line)), self.printed), self.printed

    def python(self, block):
        exec(compile(block.text, block.where, "exec"), self.names)
        for name in re.findall(r"^def (test_\w+)", block.text, re.MULTILINE):
            Path(name).mkdir()
            self.names[name](Path(name).absolute())

    def toml(self, block):
        table = tomllib.loads(block.text)
        if "project" in table:
            for group in table["project"]["entry-points"]:
                assert group.removeprefix("spectide.") in registry.BUILT_IN
            return
        if isinstance(table["classifier"], dict) and "budget" in table["classifier"]:
            table["classifier"]["budget"] = 1
        assert spectide.train(self._stock.study, table, group="patient", validate=False).classes

    def csv(self, block):
        header = block.text.splitlines()[0].lower()
        if header.startswith("file,"):
            Path("folder").mkdir()
            Path("folder/labels.csv").write_text(block.text)
            Path("folder/a.0").write_text("".join(f"{900 + n},0.{n}\n" for n in range(9)))
            assert spectide.read("folder").meta["patient"].tolist() == ["007"]
            return
        Path("example.csv").write_text(block.text)
        if header.startswith("plate"):
            assert "007" in {
                each.patient for each in spectide.read_plate_map("example.csv").entries
            }
        else:
            assert spectide.read("example.csv").axis.size == 4

    def text(self, block):
        assert "spectide " not in block.text, "a command belongs in an sh block"


def check_outcome(page, reader):
    """What a page's examples are there to achieve, beyond ending well."""
    names = reader.names
    match page.name:
        case "README.md":
            assert spectide.open_run("runs/monday").counts()["ok"]
            assert Path("map.png").read_bytes().startswith(b"\x89PNG")
        case "training.md":
            assert len(pd.read_csv("answers.csv")) == 5
            assert names["model"].card.validation.balanced_accuracy > 0.5
        case "running.md":
            remote = spectide.open_run("runs/tuesday")
            wait_for(lambda: remote.counts() == spectide.open_run("runs/monday").counts())
        case "plates.md":
            right, calls = re.search(r"calls are right \((\d+) of (\d+)\)", reader.printed).groups()
            assert int(right) > 0.7 * int(calls) > 2
            assert len(pd.read_csv("lims-patients.csv")) == 2
        case "patient-models.md":
            assert names["call"].used
        case "models.md":
            labels = [names["model"].classes[index] for index in names["label"]]
            assert labels == list(names["answers"].label)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page)], ids=lambda p: p.name)
@pytest.mark.long
def test_a_page_works_as_written(page, folder, stock):
    with ExitStack() as stack:
        shell = Terminal(folder, stack, stock)
        reader = Reader(stock, shell)
        for block in blocks_of(page):
            try:
                stock.provide(page, block.text, stack, shell)
                assert hasattr(reader, block.language), "Name its language, or `text` for a picture"
                getattr(reader, block.language)(block)
            except BaseException as error:
                error.add_note(f"In the block at {block.where}")
                raise
        check_outcome(page, reader)


def test_each_exception_is_still_needed():
    shell_blocks = [
        block
        for page in PAGES
        for block in blocks_of(page)
        if block.language in ("sh", "bat", "powershell")
    ]
    lines = [" ".join(words) for block in shell_blocks for words in block.commands()]
    assert [start for start, *_ in NOT_RUN if not any(re.match(start, x) for x in lines)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    for path, anchor in re.findall(r'(?:\]\(|src=")(?!https?:)([^)#"]*)#?([^)"]*)', text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
