import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from spectide.app.viewer.launch import viewer


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("no chromium on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Opens a run's page, which must raise no error and ask no other server for anything."""
    problems = []
    with ExitStack() as stack:

        def open_page(folder=None, url=None, refusals=False, outages=False):
            url = url or stack.enter_context(viewer(folder, browser=False))
            page = stack.enter_context(browser.new_context()).new_page()
            page.on("pageerror", lambda error: problems.append(error))

            def logged(line):
                excused = (refusals and "status of 409" in line.text) or (
                    outages and "net::ERR_" in line.text
                )
                if line.type == "error" and not excused:
                    problems.append(line.text)

            page.on("console", logged)
            page.on("request", lambda sent: sent.url.startswith(url) or problems.append(sent.url))
            page.goto(url)
            return page

        yield open_page
        assert problems == []
