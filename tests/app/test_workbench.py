"""Looking, drawing and retraining, in a real Chromium."""

import json

import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

import spectide
from spectide.acquisition.simulator.phantom import Slide
from spectide.app.runs.pipeline import Settings, classify_inputs
from tests.agilent_files import write_mosaic
from tests.live_runs import has_ended, small_model, spectra_of, wait_for
from tests.live_slide import DRAWN, deepest, draw, on_screen, truth_of, watched
from tests.stream.journals import started

COLOUR = """([x, y]) => {
  const canvas = document.querySelector("#map canvas"), box = canvas.getBoundingClientRect();
  return [...canvas.getContext("2d").getImageData(x - box.x, y - box.y, 1, 1).data].slice(0, 3);
}"""


def models_of(run):
    return set(spectide.open_run(run).sources().model)


def downloaded(page, link):
    with page.expect_download() as download:
        page.click(link)
    return download.value.path()


def test_the_whole_loop_on_a_live_slide_that_starts_with_no_model(tmp_path, visit):
    slide, run = Slide(seed=5, tiles_x=4, tiles_y=3), tmp_path / "run"
    truth = truth_of(slide)
    early = np.where(np.arange(192)[:, None] < 128, truth, "")
    with watched(tmp_path, slide, "--workers", 1) as (url, scan, pid):
        page = visit(url=url, refusals=True)
        expect(page.get_by_label("Band", exact=True)).to_be_checked()
        for layer in ("Ratio", "Clusters", "Band"):
            page.get_by_label(layer, exact=True).check()
        for _ in range(8):
            next(scan)
        expect(page.locator("#progress-text")).to_have_text("66.7%")
        expect(page.locator("#band")).to_have_value("1650")
        place = on_screen(page, truth.shape)
        tissue, bare = (place(*next(deepest(early == n, 1))[:2]) for n in ("muscle", "substrate"))
        wait_for(
            lambda: page.evaluate(COLOUR, tissue)[1] > 90 > 20 > page.evaluate(COLOUR, bare)[1]
        )
        page.click("#train")
        expect(page.locator("#train-note")).to_contain_text("two classes")

        draw(page, early, "stroma", 2)
        draw(page, early, "tumour", 1)
        page.get_by_label("Class to draw").fill("<b>muscle</b>")
        page.get_by_label("Pick cluster").check()
        expect(page.locator("#cluster-key .swatch")).to_have_count(10)
        expect(page.locator("#clusters-note")).to_be_hidden()
        page.keyboard.down("Shift")
        page.mouse.click(*tissue)
        page.keyboard.up("Shift")
        expect(page.locator(".chips span")).to_have_count(8)
        page.click("#train")
        expect(page.locator("#apply")).to_have_text("In use")
        expect(page.locator("#scores")).to_contain_text("tumour has only one region")
        expect(page.locator("#scores")).to_contain_text("accuracy, 2 of 3 classes")
        expect(page.locator("#scores")).to_contain_text("picked from clusters")
        first = spectide.load_model(downloaded(page, "#download"))
        assert page.locator("b").count() == 0

        list(scan)  # the instrument has not stopped, and the new tiles meet the new model
        expect(page.locator("#progress-text")).to_have_text("100.0%")
        wait_for(lambda: models_of(run) == {first.digest})
        results = spectide.open_run(run).results()
        actual = truth[results.row, results.col]
        assert (results.label[(actual == "stroma") & (results.row >= 128)] == "stroma").mean() > 0.8
        assert (results.status[actual == "substrate"] == "empty").all()
        colour = list(bytes.fromhex(first.colours[first.classes.index("<b>muscle</b>")][1:]))
        expect(page.get_by_label("Class", exact=True)).to_be_checked()
        tissue = on_screen(page, truth.shape)(*next(deepest(early == "muscle", 1))[:2])
        wait_for(lambda: page.evaluate(COLOUR, tissue) == colour)

        page.get_by_label("Rename <b>muscle</b>").fill("muscle")
        page.keyboard.press("Enter")
        page.get_by_label("Delete muscle 5").click()
        expect(page.locator(".chips span")).to_have_count(7)
        draw(page, np.where(early == "", truth, ""), "tumour", 1)
        page.click("#train")
        expect(page.locator("#models option").first).to_contain_text("Model 2")
        expect(page.locator("#apply")).to_have_text("In use")
        second = spectide.load_model(downloaded(page, "#download"))
        assert second.classes == ["muscle", "stroma", "tumour"]
        assert second.card.validation.method.endswith("grouped by region")
        wait_for(lambda: models_of(run) == {second.digest})
        page.select_option("#models", first.digest)
        page.get_by_text("Go back").click()
        wait_for(lambda: models_of(run) == {first.digest})

        page.mouse.click(*tissue)
        expect(page.locator("#charts figure")).to_have_count(2)
        expect(page.locator("#charts path")).to_have_count(2 * (1 + 3))
        page.close()
        family = psutil.Process(pid).children(recursive=True)
        assert any("spawn_main" in " ".join(process.cmdline()) for process in family)
    wait_for(lambda: all(map(has_ended, family)))
    assert spectide.annotated_spectra(run).meta.region.nunique() == 8


