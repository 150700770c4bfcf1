"""Steel as a member of Newton's coupled solvers, with XPBD as the other."""

import warnings

import newton
import numpy as np
import pytest
import warp as wp
from newton.solvers.experimental.coupled import SolverCoupledADMM, SolverCoupledProxy

import steel
from steel.solver.model import attributes
from tests.solver.support import DT, G, Material, Sim, add_box, at, edit, floor, random_tree, weightless, wheel
from tests.solver.test_properties import JOINT, random_options

Entry, Proxy = SolverCoupledProxy.Entry, SolverCoupledProxy.Proxy
PARTICLE = 0.01  # kg
for module in ("solvers.xpbd.kernels", "geometry.kernels"):  # without gradients they compile in a third of the time
    wp.set_module_options({"enable_backward": False}, f"newton._src.{module}")


def add_sheet(builder, height=0.5, pinned=True):
    sheet = {"dim_x": 8, "dim_y": 8, "cell_x": 0.05, "cell_y": 0.05, "mass": PARTICLE, "particle_radius": 0.01}
    sheet |= {f"fix_{side}": pinned for side in ("left", "right", "top", "bottom")}
    springs = {"add_springs": True, "spring_ke": 100.0, "spring_kd": 0.3, "edge_ke": 0.0, "edge_kd": 0.0}
    builder.add_cloth_grid(pos=(-0.2, -0.2, height), rot=wp.quat_identity(), vel=(0, 0, 0), **sheet, **springs)
    return builder


def members(model, rigid=steel.SolverSteel):
    return [
        Entry("rigid", rigid, bodies=range(model.body_count), joints=range(model.joint_count)),
        Entry(
            "cloth", lambda view: newton.solvers.SolverXPBD(view, iterations=4), particles=range(model.particle_count)
        ),
    ]


def by_proxy(model, rigid=steel.SolverSteel, iterations=1):
    proxies = [Proxy("rigid", "cloth", bodies=range(model.body_count))]
    return SolverCoupledProxy(model, members(model, rigid), SolverCoupledProxy.Config(proxies, iterations))


def by_admm(model, gamma=0.0):
    pairs = [SolverCoupledADMM.ContactPair("rigid", "cloth")]
    config = SolverCoupledADMM.Config(iterations=5, rho=30.0, gamma=gamma, baumgarte=0.1, contact_pairs=pairs)
    return SolverCoupledADMM(model, members(model), config)


