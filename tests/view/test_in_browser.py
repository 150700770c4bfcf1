"""The explorer as a reader works it, in a saved page."""

import newton
import numpy as np
import pytest
import warp as wp
from playwright.sync_api import expect

import steel
from steel import signals as s
from steel.replay import Recorder
from tests.view.driving import PATIENCE, readers, swipe
from tests.view.scenes import MARKUP, arm, every_shape, sprung


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return steel.save_html(sprung(), tmp_path_factory.mktemp("pages") / "arms.html").as_uri()


@pytest.fixture
def visit(page, tmp_path):
    def opened(subject):
        page.emulate_media(reduced_motion="reduce")
        page.goto(subject if isinstance(subject, str) else steel.save_html(subject, tmp_path / "page.html").as_uri())
        return next(readers(page, 1))

    yield opened
    assert page.problems == []


def test_a_drag_changes_pose_plot_address_and_download(visit, saved, page):
    reader = visit(saved)
    reader.pause_at(1)
    picture, curves = reader.picture(), reader.paths()
    reader.drag("stiffness", 0.3)
    assert reader.values["stiffness"] == pytest.approx(14.6, rel=0.1)
    assert reader.picture() != picture and reader.paths()[0] != curves[0]
    assert reader.ask("session.ghost.values.stiffness") == 2 and len(reader.paths("steel-ghost")) == 2
    page.wait_for_url(f"**/arms.html#arms.stiffness={reader.values['stiffness']:g}")

    head, columns = reader.download()
    assert head[:2] == ["Time (s)", f"'={MARKUP} (rad): {MARKUP}"]
    np.testing.assert_allclose(columns[1], sprung().run(reader.values).runs[0]["joint_q"][:, 0], rtol=1e-7)

    reader.root.get_by_label("Reset", exact=True).click()
    reader.settle()
    assert reader.values == sprung().values()
    page.wait_for_url("**/arms.html")


def test_an_address_opens_on_an_explosion_that_says_when_and_why(visit, saved, page):
    reader = visit(f"{saved}#arms.stiffness=20000&arms.damping=banana")
    reader.settle()
    when = sprung().run(stiffness=20_000).runs[0]["diverged_at"][0]
    assert reader.values == sprung().values({"stiffness": 20_000})
    assert f"Diverged at {when:.3g} s" in reader.message and "over its limit of 7,900" in reader.message
    expect(reader.root.locator(".steel-try").first).to_have_attribute("aria-pressed", "true")
    reader.pause_at(2)
    assert np.isfinite(reader.ask("stage.variantViews[0].box()")).all()
    assert page.locator("#injected").count() == 0 and reader.root.text_content().count(MARKUP) > 8

    reader.root.get_by_role("button", name="Soft").click()
    reader.settle()
    assert reader.message == "" and "never" in reader.root.locator(".steel-readout").text_content()


def test_a_click_on_the_map_runs_the_cell_that_was_measured(visit, saved):
    reader = visit(f"{saved}#arms.gravity=false")
    expect(reader.root.locator(".steel-map-area")).to_have_class("steel-map-area steel-stale")
    expect(reader.root.locator(".steel-note")).to_contain_text("Gravity on")
    reader.root.locator(".steel-map-area").scroll_into_view_if_needed()
    cells = reader.root.locator(".steel-map-area .steel-hatch").bounding_box()
    x, y = cells["x"] + 0.75 * cells["width"], cells["y"] + 0.375 * cells["height"]
    reader.page.mouse.click(x + 0.06 * cells["width"], y - 0.1 * cells["height"])  # near the cell's corner
    reader.settle()
    measured = sprung().stability_map()
    assert reader.values == sprung().values(
        {name: measured.axes[name][i] for name, i in (("stiffness", 4), ("damping", 2))}
    )
    assert reader.ask("session.result.readouts[0].value") == measured.values[4, 2]
    expect(reader.root.locator(".steel-map-area")).to_have_class("steel-map-area")
    marker = reader.root.locator(".steel-marker").bounding_box()
    assert (marker["x"] + 7, marker["y"] + 7) == pytest.approx((x, y), abs=2)
    reader.page.keyboard.press("ArrowRight")
    reader.settle()
    assert reader.values["stiffness"] == 20_000


