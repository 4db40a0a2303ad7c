"""The page, in a real Chromium."""

import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

from spectide.spectra.block import Picture, Place
from spectide.stream.notices import Notice, Publisher
from tests.stream.journals import (
    BLUE,
    GREEN,
    L_SHAPE,
    ORANGE,
    StoredModel,
    file,
    serpentine_l,
    started,
    tile,
)

UNMEASURED, EMPTY, MISSING = (51, 64, 78), (244, 243, 238), (85, 85, 85)
MARGIN = 28

# The canvas's colours at the centres of a grid laid over the fitted picture.
SHOWS = f"""(grid) => {{
  const canvas = document.querySelector("#map canvas");
  if (!canvas) return false;
  const [rows, cols, {{ width, height }}] = [grid.length, grid[0].length, canvas];
  const side = Math.min((width - {2 * MARGIN}) / cols, (height - {2 * MARGIN}) / rows);
  const at = (row, col) => canvas.getContext("2d").getImageData(
    width / 2 + (col + 0.5 - cols / 2) * side, height / 2 + (row + 0.5 - rows / 2) * side, 1, 1).data;
  return grid.every((line, row) => line.every((rgb, col) => `${{at(row, col)}}` === `${{rgb}},255`));
}}"""  # noqa: E501


def sees(page, colours):
    for _ in range(1500):
        if page.evaluate(SHOWS, np.asarray(colours).tolist()):
            return True
        page.wait_for_timeout(20)
    return False


def test_the_map_fills_in_tile_by_tile(tmp_path, visit):
    with started(tmp_path) as journal, Publisher(tmp_path) as publisher:
        page = visit(tmp_path)
        expect(page.locator("#classes tr")).to_have_count(3)
        expect(page.get_by_text("Waiting for the first spectra")).to_be_visible()
        page.get_by_label("Probability", exact=True).check()
        page.select_option("#of", "tumour")
        for layer in ("Confidence", "Status", "Class"):
            page.get_by_label(layer, exact=True).check()
        page.click("#map")

        journal.add_picture(Picture("slide", "slide", 512, 512, 5.5))
        shown = np.full((2, 2, 3), UNMEASURED)
        assert sees(page, shown)
        for control in ("#zoom-in", "#zoom-out", "#fit"):
            page.click(control)
        for label, (row, col) in enumerate([(1, 0), (0, 1), (1, 1)]):
            expect(page.locator("#map canvas")).to_have_attribute("aria-busy", "false")
            with page.expect_request("**/tile?*") as request:
                journal.commit([tile(np.full((256, 256), label), 256 * row, 256 * col)])
            assert request.value.url.endswith(f"level=0&row={row}&col={col}")
            shown[row, col] = (BLUE, ORANGE, GREEN)[label]
            assert sees(page, shown)
        expect(page.locator("#progress-text")).to_have_text("75.0%")
        expect(page.locator("#classes tr").first).to_have_text("stroma1.982 mm²33.3%")
        expect(page.locator("#scale-text")).to_have_text("500 µm")
        side = page.locator("#map").bounding_box()["height"] - 2 * MARGIN
        bar = page.locator("#scale-bar").bounding_box()["width"]
        assert bar == pytest.approx(500 / (512 * 5.5) * side, abs=0.5)

        for _ in range(600):  # a notice sent before the viewer has subscribed is lost
            publisher.publish(Notice(rate=123_456, backlog=7, latency=0.042))
            if page.inner_text("#phase") == "Live":
                break
            page.wait_for_timeout(50)
        assert page.locator("#figures dd").all_inner_texts() == [
            *("196,608", "123,000 /s", "7", "42 ms")
        ]
        journal.mark_missing([("gone", Place("slide", 0, 0, 256, 256))])
        publisher.publish(Notice(finished=True))
        shown[0, 0] = MISSING
        assert sees(page, shown)
        expect(page.locator("#phase")).to_have_text("Finished")


def test_the_l_its_layers_its_pixels_and_a_table_of_awkward_names(tmp_path, visit):
    model = StoredModel(classes=("<b>x</b>", "a'}); b", "=1+1"))
    with started(tmp_path, model=model) as journal:
        journal.commit([tile([[-1, 0]]), serpentine_l()])
        journal.commit([file("<b>t</b>", [0] * 150, {"<b>id</b>": range(150)})])
        journal.event("<b>event</b>")
    page = visit(tmp_path)
    assert sees(page, np.array([BLUE, ORANGE, GREEN, EMPTY])[L_SHAPE])
    page.click("#map")
    expect(page.locator("#pixel-place")).to_have_text("row 1, col 2")
    expect(page.locator("#pixel .share").first).to_have_text("<b>x</b>90.0%")
    page.get_by_label("Status", exact=True).check()
    assert sees(page, np.array([(42, 157, 143)] * 3 + [EMPTY])[L_SHAPE])

    page.get_by_label("Class", exact=True).check()
    page.select_option("#chooser", "slide")
    assert sees(page, [[EMPTY, BLUE]])
    page.click("#map", position={"x": 350, "y": 300})
    expect(page.locator("#pixel")).to_contain_text("too little signal")

    page.select_option("#chooser", label="Results without a picture")
    expect(page.locator("#rows tbody tr")).to_have_count(100)
    page.click("#older")
    expect(page.locator("#rows tbody tr").first).to_have_text("<b>t</b>100<b>x</b>90.0%ok100")
    expect(page.locator("#events")).to_contain_text("<b>event</b>")
    assert page.locator("b").count() == 0


def test_a_killed_viewer_comes_back_to_the_open_page(tmp_path, visit):
    with started(tmp_path, 2, 2) as journal:
        journal.commit([tile([[0, 1]])])
        earlier = psutil.Process().children()
        page = visit(journal.folder, outages=True)
        expect(page.locator("#spectra")).to_have_text("2")
        for child in set(psutil.Process().children()) - set(earlier):
            child.kill()
        journal.commit([tile([[0, 1]], 1)])
        expect(page.locator("#spectra")).to_have_text("4")
        expect(page.locator("#phase")).to_have_text("Saved run")
