"""Grabbing a body, which makes the scene live: in a saved page, and the parts that need no browser."""

from pathlib import Path

import newton
import numpy as np
import pytest
import warp as wp
from playwright.sync_api import expect

import steel
from steel import signals as s
from steel.bench.live import SHAKE
from steel.view.live_runs import MAX_OPEN
from steel.view.scenery import scenery
from tests.test_stored import STORED
from tests.view.driving import PATIENCE, readers, swipe, touch
from tests.view.scenes import arm, sprung
from tests.view.test_scripts import run

TIP = (0.15, -0.02, 0)  # on the face of the arm that the camera sees
SLACK = 4  # pixels


@pytest.fixture(scope="module")
def arms(tmp_path_factory):
    return steel.save_html(sprung(map=None), tmp_path_factory.mktemp("pages") / "arms.html").as_uri()


@pytest.fixture
def visit(page, tmp_path):
    def opened(subject):
        page.emulate_media(reduced_motion="reduce")
        page.goto(subject if isinstance(subject, str) else steel.save_html(subject, tmp_path / "page.html").as_uri())
        return next(readers(page, 1))

    yield opened
    assert page.problems == []


def ball(mass=1.0, radius=0.1):
    builder = newton.ModelBuilder()
    builder.add_ground_plane()
    solid = builder.ShapeConfig(density=mass / (4 / 3 * np.pi * radius**3))
    builder.add_shape_sphere(builder.add_body(xform=wp.transform((0, 0, radius))), radius=radius, cfg=solid)
    return builder


def press(reader, body=0, point=TIP, variant=0):
    at = reader.pixel(body, point, variant)
    reader.page.mouse.move(*at)
    reader.page.mouse.down()
    return at


def test_a_mouse_pulls_the_body_in_each_variant_on_from_the_frame_on_show(visit, arms, page):
    reader = visit(f"{arms}#arms.gravity=false&arms.stiffness=0")
    reader.pause_at(0.5)
    screen = reader.root.locator(".steel-screen")
    expect(reader.root.locator(".steel-hint")).to_contain_text("Drag a body")
    page.mouse.move(*reader.pixel(0, TIP))
    expect(screen).to_have_css("cursor", "grab")

    beside = reader.pixel(0, TIP, 1) - reader.pixel(0, TIP)
    goal = reader.pixel(0, (0.35 * np.cos(0.4) - 0.2, -0.02, 0.35 * np.sin(0.4)))  # the tip, turned by 0.4 rad
    press(reader)
    page.mouse.move(*goal, steps=3)
    assert reader.ask("live.began") == 0.5 and not reader.ask("stage.orbit.moved")
    reader.wait(1.5)
    assert reader.pixel(0, TIP) == pytest.approx(goal, abs=SLACK)
    assert reader.pixel(0, TIP, 1) == pytest.approx(goal + beside, abs=SLACK)
    assert reader.ask("session.live.plots[0].curves[0].at(-1)") == pytest.approx(0.6, abs=0.03)
    expect(reader.root.locator(".steel-spring")).to_have_count(2)
    expect(reader.root.locator(".steel-readout")).to_contain_text("not of the live scene", use_inner_text=True)
    assert reader.paths("steel-theory") == []

    page.mouse.up()
    expect(reader.root.locator(".steel-spring")).to_have_count(0)
    reader.root.get_by_label("Back to the experiment").click()
    reader.settle()
    assert reader.ask("[session.live, clock.time, clock.playing]") == [None, 0, False]
    assert len(reader.paths("steel-theory")) == 2
    expect(reader.root.locator(".steel-readout > p")).to_be_hidden()


def test_a_finger_pulls_a_body_upwards_and_scrolls_from_anywhere_else(phone, arms):
    phone.goto(f"{arms}#arms.gravity=false&arms.stiffness=0")
    reader = next(readers(phone, 1))
    reader.settle()
    phone.evaluate("scrollTo(0, 30)")
    start, goal = reader.pixel(0, TIP), reader.pixel(0, (0.35 * np.cos(0.8) - 0.2, -0.02, 0.35 * np.sin(0.8)))
    assert start[1] - goal[1] > 30
    touch(phone, "touchStart", start)
    for share in (0.2, 0.6, 1):
        touch(phone, "touchMove", start + share * (goal - start))
    reader.wait(1.5)
    assert reader.pixel(0, TIP) == pytest.approx(goal, abs=SLACK) and reader.ask("scrollY") == 30
    touch(phone, "touchEnd")
    reader.until("!grab.pull")
    assert phone.evaluate("document.documentElement.scrollWidth") <= 390

    swipe(reader.root.locator(".steel-panel span").first, 0, 60)
    reader.until("scrollY < 30")
    assert phone.problems == []


