"""How quickly a chapter answers its reader, and what its page weighs, against the book's targets.

    python -m steel.bench.interaction [--book _build/html] [--only springs armature] [--lab armature] [--cold]

A move is timed in Chromium, from a slider's mouse event to the new curves in the document, once warm. The replay is
paused, and each move waits for the picture of the one before, because without a GPU drawing takes the cores that are
being timed. A page's weight is everything that it requests, each file gzipped. The exit status is 1 if a target is
missed.
"""

import argparse
import functools
import gzip
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from playwright.sync_api import Locator, Page, expect, sync_playwright

from steel.bench.browser import PATIENCE, launch_chromium, open_in_lab, run_to_explorers
from steel.publish.source import packaged_book

PAGE_MS, LAB_MS, PAGE_MB, COLD_SECONDS = 100, 150, 3.5, 60
WARM_UP, MOVES = 5, 15

Measure = Callable[[Page, Path], list[bool]]  # whether each target was met

TIME_MOVES = """async (root, count) => {
  const { session, stage } = root.parts;
  const track = root.querySelector(".steel-slider .noUi-base");
  const [start, times] = [Number(track.parentElement.style.getPropertyValue("--at")), []];
  const mouse = (type, share) => {
    const { left, top, width } = track.getBoundingClientRect();
    const at = { clientX: left + share * width, clientY: top };
    track.dispatchEvent(new MouseEvent(type, { bubbles: true, buttons: 1, ...at }));
  };
  let drawn;
  session.on("result", () => drawn()); // after the plots' own listeners
  for (let i = 1; times.length < count; i++) {
    const before = performance.now();
    const arrived = new Promise((resolve) => (drawn = resolve));
    mouse(i === 1 ? "mousedown" : "mousemove", start + (start > 0.5 ? -1 : 1) * 0.025 * (i % 8));
    if (!session.running) continue; // the same notch as before
    await arrived;
    times.push(performance.now() - before);
    do await new Promise(requestAnimationFrame);
    while (stage.shot.box !== stage.goal); // the camera is still moving
    stage.view.renderer.domElement.toDataURL(); // returns once the picture is drawn
    for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame);
  }
  mouse("mouseup", start);
  return times;
}"""


def report(what: str, value: float, target: float, unit: str, note: str = "") -> bool:
    print(
        f"{what:52} {value:7.3g} {unit:2}  target {target:<4g} {'' if value <= target else 'MISSED':6} {note}",
        flush=True,
    )
    return value <= target


def shown(root: Locator) -> Locator:
    """Scroll to an explorer, and wait for its first picture."""
    root.evaluate("root => root.scrollIntoView()")
    root.page.wait_for_function("root => Boolean(root.parts.stage.shot)", arg=root.element_handle(), polling=25)
    return root


def time_moves(root: Locator, where: str, target: float) -> bool:
    times = root.evaluate(TIME_MOVES, WARM_UP + MOVES)[WARM_UP:]
    what = f"{where}: {root.get_attribute('data-name')}, median move"
    return report(what, statistics.median(times), target, "ms", f"slowest {max(times):.0f} ms")


def explorers(page: Page, path: Path) -> Iterator[Locator]:
    """Open a built page, and show in turn each of its explorers that is more than a replay."""
    page.goto(path.as_uri())
    count = path.read_text("utf-8").count('"_scenery": {')
    expect(page.locator(".steel-explorer")).to_have_count(count, timeout=PATIENCE)
    return map(shown, page.locator('.steel-explorer:not([data-solver="none"])').all())


def published(page: Page, path: Path) -> list[bool]:
    requested: set[str] = set()
    page.on("requestfinished", lambda request: requested.add(request.url))
    met = [time_moves(root, path.stem, PAGE_MS) for root in explorers(page, path)]
    files = {Path(url2pathname(urlparse(url).path)) for url in requested if url.startswith("file:")}
    weight = sum(len(gzip.compress(file.read_bytes(), 6)) for file in files)
    return [*met, report(f"{path.stem}: page and {len(files) - 1} files, gzipped", weight / 1e6, PAGE_MB, "MB")]


def in_lab(page: Page, notebook: Path, cold: bool) -> list[bool]:
    met = []
    with tempfile.TemporaryDirectory() as folder:
        cache = {"WARP_CACHE_PATH": f"{folder}/.kernels"} if cold else {}
        with open_in_lab(page, notebook, Path(folder), **cache):
            start = time.perf_counter()
            for number, root in enumerate(map(shown, run_to_explorers(page, notebook))):
                if cold and number == 0:
                    what = f"{notebook.stem} in JupyterLab: empty cache to picture"
                    met.append(report(what, time.perf_counter() - start, COLD_SECONDS, "s"))
                met.append(time_moves(root, f"{notebook.stem} in JupyterLab", LAB_MS))
    return met


def chapter_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--book", type=Path, default=Path("_build/html"), help="the built book")
    parser.add_argument("--only", nargs="*", help="the pages to measure (default: all)")
    parser.add_argument("--lab", nargs="*", default=["armature"], help="the chapters to measure in JupyterLab")
    return parser


def measure_chapters(
    parser: argparse.ArgumentParser,
    on_page: Measure,
    on_notebook: Measure,
    others: Sequence[Callable[[Page], list[bool]]] = (),
) -> int:
    """Measure the pages and the notebooks that the command line asks for, and return the exit status."""
    args = parser.parse_args()
    pages = {path.stem: path for path in sorted(args.book.resolve().glob("book/**/*.html"))}
    sources = packaged_book().glob("book/**/*.ipynb")
    notebooks = {path.stem: path for path in sources if ".ipynb_checkpoints" not in path.parts}
    if not pages and args.only != []:
        parser.error(f"{args.book} has no pages: run make book first")
    if unknown := [name for name in args.only or () if name not in pages] + [n for n in args.lab if n not in notebooks]:
        parser.error(f"there is no chapter {unknown[0]!r}")

    met = []
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        print(f"Chromium {browser.version}, {os.cpu_count()} cores")

        def fresh() -> Page:
            for context in browser.contexts:
                context.close()
            page = browser.new_page(viewport={"width": 1280, "height": 900}, reduced_motion="reduce")
            page.set_default_timeout(PATIENCE)
            return page

        for name in pages if args.only is None else args.only:
            met += on_page(fresh(), pages[name])
        for name in args.lab:
            met += on_notebook(fresh(), notebooks[name])
        for measure in others:
            met += measure(fresh())
    return 0 if all(met) else 1


def main() -> int:
    parser = chapter_parser(__doc__)
    parser.add_argument("--cold", action="store_true", help="start JupyterLab's kernels from an empty cache")
    return measure_chapters(parser, published, functools.partial(in_lab, cold=parser.parse_args().cold))


if __name__ == "__main__":
    sys.exit(main())
