"""Bad input gets an error that names it, and what is not simulated gets a warning."""

import inspect
import math
import warnings

import newton
import pytest

import steel
from steel import signals
from steel.solver.options import FIELDS
from steel.solver.validate import SteelWarning
from tests.solver.support import DT, Sim, add_box, at, ball_inertia, edit, floor, random_tree, wheel

both = pytest.mark.parametrize(
    "start",
    [steel.SolverSteel, lambda model, **options: steel.rollout(model, seconds=0.1, **options)],
    ids=["solver", "rollout"],
)


@both
@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"iteration": 3}, TypeError, "'iteration'.*'iterations'"),
        ({"iterations": -1}, ValueError, "iterations"),
        ({"iterations": 2.5}, ValueError, "iterations"),
        ({"baumgarte": math.nan}, ValueError, "baumgarte"),
        ({"cfm": math.inf}, ValueError, "cfm"),
        ({"relaxation": "1"}, ValueError, "relaxation"),
        ({"drive_mode": "row"}, ValueError, "drive_mode.*'rows'"),
        ({"enable_joint_limits": "yes"}, ValueError, "enable_joint_limits"),
        ({"row_watermark": True}, NotImplementedError, "row_watermark"),
    ],
)
def test_a_bad_option(start, options, error, words):
    with pytest.raises(error, match=words):
        start(wheel(0.1).finalize(), **options)


def test_a_bad_assignment_leaves_the_option_as_it_was():
    solver = steel.SolverSteel(wheel(0.1).finalize())
    with pytest.raises(ValueError, match="iterations"):
        solver.iterations = -3
    assert solver.iterations == 12


def test_every_option_of_newtons_solver_is_accepted_at_its_default_which_is_ours():
    theirs = {p.name: p.default for p in inspect.signature(newton.solvers.SolverSteel).parameters.values()}
    del theirs["model"]
    steel.SolverSteel(wheel(0.1).finalize(), **theirs)
    differing = {name for name in theirs.keys() & FIELDS.keys() if theirs[name] != FIELDS[name].default}
    assert differing == {"contact_torsion_device", "free_body_constraint_max"}  # which is sized from the model


@pytest.mark.parametrize("dt", [0, -DT, math.nan, math.inf, None, "0.01", 1e6, 1e-50])
def test_a_bad_step(dt):
    with pytest.raises(ValueError, match="dt must be"):
        Sim(wheel(0.1), dt=dt).step()
    with pytest.raises(ValueError, match="dt must be"):
        steel.rollout(wheel(0.1).finalize(), dt=dt)


@both
@pytest.mark.parametrize("value", [-1.0, math.nan])
@pytest.mark.parametrize("name", ["armature", "stiffness", "damping", "friction", "target_ke", "effort_limit"])
def test_a_bad_joint_parameter(start, name, value):
    model = wheel(0.1).finalize()
    getattr(model, f"joint_{name}").fill_(value)
    with pytest.raises(ValueError, match=f"joint_{name}.*'axle'"):
        start(model)


@both
@pytest.mark.parametrize("value", [-1.0, math.nan, math.inf])
@pytest.mark.parametrize("name", ["body_mass", "body_inertia", "shape_material_mu"])
def test_a_bad_mass_or_material(start, name, value):
    builder = floor()
    add_box(builder, at(z=1))
    builder.body_label[0] = builder.shape_label[1] = "crate"
    model = builder.finalize()
    edit(getattr(model, name), -1, value)
    with pytest.raises(ValueError, match=f"{name}.*'crate'"):
        start(model)


def test_a_bad_edit_is_caught_when_it_is_announced():
    sim = Sim(wheel(0.1))
    sim.model.body_mass.fill_(-1.0)
    with pytest.raises(ValueError, match="body_mass"):
        sim.solver.notify_model_changed(newton.ModelFlags.BODY_INERTIAL_PROPERTIES)


@both
@pytest.mark.parametrize("fault", ["massless tip", "twin axes"])
def test_a_singular_mass_matrix(start, fault):
    builder = newton.ModelBuilder()
    links = [builder.add_link(), builder.add_link(mass=1.0, inertia=ball_inertia(0.1))]
    first, second = links if fault == "twin axes" else links[::-1]
    labels = ["culprit", "sound"] if fault == "twin axes" else ["sound", "culprit"]
    pairs = zip([(-1, first), (first, second)], labels, strict=True)
    builder.add_articulation(
        [builder.add_joint_revolute(*pair, axis=(0, 0.6, 0.8), label=name) for pair, name in pairs]
    )
    with pytest.raises(ValueError, match="singular.*'culprit'"):
        start(builder.finalize())


@both
def test_a_joint_type_that_is_not_supported(start):
    builder = newton.ModelBuilder()
    link = builder.add_link(mass=1.0, inertia=ball_inertia(0.1))
    builder.add_articulation([builder.add_joint_ball(-1, link, label="rope")])
    model = builder.finalize()
    model.joint_type.fill_(int(newton.JointType.ROD))
    with pytest.raises(NotImplementedError, match="ROD.*'rope'"):
        start(model)


@both
def test_a_builder_in_place_of_a_model(start):
    with pytest.raises(TypeError, match="finalize"):
        start(wheel(0.1))


def test_another_models_state():
    sim, other = Sim(random_tree(0)), wheel(0.1).finalize()
    with pytest.raises(ValueError, match="another model"):
        sim.solver.step(sim.state, other.state(), None, None, DT)


def test_a_missing_device():
    with pytest.raises(ValueError, match="cuda:99"):
        steel.sweep(
            wheel(0.1), {steel.Slider("x", 0, 0, 1): 2}, value=signals.diverged, device="cuda:99", progress=False
        )


@both
def test_one_warning_names_what_the_options_leave_off(start):
    model = wheel(0.1, friction=0.2, limit_lower=-1.0, limit_upper=1.0).finalize()
    with pytest.warns(SteelWarning, match="'axle'.*enable_joint_friction.*'axle'.*enable_joint_limits") as caught:
        start(model)
    assert len(caught) == 1
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        start(model, enable_joint_friction=False, enable_joint_limits=True)


@both
def test_particles_and_tendons_are_named(start):
    builder = newton.ModelBuilder()
    newton.solvers.SolverMuJoCo.register_custom_attributes(builder)
    builder.add_mjcf(
        '<mujoco><worldbody><body><joint name="a"/><geom size="0.1"/></body></worldbody>'
        '<tendon><fixed name="t" stiffness="5"><joint joint="a" coef="1"/></fixed></tendon></mujoco>'
    )
    builder.add_particle((0, 0, 1), (0, 0, 0), 1.0)
    with pytest.warns(SteelWarning, match="particles: 1.*tendons: 1"):
        start(builder.finalize())