@pytest.mark.long
def test_a_finished_run_is_retrained_from_qupaths_regions(tmp_path, visit):
    run, truth = tmp_path / "run", np.arange(48)[None].repeat(32, 0) // 16
    write_mosaic(tmp_path / "tiles", spectra_of(truth), 16)
    classify_inputs([tmp_path / "tiles"], small_model(), run, Settings(workers=1))
    features = [
        {
            "type": "Feature",
            "geometry": {
                "type": "Polygon",
                "coordinates": [[[x, y], [x + 9, y], [x, y + 9], [x, y]]],
            },
            "properties": {"objectType": "annotation", "classification": {"name": name}},
        }
        for name, x in [("left", 2), ("Tumör", 18), ("right", 34), ("elsewhere", 900)]
        for y in (2, 20)
    ]
    (tmp_path / "qupath.geojson").write_text(json.dumps(features))
    page = visit(run, refusals=True)
    page.get_by_label("Draw and train").check()
    page.set_input_files("#upload", run / "journal.sqlite")
    expect(page.locator("#regions-note")).to_contain_text("not GeoJSON")
    page.set_input_files("#upload", tmp_path / "qupath.geojson")
    expect(page.locator("#regions-note")).to_contain_text("imported: 6. Left out")
    exported = downloaded(page, "#export")
    page.set_input_files("#upload", exported)
    expect(page.locator("#regions-note")).to_have_text("Regions imported: 6.")
    assert (run / "regions.geojson").read_bytes() == exported.read_bytes()

    page.click("#train")
    expect(page.locator("#scores .share")).to_have_count(6)
    assert spectide.open_run(run).classes == ["gland", "stroma", "tumour"]
    page.click("#apply")
    expect(page.locator("#apply")).to_have_text("In use")
    results = spectide.open_run(run).results()
    assert (results.label == np.array(["left", "Tumör", "right"])[results.col // 16]).mean() > 0.97
    page.get_by_label("Results", exact=True).check()
    expect(page.locator("#classes tr")).to_have_count(3)

    page.get_by_label("Band", exact=True).check()
    page.get_by_label("Band to show").fill("9999")
    page.keyboard.press("Enter")
    expect(page.locator("#band-problem")).to_contain_text("outside the spectra")
    page.wait_for_selector(DRAWN)


def test_an_alarm_stays_on_top_until_it_is_dismissed(tmp_path, visit):
    with started(tmp_path) as journal:
        journal.event("The water vapour <b>drifts</b>.", level="warning")
        for _ in range(60):
            journal.event("All is well.")
        page = visit(tmp_path)
        expect(page.locator("#alerts")).to_contain_text("The water vapour <b>drifts</b>.")
        assert page.title().startswith("⚠")
        page.get_by_text("Dismiss").click()
        expect(page.locator("#alerts")).to_be_empty()
        journal.event("A tile failed.", level="error")
        expect(page.locator("#alerts > div")).to_have_count(1)
        expect(page.locator("#alerts .error")).to_contain_text("A tile failed.")