def test_a_maps_boundary_follows_a_third_slider(visit):
    stiffness, damping, edge = steel.Slider("k", 2, 0, 4), steel.Slider("d", 0, 0, 0.1), steel.Slider("edge", 1, 0, 9)
    chart = steel.Map(stiffness, damping, s.max(s.q(0)), boundary=stiffness < edge, cells=(5, 2))
    sets = {"joint_stiffness": stiffness, "joint_damping": damping}
    reader = visit(steel.explore(arm, seconds=0.1, sets=sets, parameters=[edge], map=chart))
    line, marker = reader.root.locator(".steel-map-area .steel-boundary"), reader.root.locator(".steel-marker")
    for value in (1, 3.3):
        reader.type("edge", value)
        reader.type("k", value)
        assert np.mean(line.evaluate("x => [x.getBBox().x, x.getBBox().x + x.getBBox().width]")) == pytest.approx(
            marker.evaluate("x => parseFloat(x.style.left)"), abs=0.2
        )
    reader.type("edge", 9)
    expect(line).to_have_attribute("d", "")
    expect(reader.root.locator(".steel-sample")).to_be_hidden()


def test_everything_works_by_keyboard(visit, saved, page):
    reader = visit(saved)
    reader.slider("damping").press("ArrowRight")
    reader.control("gravity").get_by_role("radio").first.press("ArrowRight")
    reader.type("stiffness", "1,500")
    assert reader.values == sprung().values({"damping": 0.011, "gravity": False, "stiffness": 1500})
    reader.type("stiffness", "-3")
    refusal = reader.control("stiffness").locator("input[type=text]").evaluate("field => field.validationMessage")
    assert "from 0 to 20,000" in refusal and reader.values["stiffness"] == 1500

    screen, picture = reader.root.locator(".steel-screen"), reader.picture()
    screen.press("ArrowLeft")
    reader.settle()
    assert reader.picture() != picture
    screen.press("Space")
    reader.until("clock.time > 0")


def test_the_wheel_scrolls_the_page_after_an_orbit_and_zooms_with_ctrl(visit, saved, page):
    page.set_viewport_size({"width": 900, "height": 500})
    reader = visit(saved)
    reader.root.locator(".steel-screen").drag_to(reader.root.locator(".steel-panel").last)
    assert reader.ask("stage.orbit.turn") != 0
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    reader.until("stage.orbit.zoom > 1")
    page.keyboard.up("Control")
    zoom, top = reader.ask("[stage.orbit.zoom, scrollY]")
    page.mouse.wheel(0, 100)
    reader.until(f"scrollY > {top}")
    assert reader.ask("stage.orbit.zoom") == zoom


def test_a_finger_scrolls_from_any_control_and_slides_only_sideways(phone, saved):
    phone.goto(saved)
    reader = next(readers(phone, 1))
    start = reader.values
    for part in (".steel-slider .noUi-base", ".steel-slider .noUi-handle", ".steel-map-area", ".steel-scrub-box"):
        target = reader.root.locator(part).first
        target.evaluate("part => part.scrollIntoView({block: 'center'})")
        top = reader.ask("scrollY")
        swipe(target, 12, 80)
        reader.until(f"scrollY < {top}")
        assert reader.ask("[session.values, clock.time]") == [start, 0]
    swipe(reader.control("damping").locator(".noUi-base"), 60, 5)
    reader.settle()
    assert 0.06 < reader.values["damping"] < 0.08
    reader.control("damping").locator(".noUi-base").tap()
    reader.settle()
    assert reader.values["damping"] == 0.05 and phone.problems == []


def test_a_phone_shows_an_explosion_beside_the_sliders_and_off_the_view(phone, saved):
    phone.goto(f"{saved}#arms.stiffness=20000")
    reader = next(readers(phone, 1))
    message, view = reader.root.get_by_role("status"), reader.root.locator(".steel-stage")
    expect(message).to_contain_text("Diverged")
    for part in (view, reader.control("stiffness")):
        part.evaluate("part => part.scrollIntoView()")
        expect(message).to_be_in_viewport(ratio=0.99)
        assert message.bounding_box()["y"] > view.bounding_box()["y"] + view.bounding_box()["height"]


