"""Every page of the built book, in a browser with no kernel and no network."""

import functools
import json
import re

import numpy as np
import pytest
from marionette_driver import Wait
from playwright.sync_api import expect

from steel import Experiment, Slider
from steel.experiment.chapters import cells
from tests.book.chapter import BOOK, PAGES, read
from tests.book.test_voice import TERMS
from tests.conftest import watched_page
from tests.view.driving import FAST_MOVES, PATIENCE, readers

# A curve is a formula of a run. IEEE 754 leaves the last bit of these to the library, or to the order of a sum.
INEXACT = {"power", "cbrt", "exp", "log", "log10", "hypot", "sin", "cos", "tan", "sinh", "cosh", "tanh"}
INEXACT |= {"arcsin", "arccos", "arctan", "arctan2", "total", "mean"}


def open_page(page, built_book, base, name):
    """Opens a page, and gives its explorers."""
    text = (built_book / f"{name}.html").read_text("utf-8")
    shown = explored(name)
    sliders = sum(len(x.parameters) for x in shown if isinstance(x, Experiment))
    kinds = re.findall(r'"model_name": "(FloatSlider|FloatLogSlider|ToggleButtons|Dropdown)Model"', text)
    assert len(kinds) >= sliders
    page.emulate_media(reduced_motion="reduce")  # nothing plays until it is asked to
    page.goto(f"{base}{name}.html")
    return readers(page, len(shown))


@pytest.fixture
def visit(page, built_book):
    yield functools.partial(open_page, page, built_book)
    assert page.problems == []


@pytest.fixture(scope="module")
def narrow_tab(browser):
    """One tab for page after page, as a reader has it, so that the shared scripts are compiled once."""
    for tab in watched_page(browser, viewport={"width": 390, "height": 800}):
        tab.add_init_script("window.framePeriod = 125")
        yield tab


def explored(name):
    """The experiment, or the replay file, of each explorer that a page shows."""
    notebook = BOOK.parent / f"{name}.ipynb"
    if not notebook.exists():  # a page of Markdown
        return []
    code = "\n".join(text for kind, _, text in cells(notebook) if kind == "code")
    variables = re.findall(r"^(?:\w+ = )?steel\.explore\((\w+)", code, re.MULTILINE)
    return [getattr(read(name.removeprefix("book/")), variable) for variable in variables]


def off_grid(experiment):
    """Each slider a little way from its default, at a value that no notch and no cell of a map has."""
    values = {}
    for name, p in experiment.parameters.items():
        if isinstance(p, Slider):
            nudge = 0.0731 * (abs(p.default) or (p.floor if p.log else p.high - p.low))
            nudge = np.ceil(nudge / p.step) * p.step if p.step else nudge
            values[name] = float(p.default + nudge if p.default + nudge <= p.high else p.default - nudge)
    return values


