"""Every page of the built book, in a browser with no kernel and no network."""

import re

import numpy as np
import pytest
import yaml
from playwright.sync_api import expect

from steel import Experiment, Slider
from tests.book.chapter import BOOK, read
from tests.view.driving import FAST_MOVES, PATIENCE, readers

TOC = yaml.safe_load((BOOK.parent / "_toc.yml").read_text())
PAGES = [TOC["root"], *(chapter["file"] for part in TOC["parts"] for chapter in part["chapters"])]
CHAOTIC = {"chain"}  # rounding grows without bound in these, so that only their first 2 s can agree


@pytest.fixture
def visit(page, built_book):
    """Opens a page, and gives its explorers."""

    def opened(base, name):
        count = (built_book / f"{name}.html").read_text("utf-8").count('"model_name": "AnyModel"')
        page.emulate_media(reduced_motion="reduce")  # nothing plays until it is asked to
        page.goto(f"{base}{name}.html")
        return readers(page, count)

    yield opened
    assert page.problems == []


def experiments(name):
    if not (BOOK.parent / f"{name}.ipynb").exists():
        return {}
    return {x.name: x for x in vars(read(name.removeprefix("book/"))).values() if isinstance(x, Experiment)}


def off_grid(experiment):
    """Each slider a little way from its default, at a value that no notch and no cell of a map has."""
    values = {}
    for name, p in experiment.parameters.items():
        if isinstance(p, Slider):
            nudge = 0.0731 * (abs(p.default) or (p.floor if p.log else p.high - p.low))
            nudge = np.ceil(nudge / p.step) * p.step if p.step else nudge
            values[name] = float(p.default + nudge if p.default + nudge <= p.high else p.default - nudge)
    return values


def assert_curves_match(reader, experiment):
    result = experiment.run(reader.values)
    frames = round(2 * experiment.fps) + 1 if experiment.name in CHAOTIC else None
    for plot, found in zip(experiment.plots, reader.curves(), strict=True):
        expected = np.array([result.evaluate(curve["value"], curve["variant"]) for curve in plot["curves"]])[:, :frames]
        tolerance = 1e-3 * (np.nanmax(expected) - np.nanmin(expected))
        np.testing.assert_allclose(
            np.array(found)[:, :frames], expected, rtol=0, atol=tolerance, err_msg=f"{experiment.name}: {plot['title']}"
        )


def assert_it_plays_and_a_key_moves_a_slider(reader):
    reader.ask("root.querySelector('.steel-play').click()")
    reader.until("clock.time > 0")
    reader.ask("root.querySelector('.steel-play').click()")
    assert reader.ask("stage.view.renderer.info.render.triangles") > 4  # the floor has four
    before = reader.values
    reader.root.locator(".steel-slider [role=slider]").first.press("End")
    reader.root.locator(".steel-slider [role=slider]").first.press("ArrowLeft")
    reader.until("!session.running")
    assert reader.values != before and reader.ask("session.error") == ""


def assert_the_page_works(readers, page, name):
    declared = experiments(name)
    for reader in readers:
        expect(reader.root).to_have_attribute("data-solver", "page")
        if experiment := declared.get(reader.root.get_attribute("data-name")):
            values = off_grid(experiment)
            page.evaluate(
                "hash => (location.hash = hash)", "&".join(f"{experiment.name}.{k}={v}" for k, v in values.items())
            )
            reader.until("session.result !== session.first" if values else "true")
            assert reader.values == experiment.values(values)
            assert_curves_match(reader, experiment)
        reader.until("[...root.querySelectorAll('.steel-readout')].every((x) => x.scrollWidth <= x.clientWidth)")
        run_next = "(last, next) => last.then(() => session.solver.run(next.values))"
        tried = f"session.spec.tries.reduce({run_next}, Promise.resolve())"
        reader.ask(f"{tried}.then(() => null)")  # every suggestion runs
        assert_it_plays_and_a_key_moves_a_slider(reader)
    assert "Traceback" not in page.locator("body").text_content()
    for link in page.locator(".steel-colophon a").all():
        expect(link).to_have_attribute("href", re.compile(f"{name}.ipynb$"), timeout=PATIENCE)


@pytest.mark.parametrize("name", PAGES)
def test_from_a_file_on_a_phone_views_play_and_curves_equal_pythons(visit, page, built_book, name):
    page.set_viewport_size({"width": 390, "height": 800})
    assert_the_page_works(visit(f"{built_book.as_uri()}/", name), page, name)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.parametrize("name", PAGES[:2])  # one at each depth of folders
def test_the_same_holds_on_a_wide_page_from_a_sub_path(visit, page, book_url, name):
    assert_the_page_works(visit(book_url, name), page, name)


def test_tables_and_the_colophon_stand_on_the_pages_own_ground_in_the_dark(page, built_book):
    page.emulate_media(color_scheme="dark")
    page.goto((built_book / "book/inside/performance.html").as_uri())
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    grounds = page.locator(".text_html").evaluate_all("all => all.map((x) => getComputedStyle(x).backgroundColor)")
    assert set(grounds) == {"rgba(0, 0, 0, 0)"}


def test_springs_diverge_past_their_limit_and_survive_500_fast_moves(visit, page, book_url):
    reader = next(visit(book_url, "book/joints/springs"))
    for name, value in {"damping": 0, "heavy_damping": 0, "stiffness": "22,000"}.items():
        reader.type(name, value)
    assert reader.message == "" and np.isfinite(reader.curves()).all()
    reader.type("stiffness", "24,000")
    assert reader.message.startswith("Diverged at")

    inspector = page.context.new_cdp_session(page)

    def memory_after(moves):
        reader.root.evaluate(FAST_MOVES, moves)
        reader.settle()
        assert reader.values == reader.ask("session.values") and reader.ask("session.error") == ""
        for button in (reader.root.locator(".steel-try").first, reader.root.get_by_label("Reset", exact=True)):
            button.click()
            reader.settle()
        for _ in range(10):  # each pass frees nodes that held others: it takes three or four to reach the last
            inspector.send("HeapProfiler.collectGarbage")
        heap, dom = inspector.send("Runtime.getHeapUsage"), inspector.send("Memory.getDOMCounters")
        held = [dom["nodes"], dom["jsEventListeners"], reader.ask("stage.view.renderer.info.memory.geometries")]
        return heap["usedSize"] + heap["backingStorageSize"], np.array(held)

    (bytes_before, before), (bytes_after, after) = memory_after(100), memory_after(500)
    assert bytes_after - bytes_before < 1e6  # a few runs' worth: compiled code varies by less
    assert (after <= before + [20, 0, 0]).all()  # ticks come and go
