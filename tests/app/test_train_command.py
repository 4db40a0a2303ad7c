"""`train`, `inspect` and `recipes`, as a user runs them."""

import json
import shutil

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from typer import Typer
from typer.testing import CliRunner

import spectide
from spectide.app.commands.recipes import recipes
from spectide.app.reports.model_report import model_report
from spectide.models.recipe import load_recipe
from spectide.models.recipes.names import named_recipes
from tests.models.data import fitted, tissue

CLASSES = ["<b>x</b>", "$\\frac$", "腫瘍"]


def as_table(spectra, path):
    values = pd.DataFrame(spectra.values, columns=spectra.axis)
    pd.concat([spectra.meta, values], axis=1).to_csv(path, index=False)


def printed_by_recipes(*arguments):
    app = Typer()
    app.command()(recipes)
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def trained(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("train")
    other = tissue(72, seed=1, classes=CLASSES)
    other.meta["patient"] += 100
    as_table(tissue(180, classes=CLASSES), folder / "data.csv")
    as_table(other, folder / "other.csv")
    (folder / "mine.toml").write_text(printed_by_recipes("tissue-spa-lda"), encoding="utf-8")
    arguments = "train data.csv --recipe mine.toml --group patient --test other.csv -o m.onnx"
    return folder, cli(*arguments.split(), cwd=folder).stdout


def test_train_writes_a_model_and_its_figures(trained):
    folder, printed = trained
    summary = json.loads((folder / "m.json").read_bytes())
    model = spectide.load_model(folder / "m.onnx")
    assert summary["digest"] == model.digest
    assert summary["recipe"] == load_recipe("tissue-spa-lda").as_dict()
    assert summary["validation"]["method"] == "5-fold cross-validation, grouped by patient"
    assert f"{summary['validation']['balanced_accuracy']:.3f}, balanced, per spectrum" in printed
    assert [test["method"].split()[0] for test in summary["tests"]] == [
        "Kennard-Stone",
        "independent",
    ]


def test_inspect_describes_a_model_and_a_table(cli, trained):
    folder, printed = trained
    described = cli("inspect", folder / "m.onnx").stdout
    assert "Optimistic" in described
    assert printed.startswith(described)
    table = cli("inspect", folder / "data.csv").stdout
    assert "Spectra     180" in table
    assert "patient: 15 different values" in table


def test_the_report_is_one_file_in_which_names_stay_text(trained):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no chromium on PATH")
    report = (trained[0] / "m.html").as_uri()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(report)
        text = page.inner_text("body")
        widths = page.eval_on_selector_all("img", "images => images.map(i => i.naturalWidth)")
    assert [url for url in requested if not url.startswith("data:")] == [report]
    assert len(widths) == 8
    assert min(widths) > 0
    for expected in (*CLASSES, "per patient", "Optimistic", "Tentative assignment", "Independent"):
        assert expected in text


def test_the_report_of_a_model_that_was_only_fitted_says_so():
    assert "not cross-validated" in model_report(fitted(tissue()), "m.onnx")


def test_recipes_lists_every_name_and_suggests_one():
    assert [line.split()[0] for line in printed_by_recipes().splitlines()] == list(named_recipes())
    with pytest.raises(spectide.SpectideError, match="Did you mean 'auto'"):
        printed_by_recipes("autoo")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.csv --recipe tissue-pca-ld --group none", "Did you mean 'tissue-pca-lda'"),
        ("data.csv --recipe auto", "--group"),
        ("data.csv --recipe auto --group none -o data.csv", "ends in .onnx"),
    ],
)
def test_a_mistake_is_refused_and_nothing_is_written(cli, trained, arguments, message):
    before = set(trained[0].iterdir())
    assert message in cli("train", *arguments.split(), status=2, cwd=trained[0]).stderr
    assert set(trained[0].iterdir()) == before
