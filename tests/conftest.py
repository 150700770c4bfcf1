"""A browser for every test that asks for one."""

import gc
import re
from pathlib import Path

import pytest

from steel.publish.compiling import share_compiles
from steel.simulation import reuse
from steel.solver.model import memo

share_compiles()

# The slowest files start first. While one worker's book compiles the CPU's kernels, the other has no use for them.
FIRST = ["book/test_pages.py", "solver/test_cuda_build.py", "solver/test_lanes.py", "simulation/test_rollout.py"]
# These would otherwise come last, and leave one worker idle while the other finishes.
FIRST += ["view/test_grabbing.py", "view/test_in_browser.py", "view/test_controls.py"]
WIDE = {"width": 1280, "height": 900}


def pytest_collection_modifyitems(items):
    rank = {Path(__file__).parent / name: place for place, name in enumerate(FIRST)}
    items.sort(key=lambda item: rank.get(item.path, len(FIRST)))
    gc.freeze()  # or each full collection walks through everything that was imported


@pytest.fixture
def monkeypatch(monkeypatch):
    """Nothing is remembered of a model meanwhile, because that would hide a change to the constants of a module."""
    memo.clear()
    reuse.clear()
    monkeypatch.setattr(memo, "ENTRIES", 0)
    monkeypatch.setattr(reuse, "MAX_BYTES", 0)
    return monkeypatch


@pytest.fixture(scope="session")
def browser():
    """Chromium: the one that STEEL_CHROMIUM names, or the one on PATH, or else Playwright's own."""
    from playwright.sync_api import sync_playwright

    from steel.bench.browser import launch_chromium

    with sync_playwright() as playwright:
        chromium = launch_chromium(playwright)
        yield chromium
        chromium.close()


@pytest.fixture(scope="session")
def tab(browser):
    """One tab for test after test, so that the scripts which all pages share are compiled once."""
    yield from watched_page(browser, viewport=WIDE)


@pytest.fixture
def page(browser, request):
    """A blank page. It may reach files and this machine; its console errors and other requests gather in `problems`.

    A test that leaves scripts, listeners or a server's state in its tab is marked `own_tab`.
    """
    if request.node.get_closest_marker("own_tab"):
        yield from watched_page(browser, viewport=WIDE)
        return
    tab = request.getfixturevalue("tab")
    tab.problems.clear()
    yield tab
    tab.mouse.up()
    tab.evaluate("location.protocol === 'about:' || (localStorage.clear(), sessionStorage.clear())")
    tab.goto("about:blank")
    tab.emulate_media(media="null", color_scheme="light", reduced_motion="no-preference")
    tab.set_viewport_size(WIDE)


@pytest.fixture
def phone(browser):
    """The same on a small touch screen, with nothing playing until it is asked to."""
    small = {"width": 390, "height": 664}
    yield from watched_page(browser, viewport=small, has_touch=True, is_mobile=True, reduced_motion="reduce")


def watched_page(browser, **screen):
    # Drawing in software takes most of a test's time, so each CSS pixel is half a pixel wide.
    context = browser.new_context(device_scale_factor=0.5, **screen)
    context.add_init_script(path=Path(__file__).with_name("frugal_drawing.js"))
    context.set_default_timeout(120_000)
    opened = context.new_page()
    opened.problems = []

    def refuse(route):
        opened.problems.append(f"outside request: {route.request.url}")
        route.abort()

    context.route(re.compile(r"^https?://(?!(127\.0\.0\.1|localhost)[:/])"), refuse)
    opened.on("pageerror", lambda error: opened.problems.append(str(error)))
    opened.on("console", lambda message: message.type == "error" and opened.problems.append(message.text))
    yield opened
    context.close()
