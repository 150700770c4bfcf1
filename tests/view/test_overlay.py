"""A log laid over an experiment."""

import newton
import numpy as np
import pytest
import warp as wp

import steel
from steel import signals as s

TIME = np.arange(0, 6, 0.01)
LOG = {"time": TIME, "hinge.position": 0.5 * np.cos(2 * TIME)}


def wheel(name="hinge"):
    """On a spring of 4 N·m/rad it follows the log."""
    builder = newton.ModelBuilder(gravity=(0, 0, 0))
    link = builder.add_link(mass=1.0, inertia=wp.mat33(np.eye(3)), lock_inertia=True)
    builder.add_shape_box(link, hx=0.2, hy=0.02, hz=0.02)
    builder.add_articulation([builder.add_joint_revolute(-1, link, axis=(0, 0, 1), label=name)])
    builder.joint_q[0] = 0.5
    return builder


def experiment(*plots):
    stiffness = steel.Slider("stiffness", 4, 0, 10)
    variants = [steel.Variant("sprung", wheel()), steel.Variant("other", wheel("axle"))]
    return steel.Experiment("wheel", variants, seconds=2, sets={"joint_stiffness": stiffness}, plots=plots)


def test_a_plot_of_a_logged_joint_gets_the_log_in_its_own_terms():
    original = experiment(steel.Plot("Angle", np.degrees(s.q(0)), unit="°"), steel.Plot("Energy", s.energy))
    explorer = steel.explore(original, log=LOG)
    assert [len(plot["curves"]) for plot in explorer.experiment.plots] == [3, 2]
    assert list(original.parameters) == ["stiffness"] and len(original.plots[0]["curves"]) == 2
    errors = explorer.result.readout("RMS error to the log")
    assert errors[0] < 3e-3 and np.isnan(errors[1])
    explorer.values = {"log_start": 1.0}
    time = explorer.result.runs[0]["t"][:, 0] + 1
    logged = explorer.result.curve("Angle", name="log", theory=True)
    np.testing.assert_allclose(logged, np.degrees(0.5 * np.cos(2 * time)), atol=0.01)


def test_a_joint_without_a_plot_gets_one_and_the_ghost_has_its_poses():
    explorer = steel.explore(experiment(), log=LOG)
    assert [plot["title"] for plot in explorer.experiment.plots] == ["hinge"]
    ghost, none = explorer._scenery["structures"][0]["ghosts"]
    t, poses = (np.frombuffer(x["data"], "<f4").reshape(x["shape"]) for x in ghost["run"].values())
    inside = t < TIME[-1]
    np.testing.assert_allclose(2 * np.arcsin(poses[inside, 0, 5]), 0.5 * np.cos(2 * t[inside]), atol=1e-4)
    assert none is None


def test_a_scene_takes_a_log_too_and_a_log_of_other_joints_is_refused():
    assert "log_start" in steel.explore(wheel(), log={"time": TIME, "position": TIME}, seconds=1).controls
    with pytest.raises(ValueError, match="has the joints knee"):
        steel.explore(experiment(), log={"time": TIME, "knee.position": TIME})