def test_it_fits_a_phone_and_follows_dark_mode(visit, saved, page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    reader = visit(saved)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    drawn, shown = reader.root.locator("canvas").evaluate("x => [x.width, x.clientWidth * devicePixelRatio]")
    assert drawn == int(shown)
    colours = "element => [getComputedStyle(element).color, getComputedStyle(element).backgroundColor]"
    assert reader.root.evaluate(colours) == page.locator("body").evaluate(colours)


def test_without_a_solver_the_controls_are_off_and_the_replay_plays(visit):
    experiment = sprung(plots=[steel.Plot("Own", lambda run: run.joint_q[:, 0])], map=None)
    with pytest.warns(UserWarning, match="Python function"):
        reader = visit(experiment)
    for control in reader.root.locator(".steel-control :is(input, button, select, [role=slider]), .steel-try").all():
        expect(control).to_be_disabled()
    expect(reader.root.locator(".steel-reason")).to_contain_text("Python function")
    picture = reader.picture()
    reader.root.get_by_label("Play").click()
    reader.until("clock.time > 0.2")
    reader.settle()
    assert reader.picture() != picture


@pytest.mark.own_tab
def test_without_webgl_the_view_says_so_and_the_sliders_still_run(saved, page):
    page.add_init_script("HTMLCanvasElement.prototype.getContext = () => null")
    page.goto(f"{saved}#arms.stiffness=20000")
    expect(page.locator(".steel-screen")).to_contain_text("needs WebGL", timeout=PATIENCE)
    expect(page.get_by_role("status")).to_contain_text("Diverged", timeout=PATIENCE)


def test_a_replay_draws_every_shape_at_its_size(visit, tmp_path):
    model, recorder = every_shape().finalize(), Recorder(record=tmp_path / "shapes.json", argv=[])
    for ghost in (False, True):
        run = recorder.variant(f"ghost {ghost}", model, ghost=ghost, slot=0)
        for frame in range(3 + ghost):
            run.frame(model.state(), count=frame)
    reader = visit(steel.explore(recorder.save()))
    boxes = np.array(
        reader.ask("stage.variantViews[0].worlds[0].children.map((part) => stage.variantViews[0].box([part]))")
    )
    sides = [(0.2, 0.2, 0.2), (0.1, 0.1, 0.3), (0.2, 0.1, 0.4), (0.2, 0.2, 0.3), (0.3, 0.3, 0.3), (0.2, 0.3, 0.1)]
    sides += [(0.2, 0.2, 0.4), (0.2, 0.3, 0.4), (0.2, 0.2, 0.2), (0.4, 0.6, 0), (0.6, 0.4, 0.2)]
    np.testing.assert_allclose(boxes[:, 1] - boxes[:, 0], sides, atol=1e-3)
    assert reader.root.locator(".steel-panel").count() == 1
    assert [list(curve) for curve in reader.curves()[0]] == [[0, 1, 2], [0, 1, 2, 3]]


def test_worlds_stand_apart_and_a_slider_resizes_a_shape(visit):
    many = newton.ModelBuilder()
    many.replicate(arm(), 5)
    width = steel.Slider("width", 0.02, 0.01, 0.05)
    reader = visit(steel.explore(many, seconds=0.5, sets={("shape_scale", 0, 1): width}))
    reader.type("width", 0.04)
    boxes = np.array(
        reader.ask("stage.variantViews[0].worlds.map((world) => stage.variantViews[0].box(world.children))")
    )
    np.testing.assert_allclose(boxes[:, 1, 1] - boxes[:, 0, 1], [0.08, 0.04, 0.04, 0.04, 0.04], atol=1e-6)
    overlapping = (boxes[:, None, 0] < boxes[None, :, 1]).all(axis=2)
    np.testing.assert_array_equal(overlapping & overlapping.T, np.eye(5, dtype=bool))


def thrown(count):
    """Balls in a column, in no gravity."""
    builder = newton.ModelBuilder(gravity=(0, 0, 0))
    for i in range(count):
        builder.add_shape_sphere(builder.add_body(xform=wp.transform((0, 0, 0.3 * i))), radius=0.1)
    return builder


def test_worlds_make_room_for_one_that_a_slider_sends_towards_the_others(visit):
    many = newton.ModelBuilder(gravity=(0, 0, 0))
    many.replicate(thrown(1), 4)
    speed = steel.Slider("speed", 0, 0, 1)
    reader = visit(steel.explore(many, seconds=1, sets={("joint_qd", 13): -speed, ("joint_qd", 6): -speed}))
    reader.type("speed", 1)
    for time in (0.25, 0.5, 0.75, 1):
        reader.pause_at(time)
        boxes = np.array(reader.ask("stage.variantViews[0].worlds.map((x) => stage.variantViews[0].box(x.children))"))
        overlapping = (boxes[:, None, 0] < boxes[None, :, 1]).all(axis=2)
        np.testing.assert_array_equal(overlapping & overlapping.T, np.eye(4, dtype=bool))


@pytest.mark.parametrize("speeds", [(0, 6), (-4, 4), (30, 30)], ids=["one flies off", "they scatter", "both leave"])
def test_bodies_that_leave_their_start_stay_in_view(visit, speeds):
    reader = visit(steel.explore(thrown(2), seconds=1, sets={("joint_qd", 0): speeds[0], ("joint_qd", 6): speeds[1]}))
    for time in (0.3, 1):
        reader.pause_at(time)
        bodies = "stage.variantViews[0].shared.children"
        on_screen = reader.ask(f"{bodies}.map((x) => x.position.clone().project(stage.view.camera).toArray())")
        assert len(on_screen) == 2 and np.abs(on_screen).max() < 1
