"""The commands of the docs that no test may run, why, and what is checked in their place."""

import argparse
import re
import runpy
import subprocess
import sys
import tomllib
import warnings
from functools import cache
from importlib import import_module
from unittest import mock

import pytest

from tests.docs.pages import ROOT


def read(path):
    return (ROOT / path).read_text(encoding="utf-8")


def options_in(words):
    return [word for word in words if word.startswith("-")]


@cache
def pip_help(command):
    arguments = [sys.executable, "-m", "pip", command, "--help"]
    return subprocess.run(arguments, capture_output=True, text=True, check=True).stdout


def check_pip(words):
    command, *given = words[[word.endswith("pip") for word in words].index(True) + 1 :]
    assert set(options_in(given)) <= set(re.findall(r"-[\w-]+", pip_help(command)))
    extras = tomllib.loads(read("pyproject.toml"))["project"]["optional-dependencies"]
    for named in re.findall(r"\[(.*?)\]", " ".join(given)):
        assert set(named.split(",")) <= set(extras)
    # Spectide is in no registry, so its bare name is right only beside wheels of one's own.
    assert "--no-index" in given or given[-1].startswith(".")


def check_module(words):
    """Stops the module as soon as it has accepted its arguments."""
    parse = argparse.ArgumentParser.parse_args

    def parse_and_stop(parser, _=None):
        parse(parser, words[3:])
        sys.exit("accepted")

    with (
        mock.patch.object(argparse.ArgumentParser, "parse_args", parse_and_stop),
        warnings.catch_warnings(action="ignore", category=RuntimeWarning),  # if imported already
        pytest.raises(SystemExit, match="accepted"),
    ):
        runpy.run_module(words[2], run_name="__main__")


def check_benchmark(words):
    words = words[words.index("python") :]
    source = read(words[2].replace(".", "/") + ".py")
    if "argparse" in source:
        check_module(words)
    else:
        assert len(words) == 3


def check_dask(words):
    import_module(f"distributed.cli.dask_{words[1]}").main.make_context(words[1], words[2:])


def check_task(words):
    assert re.search(rf"^[a-z| ]*\b{words[1]}\b[a-z| ]*\)$", read("run"), re.MULTILINE)


def check_user(words):
    for unit in (ROOT / "deploy/systemd").iterdir():
        assert f"User={words[-1]}\n" in unit.read_text(encoding="utf-8")


def check_powershell(words):
    for option in options_in(words):
        assert re.search(rf"\] *\${option[1:]}\b", read(words[0]))


def check_compose(words):
    for name in re.findall(r"(\w+)=", " ".join(words)):
        assert "${" + name in read("deploy/docker/compose.yaml")


def check_tunnel(words):
    assert re.fullmatch(r"(\d+):127\.0\.0\.1:\1", words[2])


def check_paths(words):
    for word in words:
        assert not word.startswith("deploy/") or list(ROOT.glob(word)), f"{word} does not exist"


# How a command begins, why it is not run, and its check. All get `check_paths` too.
NOT_RUN = [
    (r"\./run (test|lint|bench)\b", "runs this suite or its like", check_task),
    (r"(python|py) -m venv ", "begins an installation", check_module),
    (r"(python -m |\S*/)?pip ", "installs packages", check_pip),
    (r"(\w+=\S+ )?python -m benchmarks\b", "takes minutes", check_benchmark),
    (r"dask (scheduler|worker) ", "needs a lab's hosts; a local cluster stands in", check_dask),
    (r"useradd ", "needs root", check_user),
    (r"cp deploy/systemd/", "needs root and systemd", check_paths),
    (r"deploy/windows/", "needs Windows", check_powershell),
    (r"cd deploy/docker", "needs Docker", check_paths),
    (r".* docker compose ", "needs Docker", check_compose),
    (r"ssh -L ", "needs another computer", check_tunnel),
]


def checked_in_place_of_running(words):
    for beginning, _, check in NOT_RUN:
        if re.match(beginning, " ".join(words)):
            check_paths(words)
            check(words)
            return True
    return False