@pytest.mark.parametrize(("mass", "radius"), [(0.02, 0.02), (15, 0.3)])
def test_keys_lift_a_ball_of_any_size_with_its_weight_in_each_world_and_with_no_parameters(visit, mass, radius):
    worlds = newton.ModelBuilder()
    worlds.replicate(ball(mass, radius), 2, spacing=(5 * radius, 0, 0))
    reader = visit(steel.Experiment("balls", worlds, seconds=0.2))
    screen = reader.root.locator(".steel-screen")
    screen.press("Enter")
    for _ in range(16):
        reader.page.keyboard.press("ArrowUp")
    reader.wait(2)
    assert reader.forces() == pytest.approx([9.81 * mass] * 2, rel=0.05)
    first, second = np.reshape(reader.ask("Array.from(session.live.motion[0].body_q.slice(-14))"), (2, 7))
    assert first[2] > 1.2 * radius and second[:3] - first[:3] == pytest.approx([5 * radius, 0, 0], abs=0.01 * radius)
    assert reader.ask("[stage.orbit.moved, clock.speed]") == [False, 1]
    screen.press("Escape")
    assert reader.ask("[grab.pull, Boolean(session.live)]") == [None, True]
    screen.press("Escape")
    assert reader.ask("[session.live, clock.speed]") == [None, 0.1]


def test_a_slider_acts_on_the_running_scene_and_an_explosion_can_be_taken_back(visit, arms, page):
    reader = visit(arms)
    press(reader)
    page.mouse.up()
    reader.wait(1.5)
    before = reader.ask("clock.time")
    reader.type("stiffness", 20_000)
    expect(reader.root.get_by_role("status")).to_contain_text("over its limit of 7,900", timeout=PATIENCE)
    when = reader.ask("live.explodedAt")
    assert when > before and f"Diverged at {when:.3g} s" in reader.message
    reader.until(f"clock.time > {max(when + 3, 4.5)}")  # the other variant goes on, and the plots scroll
    assert reader.ask("session.live.times[0][0]") > 0 and np.isfinite(reader.ask("stage.variantViews[0].box()")).all()

    reader.root.get_by_role("button", name="before it diverged").click()
    assert when - 1.6 < reader.ask("clock.time") <= when - 1 and reader.message == ""
    reader.type("stiffness", 2)
    reader.root.get_by_label("Play").click()
    reader.until(f"clock.time > {when + 0.5}")
    assert reader.message == "" and reader.ask("session.live.plots[0].curves[0].every(Number.isFinite)")


def test_a_scene_that_is_grabbed_after_it_diverged_offers_to_go_back(visit):
    reader = visit(steel.Experiment("late", arm(), seconds=2, sets={"joint_f": np.where(s.t > 1.5, 1e30, 0)}))
    reader.pause_at(2)
    reader.root.locator(".steel-screen").press("Enter")
    reader.root.get_by_role("button", name="before it diverged").click()
    assert reader.ask("clock.time") == pytest.approx(0.5, abs=0.04) and reader.message == ""
    reader.root.get_by_label("Play").click()
    reader.wait(0.2)


def test_a_live_scene_off_screen_asks_for_nothing_and_a_suggestion_ends_it(visit, arms, page):
    reader = visit(arms)
    assert np.isfinite(reader.root.evaluate(SHAKE, [0, 0.2])[1])  # the benchmark still finds what it drives
    press(reader)
    page.mouse.up()
    reader.wait(0.2)
    page.evaluate("document.body.style.paddingBottom = '5000px', scrollTo(0, 3000)")
    page.wait_for_timeout(700)
    reached = reader.ask("live.until")
    page.wait_for_timeout(500)
    assert reader.ask("live.until") == reached
    page.evaluate("scrollTo(0, 0)")
    reader.until(f"live.until > {reached}")
    reader.root.get_by_role("button", name="Soft").click()
    assert reader.ask("session.live") is None


def test_values_that_cannot_run_wait_and_a_structural_choice_starts_again(visit):
    radius, damping = steel.Choice("radius", [0.1, 0.2]), steel.Slider("damping", 0, -1, 1)
    reader = visit(steel.explore(lambda radius=radius: ball(1, radius), seconds=0.5, sets={"joint_damping": damping}))
    reader.root.locator(".steel-screen").press("Enter")
    reader.wait(0.2)
    reader.type("damping", -1)
    reader.until("live.error")
    assert "joint_damping must be" in reader.message
    reader.type("damping", 0)
    reader.wait(0.5)
    assert reader.message == ""
    reader.control("radius").get_by_role("radio").last.click()
    reader.until("session.live.values.radius === 0.2 && clock.time > 0.2")
    assert reader.ask("session.live.motion[0].body_q.at(-5)") == pytest.approx(0.2, abs=0.005)