def assert_the_run_equals_the_cpus(reader, experiment):
    result = experiment.run(reader.values)
    for variant, (found, expected) in enumerate(zip(reader.runs(), result.runs, strict=True)):
        assert {"t", "body_q"} <= set(found)
        for output, array in found.items():
            np.testing.assert_array_equal(array, expected[output], f"{experiment.name}, variant {variant}: {output}")
    for plot, drawn in zip(experiment.plots, reader.curves(), strict=True):
        for curve, found in zip(plot["curves"], drawn, strict=True):
            expected = result.evaluate(curve["value"], curve["variant"])
            slack = 1e-9 * np.abs(np.nan_to_num(expected)).max() if any(map(curve["value"].uses, INEXACT)) else 0
            np.testing.assert_allclose(
                found, expected, rtol=0, atol=slack, err_msg=f"{plot['title']}: {curve['label']}"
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


def assert_a_key_grabs_a_body(reader):
    reader.root.locator(".steel-screen").press("Enter")
    reader.page.keyboard.press("ArrowRight")
    reader.until("live.error || live.until > live.began + 0.1")
    assert reader.ask("live.error") == ""
    reader.ask("live.stop()")


def assert_the_cloth_plays(reader):
    lowest = "stage.variantViews[0].sheet.mesh.box[0][2]"
    assert reader.ask(lowest) == pytest.approx(0.3)
    reader.ask("root.querySelector('.steel-play').click()")
    reader.until(f"{lowest} < 0.28")


def assert_the_page_works(readers, page, name):
    for reader, experiment in zip(readers, explored(name), strict=True):
        if name == "book/robots/cloth":  # the one chapter that needs a second solver
            assert_the_cloth_plays(reader)
            continue
        expect(reader.root).to_have_attribute("data-solver", "page")
        values = off_grid(experiment)
        address = "&".join(f"{experiment.name}.{k}={v}" for k, v in values.items())
        page.evaluate("hash => (location.hash = hash)", address)
        reader.until("session.result !== session.first")
        assert reader.values == experiment.values(values)
        assert_the_run_equals_the_cpus(reader, experiment)
        reader.until("[...root.querySelectorAll('.steel-readout')].every((x) => x.scrollWidth <= x.clientWidth)")
        run_next = "(last, next) => last.then(() => session.solver.run(next.values))"
        tried = f"session.spec.tries.reduce({run_next}, Promise.resolve())"
        reader.ask(f"{tried}.then(() => null)")  # every suggestion runs
        assert_a_key_grabs_a_body(reader)
        assert_it_plays_and_a_key_moves_a_slider(reader)
    assert "Traceback" not in page.locator("body").text_content()
    for link in page.locator(".steel-colophon a").all():
        expect(link).to_have_attribute("href", re.compile(f"{name}.ipynb$"), timeout=PATIENCE)


@pytest.mark.parametrize("name", PAGES)
def test_from_a_file_on_a_phone_views_play_and_curves_equal_pythons(narrow_tab, built_book, name):
    page = narrow_tab
    page.problems.clear()
    assert_the_page_works(open_page(page, built_book, f"{built_book.as_uri()}/", name), page, name)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    too_wide = "all => all.filter((x) => x.scrollWidth > 390).map((x) => x.textContent.slice(0, 80))"
    assert page.locator("table.table, .steel-wordy table").evaluate_all(too_wide) == []
    assert page.problems == []


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_under_3_mb_beside_the_shared_scripts(built_book, name):
    path = built_book / f"{name}.html"
    images = set(re.findall(r'<img [^>]*src="((?:\.\./)*_images/[^"]+)"', path.read_text("utf-8")))
    assert sum(file.stat().st_size for file in (path, *(path.parent / image for image in images))) < 3e6


@pytest.mark.parametrize("name", PAGES)
def test_no_cell_shows_the_index_that_a_builder_returned(built_book, name):
    assert 'class="output text_plain' not in (built_book / f"{name}.html").read_text("utf-8")


@pytest.mark.parametrize("name", PAGES[:2])  # one at each depth of folders
def test_the_same_holds_on_a_wide_page_from_a_sub_path(visit, page, book_url, name):
    assert_the_page_works(visit(book_url, name), page, name)


@pytest.mark.parametrize("name", ["mujoco", "isaac_lab", "topics"])
def test_tables_of_long_names_fit_a_wide_page(page, built_book, name):
    page.goto((built_book / f"book/reference/{name}.html").as_uri())
    widths = page.locator("table.table").evaluate_all("all => all.map((x) => x.scrollWidth)")
    assert max(widths) <= page.locator(".bd-article > section").bounding_box()["width"] + 1


def test_tables_and_the_colophon_stand_on_the_pages_own_ground_in_the_dark(page, built_book):
    page.emulate_media(color_scheme="dark")
    page.goto((built_book / "book/inside/performance.html").as_uri())
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    grounds = page.locator(".text_html").evaluate_all("all => all.map((x) => getComputedStyle(x).backgroundColor)")
    assert set(grounds) == {"rgba(0, 0, 0, 0)"}


def assert_all_agree(page, changed):
    """The address, the sliders and the runs of the chapter on springs all have these values, or else the defaults."""
    for reader, experiment in zip(readers(page, 2), explored("book/joints/springs"), strict=True):
        values = experiment.values(changed.get(experiment.name))
        reader.until(" && ".join(f"session.result.values.{k} === {json.dumps(v)}" for k, v in values.items()))
        for name in (name for name, p in experiment.parameters.items() if isinstance(p, Slider)):
            assert float(reader.slider(name).get_attribute("aria-valuenow")) == values[name]
            assert float(reader.control(name).get_by_role("textbox").input_value().replace(",", "")) == values[name]
    wanted = sorted(f"{owner}.{k}={v:g}" for owner, values in changed.items() for k, v in values.items())
    entries = "location.hash.slice(1).split('&').filter((entry) => entry.includes('=')).sort().join()"
    page.wait_for_function(f"wanted => {entries} === wanted", arg=",".join(wanted))


def test_the_address_the_sliders_and_the_run_agree_wherever_a_reader_goes(visit, page, book_url):
    springs, chain = visit(book_url, "book/joints/springs")
    page.locator(".bd-sidebar-secondary a[href='#the-scene']").click()
    springs.drag("stiffness", 0.5)
    first = {"springs": {"stiffness": springs.values["stiffness"]}}
    page.locator(".bd-sidebar-secondary a[href='#concept']").click()
    expect(page.locator("#concept > h2")).to_be_in_viewport()
    assert_all_agree(page, first)

    page.reload()
    expect(page.locator(".steel-explorer")).to_have_count(2, timeout=PATIENCE)
    expect(page.locator("#concept > h2")).to_be_in_viewport()
    assert_all_agree(page, first)

    springs, chain = readers(page, 2)
    chain.type("damping", 0.05)
    second = first | {"damped_chain": {"damping": 0.05}}
    page.locator(".bd-sidebar-primary a[href$='symptoms.html']").first.click()
    page.wait_for_url("**/symptoms.html")
    for move, changed in [(page.go_back, second), (page.go_back, first), (page.go_back, {}), (page.go_forward, first)]:
        move()
        assert_all_agree(page, changed)


@pytest.mark.parametrize("name", ["springs", "damped_chain"])
def test_see_it_opens_on_its_explorer_and_stays_there_while_the_page_loads(visit, phone, book_url, name):
    phone.goto(f"{book_url}book/start/symptoms.html")
    phone.locator(f"a[href*='#{name}.']", has_text="See it").first.click()
    expect(phone.locator(".steel-explorer canvas")).to_have_count(2, timeout=PATIENCE)
    explorer = phone.locator(f".steel-explorer[data-name={name}]")
    expect(explorer.get_by_role("status")).to_contain_text("Diverged", timeout=PATIENCE)
    phone.evaluate("MathJax.startup.promise.then(() => null)")
    phone.evaluate("document.querySelector('.bd-article h1').style.paddingTop = '900px'")  # something that came late
    phone.wait_for_function("x => Math.abs(x.getBoundingClientRect().top - 100) < 100", arg=explorer.element_handle())
    expect(explorer.get_by_role("status")).to_be_in_viewport()


def test_search_quotes_prose_and_nothing_of_the_widgets_or_the_hidden_code(page, book_url):
    page.goto(f"{book_url}search.html?q=stiffness")
    quotation = page.locator("#search-results li:has(a[href$='joints/springs.html']) p.context")
    expect(quotation).to_contain_text("stiffness", ignore_case=True, timeout=PATIENCE)
    text = page.evaluate("async () => Search.htmlToText(await (await fetch('book/joints/springs.html')).text())")
    assert "explicit" in text and not re.search(r"model_id|IPY_MODEL|\.ipynb|steel\.Try\(|Show the code", text)


@pytest.mark.own_tab
def test_a_search_for_a_term_has_its_chapter_among_the_first_three_pages(page, book_url):
    page.route("**/book/**/*.html", lambda route: route.fulfill(body=""))  # or it loads each result, to quote it
    page.goto(f"{book_url}search.html")
    results, missed = page.locator("#search-results"), {}
    for term, chapter in TERMS.items():
        results.evaluate("(results, term) => (results.replaceChildren(), Search.performSearch(term))", term)
        expect(results.locator(".search-summary")).to_contain_text("found", timeout=PATIENCE)
        found = results.locator("li > a").evaluate_all("all => all.map((a) => a.pathname)")
        pages = list(dict.fromkeys(path.split("/book/")[1].removesuffix(".html") for path in found))
        if chapter not in pages[:3]:
            missed[term] = pages
    assert missed == {}


def test_in_firefox_a_slider_runs_the_solver_and_back_restores_it(firefox, built_book):
    def until(script):
        return Wait(firefox, timeout=PATIENCE / 1000).until(lambda _: firefox.execute_script(script, sandbox=None))

    session = "document.querySelector('.steel-explorer[data-name=springs]')?.parts.session"
    handle = "document.querySelector('[data-name=springs] [data-name=stiffness] [role=slider]')"
    springs = read("joints/springs").springs
    firefox.navigate(f"{(built_book / 'book/joints/springs.html').as_uri()}#springs.stiffness=1")
    until(f"return {session}?.result.values.stiffness === 1")
    thumb = until(f"{handle}.scrollIntoView({{block: 'center', behavior: 'instant'}}); return {handle}")
    mouse = firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
    mouse.pointer_move(0, 0, origin=thumb).pointer_down().pointer_move(90, 0, origin="pointer").pointer_up().perform()
    stiffness = until(f"const s = {session}; return !s.running && s.values.stiffness > 1 && s.result.values.stiffness")
    poses = until(f"return Array.from({session}.result.runs[1].body_q.data)")
    np.testing.assert_array_equal(poses, springs.run(stiffness=stiffness).runs[1]["body_q"].ravel())

    firefox.navigate((built_book / "book/start/symptoms.html").as_uri())
    firefox.go_back()
    until(f"return {session}?.result.values.stiffness === {stiffness} && {handle}.ariaValueNow == {stiffness}")


@pytest.mark.own_tab
def test_springs_diverge_past_their_limit_and_survive_500_fast_moves(visit, page, book_url):
    reader = next(visit(book_url, "book/joints/springs"))
    for name, value in {"damping": 0, "heavy_damping": 0, "stiffness": "22,000"}.items():
        reader.type(name, value)
    assert reader.message.startswith("Gained") and np.isfinite(reader.curves()).all()  # its energy swings widely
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
