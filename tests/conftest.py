"""A browser for every test that asks for one."""

import os
import re
import shutil

import pytest

QUIET = ["--disable-background-networking", "--disable-component-update", "--enable-unsafe-swiftshader"]


@pytest.fixture(scope="session")
def browser():
    """Chromium: the one that STEEL_CHROMIUM names, or the one on PATH, or else Playwright's own."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        path = os.environ.get("STEEL_CHROMIUM") or shutil.which("chromium")
        chromium = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A fresh page. It may reach files and this machine; its console errors and other requests gather in `problems`."""
    # Drawing in software takes most of a test's time, so each CSS pixel is half a pixel wide.
    context = browser.new_context(viewport={"width": 1280, "height": 900}, device_scale_factor=0.5)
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