class Coupled(Sim):
    def __init__(self, builder, couple=by_proxy, **options):
        self.model = model = builder.finalize()
        model.particle_grid, model.particle_max_radius = None, 0.0  # the sheet does not collide with itself
        with warnings.catch_warnings(action="error", category=steel.SteelWarning):
            self.solver = couple(model, **options)
        self.pipeline = None if couple is by_admm else newton.CollisionPipeline(model)  # ADMM has its own
        self.contacts, self.control = self.pipeline and self.pipeline.contacts(), model.control()
        self.state, self.spare, self.dt, self.observed = model.state(), model.state(), DT / 2, None
        newton.eval_fk(model, model.joint_q, model.joint_qd, self.state)

    def replay(self, count):
        """The same as `step`, in a captured graph. `wrenches` has the coupler's on the first body, every two steps."""
        self.step(2)
        with wp.ScopedCapture() as capture:
            self.step(2)
        given, self.wrenches = self.solver.entry_state("rigid", phase="input").body_f, []
        for _ in range(count // 2 - 1):
            wp.capture_launch(capture.graph)
            self.wrenches.append(given.numpy()[0].copy())
        return self


def box_on_sheet(damping=20.0):
    builder = add_sheet(newton.ModelBuilder())
    steel.SolverSteel.register_custom_attributes(builder)
    box = add_box(builder, at(z=0.59), half=0.08, mass=0.3)
    for kind in ("linear", "angular"):
        builder.custom_attributes[f"steel:rigid_body_{kind}_damping"].values[box] = damping
    return builder


@pytest.mark.parametrize(
    "options",
    [{}, {"iterations": 2}, {"couple": by_admm}, {"couple": by_admm, "gamma": 0.1}],
    ids=["proxy", "iterated proxy", "ADMM", "proximal ADMM"],
)
def test_a_sheet_carries_the_weight_of_a_box(options):
    sim = Coupled(box_on_sheet(), **options).replay(720)
    assert sim.q[2] == pytest.approx(0.5385, abs=0.001)  # every coupler finds the same sag
    if "gamma" not in options:  # which lends the box mass, and adds the weight of that to the force
        np.testing.assert_allclose(np.mean(sim.wrenches[-120:], axis=0)[:3], [0, 0, 0.3 * G], atol=0.03)


def test_a_captured_step_is_the_same_step():
    stepped, captured = (Coupled(box_on_sheet(0.0), iterations=2) for _ in range(2))
    for sim in (stepped, captured):
        edit(sim.state.joint_qd, 2, -0.5)
    np.testing.assert_allclose(captured.replay(20).q, stepped.step(20).q, atol=1e-5)
    assert captured.wrenches[-1][2] > 0.5


def test_a_box_thrown_into_a_loose_sheet_shares_its_momentum():
    builder = add_sheet(weightless(), pinned=False)
    add_box(builder, at(z=0.6), half=0.08, mass=0.3)
    builder.joint_qd[2] = -1.0
    sim = Coupled(builder).replay(120)
    box, sheet = 0.3 * sim.qd[:3], PARTICLE * sim.particle_qd.sum(0)
    assert sheet[2] < -0.2
    np.testing.assert_allclose(box + sheet, [0, 0, -0.3], atol=0.001)


def test_a_hinged_arm_leans_on_a_sheet_with_the_moment_of_its_weight():
    builder = add_sheet(newton.ModelBuilder())
    arm = builder.add_link(mass=0.4, com=wp.vec3(0.25, 0, 0), inertia=wp.mat33(np.eye(3) * 0.008))
    builder.add_shape_sphere(arm, xform=at(0.5), radius=0.08, cfg=Material(density=0))
    hinge = builder.add_joint_revolute(-1, arm, parent_xform=at(-0.5, z=0.59), axis=(0, 1, 0), damping=0.8)
    builder.add_articulation([hinge])
    sim = Coupled(builder).replay(720)
    force, torque = sim.wrenches[-1].reshape(2, 3)
    centre = 0.25 * np.array([np.cos(sim.q[0]), 0, -np.sin(sim.q[0])])
    assert 0.05 < sim.q[0] < 0.2
    assert (np.cross(centre, force) + torque)[1] == pytest.approx(-0.4 * G * centre[0], rel=0.01)


def two_links():
    """Each link has its mass at its far end, and an inertia of 0.01 about it. The elbow is at 1 rad."""
    builder, parent, joints = newton.ModelBuilder(), -1, []
    for length, mass, frame in ((0.4, 2.0, at()), (0.3, 1.0, at(0.4))):
        link = builder.add_link(mass=mass, com=wp.vec3(length, 0, 0), inertia=wp.mat33(np.eye(3) * 0.01))
        joints.append(builder.add_joint_revolute(parent, link, parent_xform=frame, axis=(0, 1, 0), armature=0.05))
        parent = link
    builder.add_articulation(joints)
    builder.joint_q[1] = 1.0
    return builder


def effective(solver, bodies, offset=(0, 0, 0)):
    count = len(bodies)
    mass, inertia = wp.zeros(count), wp.zeros(count, dtype=wp.mat33)
    endpoints = wp.zeros(count, dtype=int), wp.array(bodies, dtype=int), wp.full(count, wp.vec3(*offset))
    solver.coupling_eval_effective_mass_block(*endpoints, mass, inertia)
    alone = wp.zeros(count)
    solver.coupling_eval_effective_mass(*endpoints, alone)
    np.testing.assert_array_equal(alone.numpy(), mass.numpy())
    return mass.numpy(), inertia.numpy()


@pytest.mark.parametrize("beyond", [0.0, 0.2])
def test_an_arms_effective_mass_is_that_of_the_textbook(beyond):
    def jacobian(reach):
        return np.array([[-reach * np.sin(1), -reach * np.sin(1)], [0.4 + reach * np.cos(1), reach * np.cos(1)]])

    h = jacobian(0.3).T @ jacobian(0.3) + 0.01 + np.diag([2.0 * 0.4**2 + 0.01, 0]) + 0.05 * np.eye(2)
    point, inverse = jacobian(0.3 + beyond), np.linalg.inv(h)
    mass, inertia = effective(steel.SolverSteel(two_links().finalize()), [1], (beyond, 0, 0))
    assert mass[0] == pytest.approx(3 / np.trace(point @ inverse @ point.T), rel=1e-5)
    np.testing.assert_allclose(inertia[0], 3 / inverse.sum() * np.eye(3), rtol=1e-5)


def test_a_body_that_no_joint_moves_has_its_own_mass():
    builder = wheel(0.1, armature=0.1)
    add_box(builder, at(z=1), mass=2.0)
    add_box(builder, at(z=2), mass=3.0, kinematic=True)
    model = builder.finalize()
    mass, inertia = effective(steel.SolverSteel(model), [0, 1, 2])
    np.testing.assert_allclose(mass, [1, 2, 3], rtol=1e-5)
    np.testing.assert_allclose(inertia, model.body_inertia.numpy() * [[[6]], [[1]], [[1]]], rtol=1e-5)


@pytest.mark.parametrize("floating", [False, True])
def test_the_effective_mass_is_what_a_step_shows(floating):
    sim = Sim(random_tree(3, floating=floating, gravity=0, speed=0, armature=0.02))
    start, mobility = sim.q, 0.0
    for axis in range(3):
        sim.state.joint_q.assign(start)
        sim.state.joint_qd.zero_()
        sim.state.body_f.assign(np.outer(np.eye(7)[6], np.eye(6)[axis]))
        mobility += sim.step().body_qd[6, axis] / DT / 3
    assert effective(sim.solver, [6])[0][0] == pytest.approx(1 / mobility, rel=1e-3)


@pytest.mark.parametrize("warm", [False, True])
def test_a_step_that_is_taken_again_starts_from_the_same_history(warm):
    """The sheet touches nothing, so the iterations have nothing to change for two boxes that slide on the floor."""
    builder = add_sheet(floor(), height=2.0)
    for height in (0.1, 0.3):
        add_box(builder, at(z=height, angle=height))
    builder.joint_qd[0] = 0.3
    options = {"contact_warmstart": warm, "iterations": 3}

    def run(iterations):
        return (
            Coupled(builder, rigid=lambda view: steel.SolverSteel(view, **options), iterations=iterations).replay(24).q
        )

    np.testing.assert_allclose(run(3), run(1), atol=1e-6)


def test_compensated_gravity_is_reported():
    builder = floor()
    steel.SolverSteel.register_custom_attributes(builder)
    for height in (1, 2, 3):
        add_box(builder, at(z=height))
    builder.custom_attributes["steel:rigid_body_disable_gravity"].values[2] = 1.0
    attributes.assign(builder, "body_gravcomp", 1, 0.75)
    gravity = wp.zeros(3, dtype=wp.vec3)
    steel.SolverSteel(builder.finalize()).coupling_eval_gravity_acceleration(gravity, None)
    np.testing.assert_allclose(gravity.numpy(), [[0, 0, -G], [0, 0, -G / 4], [0, 0, 0]], rtol=1e-6)


def test_what_cannot_be_coupled_is_refused():
    builder = box_on_sheet()
    model = builder.finalize()
    backwards = SolverCoupledProxy.Config([Proxy("cloth", "rigid", particles=range(model.particle_count))])
    with pytest.warns(steel.SteelWarning, match="particles"):
        solver = SolverCoupledProxy(model, members(model), backwards)
    with pytest.raises(NotImplementedError, match="destination of a Proxy"):
        solver.step(model.state(), model.state(), None, None, DT)
    builder = add_sheet(two_links())
    attributes.add_actuator(builder, dof=0, dynamics=1)
    with pytest.raises(NotImplementedError, match="activation"):
        by_proxy(builder.finalize())


def test_newtons_solver_agrees_in_the_same_place():
    model = random_tree(3, floating=True, armature=0.02).finalize()
    solvers = (steel.SolverSteel, newton.solvers.SolverSteel)
    for ours, theirs in zip(*(effective(solver(model), range(7), (0.1, 0.05, 0)) for solver in solvers), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-7)
    builder = add_sheet(newton.ModelBuilder())
    add_box(builder, at(0.02, z=0.6), half=0.08, mass=0.3)
    ours, theirs = (Coupled(builder, rigid=solver).step(80) for solver in solvers)
    assert ours.qd[2] > 0  # it has bounced
    np.testing.assert_allclose(ours.q, theirs.q, atol=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_under_any_options_a_coupled_step_is_a_plain_step_with_the_couplers_wrenches(seed):
    """They are not zero away from the sheet, as XPBD turns a spinning proxy by its own rule."""
    rows = dict.fromkeys(("enable_joint_friction", "enable_joint_limits", "enable_joint_velocity_limits"), True)
    options = random_options(seed, **rows)
    alone = Sim(random_tree(seed, links=4, **JOINT), dt=DT / 2, **options)
    builder = add_sheet(random_tree(seed, links=4, **JOINT), height=50.0)
    coupled = Coupled(builder, rigid=lambda view: steel.SolverSteel(view, **options), iterations=2)
    for _ in range(20):
        alone.state.body_f.assign(coupled.step().solver.entry_state("rigid", phase="input").body_f)
        np.testing.assert_allclose(coupled.qd, alone.step().qd, atol=1e-6)