def test_where_nothing_can_run_a_press_on_a_body_says_why(visit, page):
    with pytest.warns(UserWarning, match="Python function"):
        reader = visit(steel.Experiment("own", arm(), plots=[steel.Plot("Own", lambda run: run.joint_q[:, 0])]))
    press(reader)
    page.mouse.up()
    expect(reader.root.locator(".steel-hint")).to_contain_text("Python function")
    reader = visit(steel.explore(STORED / "replay.json"))
    reader.root.locator(".steel-screen").press("Enter")
    expect(reader.root.locator(".steel-hint")).to_contain_text("replay file")
    assert reader.ask("session.live") is None


def test_a_run_that_gains_energy_says_so_on_its_variant_alone(visit, arms):
    reader = visit(f"{arms}#arms.stiffness=7500&arms.damping=0")
    reader.settle()
    gains = [run["energy_gain"][0] for run in sprung().simulate(reader.values).runs]
    assert gains[0] > 100 and gains[1] == 0 and f"{gains[0]:,.0f}" in reader.message
    assert ["gained" in label for label in reader.root.locator(".steel-panel em").all_text_contents()] == [True, False]


def test_a_live_curve_goes_on_as_the_whole_run_would_have_it():
    curve = s.energy - s.first(s.energy) + s.integral(s.qd(0) * s.t) + s.integral(s.integral(1 + 0 * s.t))
    experiment = steel.Experiment("arm", arm(), seconds=6, fps=10, plots=[steel.Plot("Curve", curve)])
    result = experiment.run()

    def frames(part):
        arrays = result.runs[0] | {"pull_force": np.zeros((61, 1, 3))}
        cut = {name: array[part] if len(array) == 61 else array for name, array in arrays.items()}
        return {name: {"shape": array.shape, "data": array.ravel().tolist()} for name, array in cut.items()}

    script = """(async () => {
      const { measure } = await import(measuring);
      const [first, ...rest] = parts.map((part) => [
        Object.fromEntries(Object.entries(part).map(([k, x]) => [k, { ...x, data: Float32Array.from(x.data) }])),
      ]);
      const begun = traceFrom(spec, measure(spec, {}, first), 7);
      return Array.from(rest.reduce((trace, runs) => extended(spec, trace, {}, runs), begun).plots[0].curves[0]);
    })()"""
    parts = [frames(part) for part in (slice(20), slice(8, 9), slice(9, 40), slice(40, 61))]
    measuring = (Path(steel.__file__).parent / "view/js/measure.js").as_uri()
    found = run("trace", script, spec=experiment.spec(), parts=parts, measuring=measuring)
    np.testing.assert_allclose(found, result.curve("Curve"), atol=1e-9)


def test_only_bodies_that_a_force_can_move_are_offered():
    builder, mass = arm(), steel.Slider("mass", 2, 1, 3)
    welded, thrown = builder.add_link(mass=1, inertia=wp.mat33(np.eye(3))), builder.add_body(label="a/ball")
    builder.add_articulation([builder.add_joint_fixed(-1, welded)])
    builder.add_shape_sphere(thrown, radius=0.1)
    builder.add_shape_sphere(builder.add_body(xform=wp.transform((1, 0, 0)), is_kinematic=True), radius=0.1)
    (world,) = scenery(steel.Experiment("x", builder, sets={("mass", thrown): mass}))["scenes"][0]["grabbable"]
    assert [(body["body"], body["axis"]) for body in world["bodies"]] == [(0, [0, 1, 0]), (thrown, None)]
    assert (world["bodies"][1]["name"], world["bodies"][1]["mass"]) == ("ball", mass.json())


def test_the_kernel_answers_every_live_request_and_keeps_only_a_few_runs():
    explorer, answers = steel.explore(sprung(), map=False), []
    explorer.send = lambda content, buffers: answers.append((content, buffers))

    def ask(key, start=0, **more):
        explorer._handle_custom_msg({"live": key, "advance": {"start": start, "frames": 1, "fps": 30}, **more}, [])
        return answers[-1]

    content, buffers = ask("a", 1, open={})
    names = [name for name, _ in content["runs"][0]]
    assert "pull_force" in names and "contact_force" not in names
    assert buffers[names.index("body_q")] == explorer.result.runs[0]["body_q"][30].tobytes()
    assert "no parameter 'k'" in ask("b", open={"k": 1})[0]["error"]
    for key in range(MAX_OPEN):
        ask(str(key), open={})
    assert "replaced" in ask("a", 2)[0]["error"] and "error" not in ask("0", 1)[0]
