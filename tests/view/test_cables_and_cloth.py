"""What the 3D view draws besides shapes: distance joints, and a replay's cloth."""

import newton
import numpy as np
import pytest
import warp as wp

import steel
from steel import signals as s
from steel.replay import Recorder
from tests.view.driving import readers
from tests.view.scenes import napkin
from tests.view.test_scripts import run

LENGTH = steel.Slider("length", 0.5, 0.3, 1)


@pytest.fixture
def visit(page, tmp_path):
    def opened(subject):
        page.emulate_media(reduced_motion="reduce")
        page.goto(steel.save_html(subject, tmp_path / "page.html").as_uri())
        return next(readers(page, 1))

    yield opened
    assert page.problems == []


def hung(**variants):
    """A load of 1 kg that starts 0.5 m under its anchor, over a floor that keeps it within reach of its cable."""
    builder = newton.ModelBuilder()
    steel.SolverSteel.register_custom_attributes(builder)
    builder.add_ground_plane()
    load = builder.add_link(mass=1.0, inertia=wp.mat33(np.eye(3) * 0.001))
    builder.add_shape_sphere(load, radius=0.05, cfg=builder.ShapeConfig(density=0))
    builder.add_articulation([builder.add_joint_distance(-1, load, parent_xform=wp.transform((0, 0, 0.6)))])
    builder.joint_q[2] = -0.5
    return steel.Experiment(
        "hung",
        [steel.Variant(label, builder, sets=sets) for label, sets in variants.items()],
        seconds=0.5,
        options={"enable_joint_limits": True},
        sets={("joint_limit_upper", 0): LENGTH},
        plots=[steel.Plot("Broken", s.broken(0))],
    )


def test_a_cable_joins_its_ends_and_is_drawn_about_as_long_as_it_is():
    cases = [(to, length) for to in [(1, 0, 0), (0.6, 0, -0.8), (0, 0, -1)] for length in (-1, 1, 1.1, 2)]
    paths = run("cable", "cases.map(([to, length]) => cablePath([0, 0, 0], to, length, 2))", cases=cases)
    for (to, length), path in zip(cases, np.array(paths), strict=True):
        np.testing.assert_allclose(path[[0, -1]], [(0, 0, 0), to], atol=1e-12)
        drawn = np.linalg.norm(np.diff(path, axis=0), axis=1).sum()
        assert drawn == pytest.approx(max(length, 1), rel=0.05 if length > 1 else 1e-9) and path[:, 2].max() <= 0


def test_a_cable_is_drawn_until_it_breaks_or_is_released_and_sags_when_slack(visit):
    timed, controlled = {"joint_enabled": s.t < 0.25}, {"joint_enabled": s.q(2) < 0}
    reader = visit(hung(held=controlled, weak={"joint_break_force": 20}, released=timed))
    visible = "stage.variantViews.map((view) => view.cables[0].group.visible)"
    pieces = "stage.variantViews[0].cables[0].group.children.map((piece) => piece.position.toArray())"
    reader.pause_at(0.2)
    assert reader.ask(visible) == [True, True, True]
    np.testing.assert_allclose(reader.ask(pieces), [(0, 0, 0.6 - (i + 0.5) / 24) for i in range(12)], atol=1e-3)
    reader.pause_at(0.5)
    assert reader.ask(visible) == [True, True, False]

    reader.type("length", 0.54)  # the load falls 4 cm, and the snap breaks the weak cable
    reader.pause_at(0.2)
    assert reader.ask(visible) == [True, False, True]
    reader.root.locator(".steel-screen").press("Enter")
    reader.page.keyboard.press("ArrowRight")
    reader.until("live.error || clock.time > 0.4")
    assert reader.ask("live.error") == "" and reader.ask(visible) == [True, False, False]
    reader.ask("live.stop()")

    reader.type("length", 1)
    reader.pause_at(0.5)
    assert np.ptp(reader.ask(pieces), axis=0)[0] > 0.2


def test_each_variants_cloth_moves_and_stops_at_its_last_finite_frame(visit, tmp_path):
    model, recorder = napkin().finalize(), Recorder(10, record=tmp_path / "cloth.json", argv=[])
    for label, drops in {"falls": (0, 0.1, 0.3), "explodes": (0, -0.1, np.nan)}.items():
        recording = recorder.variant(label, model)
        for drop in drops:
            recording.frame(model.state(), particles=model.particle_q.numpy() - (0, 0, drop))
    reader = visit(steel.explore(recorder.save()))
    for time, heights in ((0, (0.5, 0.5)), (0.2, (0.2, 0.6))):
        reader.pause_at(time)
        boxes = reader.ask("stage.variantViews.map((view) => view.box([view.sheet.mesh]))")
        np.testing.assert_allclose(boxes, [[(0, 0, z), (0.5, 0.5, z)] for z in heights], atol=1e-6)
