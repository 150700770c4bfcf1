"""The book, built once for all the tests of its pages. They stay in one file, or each worker would build it."""

import functools
import http.server
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def built_book(tmp_path_factory):
    """The folder of the built pages. STEEL_TEST_BOOK names an earlier build to use instead."""
    if earlier := os.environ.get("STEEL_TEST_BOOK"):
        return Path(earlier).resolve()
    out = tmp_path_factory.mktemp("site") / "html"
    command = [sys.executable, "-m", "steel", "build", str(ROOT), "--out", str(out)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return out


@pytest.fixture(scope="session")
def book_url(built_book):
    """The built book's address, ending in a slash, on a sub-path of a local server."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def translate_path(self, path):
            return super().translate_path(path.removeprefix("/some/path") if path.startswith("/some/path/") else "/-")

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=built_book)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/some/path/"
        server.shutdown()


@pytest.fixture
def firefox(tmp_path):
    """Firefox: the one that STEEL_FIREFOX names, or the one on PATH."""
    from marionette_driver.marionette import Marionette

    path = os.environ.get("STEEL_FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")
    assert path, "This test needs Firefox: run make firefox, or set STEEL_FIREFOX to its path."
    log = str(tmp_path / "firefox.log")
    driver = Marionette(bin=path, headless=True, port=0, workspace=str(tmp_path), gecko_log=log)
    driver.start_session()
    driver.set_window_rect(width=1280, height=1100)
    yield driver
    driver.quit()
    driver.cleanup()
