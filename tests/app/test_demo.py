import os
import re
import subprocess
import sys
import time
import tomllib

import pandas as pd
import psutil
import pytest

import spectide

SMALL = ("--tiles", "4x3", "--side", "16")


def wait_until(condition):
    while not condition():
        time.sleep(0.02)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.long
def test_a_killed_demo_leaves_no_process_and_resumes(tmp_path, cli):
    run, simulated = tmp_path / "run", tmp_path / "run-slide"
    arguments = ["demo", "slide", "--headless", "-o", str(run), "--workers", "1", *SMALL]
    with subprocess.Popen(
        [sys.executable, "-m", "spectide", *arguments, "--speed", "0.01"]
    ) as demo:
        try:
            wait_until(lambda: (simulated / "measured.csv").exists() or demo.poll() is not None)
            children = psutil.Process(demo.pid).children(recursive=True)
        finally:
            demo.kill()
    assert len(children) >= 2
    wait_until(lambda: all(map(has_ended, children)))
    assert len(list((simulated / "tiles").glob("*.dmd"))) < 12

    printed = cli(*arguments, "--speed", 0).stdout
    assert len(pd.read_csv(simulated / "measured.csv")) == 12
    truth = pd.read_csv(simulated / "truth.csv")
    both = spectide.open_run(run).results().merge(truth, on=["row", "col"], validate="1:1")
    assert len(both) == len(truth) == 12 * 16 * 16
    tissue = both[both["label_y"].notna()]
    agreement = (tissue["label_x"] == tissue["label_y"]).mean()
    assert agreement > 0.8
    assert f"{agreement:.1%} of tissue has the right label" in printed


def test_a_bare_demo_leaves_only_its_run_in_a_temporary_folder(tmp_path, cli):
    here, temporary = tmp_path / "here", tmp_path / "temporary"
    here.mkdir()
    temporary.mkdir()
    environment = os.environ | {"TMPDIR": str(temporary)}
    done = cli(
        "demo", "--headless", "--speed", 0, "--workers", 1, *SMALL, cwd=here, env=environment
    )
    (run,) = temporary.resolve().glob("spectide-demo-*/*")
    assert re.search('spectide view "(.*)"', done.stdout)[1] == str(run)
    assert spectide.open_run(run).counts()["ok"]
    assert not list(here.iterdir())


def test_simulate_writes_a_folder_that_stands_on_its_own(tmp_path, cli):
    cli("simulate", "slide", "-o", tmp_path, "--speed", 0, "--seed", 5, *SMALL)
    rig = tomllib.loads((tmp_path / "rig.toml").read_text())
    slide = spectide.read(tmp_path / rig["microscope"]["folder"])
    truth = slide.meta.merge(pd.read_csv(tmp_path / "truth.csv"), on=["row", "col"])
    answers = spectide.load_model(tmp_path / "model.onnx").predict(slide)
    assert slide.grid == (48, 64)
    assert ((answers.status == "empty") == (truth["content"] == "substrate")).all()


@pytest.mark.parametrize("option", [("--tiles", "8 by 6"), ("--speed", "nan"), ("--seed", -1)])
def test_a_bad_option_is_refused_before_anything_is_written(tmp_path, cli, option):
    done = cli("simulate", "slide", "-o", tmp_path / "new", *option, status=2)
    assert option[0] in re.sub(r"\x1b\[[0-9;]*m", "", done.stderr)
    assert not list(tmp_path.iterdir())
