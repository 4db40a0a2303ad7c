"""`spectide watch` with its viewer on a simulated slide, and a hand that draws on the page."""

import subprocess
import sys
from contextlib import contextmanager

import numpy as np
from playwright.sync_api import expect
from scipy import ndimage

from spectide.acquisition.simulator.microscope import TILES, Microscope

DRAWN = "#map canvas[aria-busy=false]"
MARGIN = 28


@contextmanager
def watched(folder, slide, *options):
    """Gives the page's address, an iterator that measures the tiles, and the process's id."""
    microscope = Microscope(folder / "slide", slide)
    microscope.set_up()
    arguments = ["watch", folder / "slide" / TILES, "-o", folder / "run", "--no-browser", *options]
    command = [sys.executable, "-m", "spectide", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = next(line for line in process.stdout if line.startswith("Viewer")).split()[-1]
            yield url, microscope.scan(0), process.pid
        finally:
            process.kill()


def truth_of(slide):
    return np.block(
        [[slide.truth(x, y) for x in range(slide.tiles_x)] for y in range(slide.tiles_y)]
    )


def on_screen(page, shape):
    """Where a column and row of the fitted picture lie in the window."""
    box = page.locator("#map").bounding_box()
    size = np.array([box["width"], box["height"]])
    scale, middle = ((size - 2 * MARGIN) / shape[::-1]).min(), (box["x"], box["y"]) + size / 2
    return lambda col, row: (middle + scale * ((col, row) - np.array(shape[::-1]) / 2)).tolist()


def deepest(mask, count):
    """The centres and radii of the largest discs that fit in a mask side by side."""
    free = np.pad(mask, 1)
    for _ in range(count):
        depth = ndimage.distance_transform_edt(free)
        row, col = np.unravel_index(depth.argmax(), depth.shape)
        yield col - 0.5, row - 0.5, depth.max() - 0.5
        free &= np.hypot(*(np.indices(free.shape).T - (row, col)).T) > 1.5 * depth.max()


def draw(page, truth, name, count):
    page.get_by_label("Class to draw").fill(name)
    page.get_by_label("Draw", exact=True).check()
    place, before = on_screen(page, truth.shape), page.locator(".chips span").count()
    for col, row, radius in deepest(ndimage.binary_closing(truth == name), count):
        for turn in np.arange(8) * np.pi / 4:
            page.mouse.move(*place(col + radius * np.cos(turn), row + radius * np.sin(turn)))
            if not turn:
                page.mouse.down()
        page.mouse.up()
    expect(page.locator(".chips span")).to_have_count(before + count)
