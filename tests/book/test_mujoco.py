"""The page "Coming from MuJoCo", against both engines."""

import re

import mujoco
import newton
import numpy as np
import pytest
import warp as wp

import steel
from steel import control
from steel import signals as s
from steel.solver.options import Options
from tests.book.chapter import BOOK

H = 1 / 240
PAGE = (BOOK / "reference/mujoco.md").read_text(encoding="utf-8")
BALL = '<geom size="0.1" pos="0.3 0 0" contype="0"/>'
MASS = 1000 * 4 / 3 * np.pi * 0.1**3

ROWS = [  # Steel's cell and MuJoCo's in the tables that compare them
    cells[:2]
    for line in PAGE.splitlines()
    if line.startswith("| ") and len(cells := line.split("|")[1:-1]) == 3 and cells[0] != " Steel "
]
TESTED = set()


def rows(*names):
    """Marks a test as running the rows whose first two cells have these names."""
    TESTED.update(names)
    return lambda test: test


def theirs(body, *, option="", flag="", world="", more="", attributes="", steps=120, **start):
    """MuJoCo's model, and its qpos and qvel after each step."""
    model = mujoco.MjModel.from_xml_string(
        f'<mujoco><option timestep="{H}" {option}><flag {flag}/></option>'
        f"<worldbody>{world}<body {attributes}>{body}</body></worldbody>{more}</mujoco>"
    )
    data = mujoco.MjData(model)
    for name, value in start.items():
        getattr(data, name)[-1 if name == "xfrc_applied" else slice(None)] = value
    states = []
    for _ in range(steps):
        mujoco.mj_step(model, data)
        states.append((data.qpos.copy(), data.qvel.copy()))
    return tuple(np.array(column) for column in zip(*states, strict=True))


def ours(builder, *, steps=120, sets=None, **options):
    experiment = steel.Experiment("same", builder, seconds=steps * H, fps=240, sets=sets, options=options)
    run = experiment.run().runs[0]
    return run["joint_q"][1:], run["joint_qd"][1:]


def their_arm(joint="", actuator="", **keywords):
    more = f'<actuator><position joint="j" {actuator}/></actuator>' if actuator else ""
    return theirs(f'<joint name="j" axis="0 1 0" {joint}/>{BALL}', more=more, **keywords)[0][:, 0]


def our_arm(joint, **keywords):
    builder = newton.ModelBuilder()
    builder.add_shape_sphere(builder.add_link(), xform=wp.transform((0.3, 0, 0)), radius=0.1)
    builder.add_articulation([builder.add_joint_revolute(-1, 0, axis=(0, 1, 0), **joint)])
    return ours(builder, **keywords)[0][:, 0]


def our_ball(floor=None, height=0.1, patch=0.0, **shape):
    builder = newton.ModelBuilder()
    steel.SolverSteel.register_custom_attributes(builder)
    builder.add_ground_plane(cfg=builder.ShapeConfig(**(floor or shape)))
    body = builder.add_body(xform=wp.transform((0, 0, height)))
    attributes = {"steel:min_torsional_patch_radius": patch}
    builder.add_shape_sphere(body, radius=0.1, cfg=builder.ShapeConfig(**shape), custom_attributes=attributes)
    return builder


def their_ball(floor=None, shape="", height=0.1, **keywords):
    plane = f'<geom type="plane" size="0 0 1" {floor or shape}/>'
    return theirs(f'<freejoint/><geom size="0.1" {shape}/>', world=plane, qpos=[0, 0, height, 1, 0, 0, 0], **keywords)


def test_every_name_exists():
    schema, data = mujoco.mj_printSchema(False, False), mujoco.MjData(mujoco.MjModel.from_xml_string("<mujoco/>"))
    builder = newton.ModelBuilder()
    model = our_ball().finalize()
    known = {"dt", *vars(Options()), *vars(builder.default_joint_cfg), *vars(builder.ShapeConfig()), *vars(model.steel)}
    owners = {"Model": model, "State": model.state(), "Control": model.control(), "s": s}
    assert len(ROWS) > 30 and f"MuJoCo {mujoco.__version__[:3]}" in PAGE
    for left, _ in ROWS:
        for name in re.findall(r"`([\w.]+)", left):
            owner, _, attribute = name.rpartition(".")
            assert hasattr(owners[owner], attribute) if owner else name in known, name
    for name in re.findall(r"`(\w+/\w+|data\.\w+)", PAGE):
        element, attribute = re.split("[./]", name)
        if element == "data":
            assert hasattr(data, attribute), name
        elif element == "equality":
            assert hasattr(mujoco.mjtEq, f"mjEQ_{attribute.upper()}"), name
        elif element == "sensor":
            assert hasattr(mujoco.mjtSensor, f"mjSENS_{attribute.upper()}"), name
        else:
            assert re.search(rf"\b{element} \([^)]\)[^()]*\b{attribute}\b", schema), name
    assert [name for name in re.findall(r"`(mj_\w+)", PAGE) if not hasattr(mujoco, name)] == []


def test_a_delay_of_whole_steps_is_mujocos():
    motor = f'<actuator><motor joint="a" delay="{6 * H}" nsample="8"/></actuator>'
    q, _ = theirs(f'<joint name="a" axis="0 0 1"/>{BALL}', more=motor, ctrl=0.5)
    wheel = newton.ModelBuilder()
    wheel.add_mjcf(f'<mujoco><worldbody><body><joint axis="0 0 1"/>{BALL}</body></worldbody></mujoco>')
    np.testing.assert_allclose(ours(wheel, sets={"joint_f": control.delay(0.5, 6 * H)})[0], q, atol=1e-5)


def test_every_row_has_a_test():
    assert [row for row in ROWS if not any(name in " ".join(row) for name in TESTED)] == []


@rows("`dt`", "`iterations`", "`contact_warmstart`")
def test_the_defaults():
    model = mujoco.MjModel.from_xml_string(f"<mujoco><worldbody>{BALL}</worldbody></mujoco>")
    assert (model.opt.timestep, model.opt.iterations, model.geom_gap[0]) == (0.002, 100, 0)
    assert (model.opt.solver, model.opt.integrator) == (mujoco.mjtSolver.mjSOL_NEWTON, mujoco.mjtIntegrator.mjINT_EULER)
    assert model.opt.disableflags == model.opt.enableflags == model.opt.noslip_iterations == 0
    options = Options()
    assert (options.iterations, newton.ModelBuilder().rigid_gap) == (12, 0.1)
    assert not (options.contact_warmstart or options.enable_joint_limits or options.enable_joint_friction)


SPRING = {"stiffness": 300.0, "rest_q": np.radians(30), "damping": 2.0, "armature": 0.1}
THEIR_SPRING = 'stiffness="300" springref="30" damping="2" armature="0.1"'
DRIVE = {"target_ke": 400.0, "target_kd": 4.0, "target_q": 0.5}
DISCRETE = {"option": 'integrator="discrete"'}
SAME = {
    "springs": (SPRING, {}, {"joint": THEIR_SPRING}),
    "explicit damping": (SPRING, {"damping_mode": "explicit"}, {"joint": THEIR_SPRING, "flag": 'eulerdamp="disable"'}),
    "implicit springs": (SPRING, {"spring_mode": "implicit"}, {"joint": THEIR_SPRING, **DISCRETE}),
    "drives": (DRIVE, {}, {"actuator": 'kp="400" kv="4"', "ctrl": 0.5, **DISCRETE}),
    "gears": (DRIVE, {}, {"actuator": 'kp="100" kv="1" gear="2"', "ctrl": 1.0, **DISCRETE}),
    "applied torque": ({"effort_limit": 1.0}, {"sets": {"joint_f": -5.0}}, {"qfrc_applied": -5.0}),
}


@rows("`armature`", "`stiffness`", "`rest_q`", "`damping`", "spring_mode", "joint_target_q", "joint_f`")
@pytest.mark.parametrize("case", SAME)
def test_what_is_marked_the_same_gives_the_same_motion(case):
    joint, options, their = SAME[case]
    np.testing.assert_allclose(our_arm(joint, **options), their_arm(**their), atol=2e-5)


@rows("damping_mode")
@pytest.mark.parametrize("integrator", ["implicit", "implicitfast", "discrete"])
def test_their_damping_flag_belongs_to_euler(integrator):
    their = their_arm('damping="2"', flag='eulerdamp="disable"', option=f'integrator="{integrator}"')
    np.testing.assert_allclose(our_arm({"damping": 2.0}), their, atol=2e-5)
    assert np.abs(our_arm({"damping": 2.0}, damping_mode="explicit") - their).max() > 1e-3


@rows("`target_ke`", "`target_kd`")
def test_their_gains_are_explicit():
    def settles(q):
        return np.abs(q[-6:] - 0.5).max() < 0.01

    def short(gains, integrator):  # they end before MuJoCo would reset a runaway
        return their_arm(actuator=gains, option=f'integrator="{integrator}"', ctrl=0.5, steps=12)

    assert settles(our_arm({"target_ke": 1e5, "target_q": 0.5}, steps=12))
    assert np.abs(short('kp="1e5"', "Euler")).max() > 100 and np.abs(short('kp="1e5"', "implicitfast")).max() > 100
    assert (
        np.abs(short('kp="100" kv="300"', "Euler")).max() > 1 > np.abs(short('kp="100" kv="300"', "implicitfast")).max()
    )


@rows("`effort_limit`")
def test_a_drive_matches_with_rows_while_it_stays_saturated():
    drive = {"target_ke": 3000.0, "target_kd": 60.0, "target_q": -3.0, "effort_limit": 20.0}
    for limit in ({"actuator": 'kp="3000" kv="60" forcerange="-20 20"'}, {"joint": 'actuatorfrcrange="-20 20"'}):
        their = their_arm(**{"actuator": 'kp="3000" kv="60"', **limit}, ctrl=-3.0, steps=48)
        np.testing.assert_allclose(our_arm(drive, drive_mode="rows", steps=48), their, atol=2e-5)
    assert their[-1] < 1.5 * our_arm(drive, steps=48)[-1] < 0
    geared = their_arm(actuator='kp="750" kv="15" gear="2" forcerange="-10 10"', ctrl=-6.0, steps=48)
    np.testing.assert_allclose(geared, their, atol=2e-5)


@pytest.mark.parametrize("integrator", ["Euler", "implicit", "implicitfast", "discrete", "RK4"])
def test_a_drive_that_leaves_saturation_parts_from_theirs(integrator):
    our = our_arm(
        {"target_ke": 3000.0, "target_kd": 60.0, "target_q": -1.0, "effort_limit": 20.0}, drive_mode="rows", steps=240
    )
    option = f'integrator="{integrator}"'
    their = their_arm(actuator='kp="3000" kv="60" forcerange="-20 20"', ctrl=-1.0, option=option, steps=240)
    assert np.abs(our - their).max() > 0.01


@rows("`velocity_limit`")
def test_a_velocity_limit_needs_its_option():
    on, off = (our_arm({"velocity_limit": 1.0}, enable_joint_velocity_limits=flag) for flag in (True, False))
    assert np.diff(on).max() / H == pytest.approx(1, rel=1e-3)
    np.testing.assert_allclose(off, their_arm(), atol=2e-5)


@rows("`friction`", "`limit_lower`", "joint_limit_activation_gap")
def test_their_joint_friction_creeps_and_their_limits_give():
    assert abs(our_arm({"friction": 20.0}, enable_joint_friction=True)[-1]) < 1e-6
    assert their_arm('frictionloss="20"')[-1] > 1e-3
    limited = {"limit_lower": -0.5, "limit_upper": np.radians(30)}
    for gap in (np.inf, 0.2):
        q = our_arm(limited, enable_joint_limits=True, joint_limit_activation_gap=gap)
        assert q.max() == pytest.approx(np.radians(30), abs=1e-6) == q[-1]
    assert their_arm('range="-30 30"').max() > np.radians(31)
    assert their_arm('range="-30 30" margin="0.2"')[-1] == pytest.approx(np.radians(30) - 0.2, abs=0.005)


@rows("`mu`")
def test_friction_is_the_mean_here_and_the_larger_there():
    sliding = our_ball({"mu": 1.0}, mu=0.2)
    sliding.joint_qd[0] = 10.0
    assert 10 - ours(sliding, steps=48)[1][-1, 0] == pytest.approx(0.6 * 9.81 * 0.2, rel=1e-3)
    assert 10 - ours(sliding, steps=48, friction_combine="max")[1][-1, 0] == pytest.approx(9.81 * 0.2, rel=1e-3)
    qd = their_ball('friction="1"', 'friction="0.2"', option='cone="elliptic"', qvel=[10, 0, 0, 0, 0, 0], steps=24)[1]
    assert (10 - qd[-1, 0]) / (9.81 * 0.1 + qd[-1, 2]) == pytest.approx(1.0, rel=0.02)  # friction ÷ normal impulse


@rows("min_torsional_patch_radius")
def test_their_torsional_coefficient_is_mu_times_the_radius():
    spinning = our_ball(mu=0.5, patch=0.02)
    spinning.joint_qd[5] = 20.0
    lost = 20 - ours(spinning)[1][-1, 5]
    for condim, expected in ((4, lost), (3, 0)):
        shape = f'friction="0.5 0.01" condim="{condim}"'
        qd = their_ball(shape=shape, option='cone="elliptic"', qvel=[0, 0, 0, 0, 0, 20])[1]
        assert 20 - qd[-1, 5] == pytest.approx(expected, rel=0.03, abs=1e-6)
    assert lost > 10


@rows("`restitution`", "`baumgarte`", "`margin`")
def test_margins_add_up_and_only_their_contacts_are_soft():
    for baumgarte in (0.02, 0.8):
        q = ours(our_ball(height=0.13, margin=0.01, ke=1.0, kd=0.0), baumgarte=baumgarte)[0]
        assert q[:, 2].min() == pytest.approx(0.12, abs=1e-6) == q[-1, 2]
    assert 0.119 < their_ball(shape='margin="0.01"', height=0.13)[0][-1, 2] < 0.1199
    assert 0.099 < their_ball(shape='gap="0.01"', height=0.13)[0][-1, 2] < 0.0999
    bounces = [their_ball(shape=f'solref="0.02 {ratio}"', height=0.3)[0][70:, 2].max() for ratio in (1, 0.3)]
    assert bounces[0] < 0.101 and bounces[1] > 0.11


@rows("friction_anchor_beta")
def test_noslip_stops_their_creep():
    box, floor = '<freejoint/><geom type="box" size=".1 .1 .05"/>', '<geom type="plane" size="0 0 1" pos="0 0 -.05"/>'
    plain, cured = (theirs(box, world=floor, option=f'gravity="3 0 -9" noslip_iterations="{n}"')[1] for n in (0, 20))
    assert plain[-1, 0] > 1e-4 and abs(cured[-1, 0]) < plain[-1, 0] / 100


@rows("State.joint_q`", "State.joint_qd", "State.body_f")
def test_a_free_bodys_state_and_wrench():
    turn, lever = wp.quat_rpy(0.3, 0.5, 0.9), np.array([0.3, 0, 0])
    rotation = np.reshape(wp.quat_to_matrix(turn), (3, 3))
    velocity, spin, wrench = np.array([0.1, 0.2, 0.3]), np.array([0.2, -0.1, 0.3]), [3, 1, 50, 0.01, 0.02, -0.01]
    builder = newton.ModelBuilder()
    builder.add_shape_sphere(
        builder.add_body(xform=wp.transform((0, 0, 0), turn)), xform=wp.transform(lever), radius=0.1
    )
    builder.joint_qd[:] = [*velocity, *spin]
    q, qd = ours(builder, sets={"body_f": wrench})
    start = {"qvel": [*(velocity - np.cross(spin, rotation @ lever)), *(rotation.T @ spin)], "xfrc_applied": wrench}
    qpos, _ = theirs(f"<freejoint/>{BALL}", qpos=[0, 0, 0, *np.roll(turn, 1)], **start)
    np.testing.assert_allclose(q[-1], [*qpos[-1, :3], *np.roll(qpos[-1, 3:], -1)], atol=1e-3)
    assert np.linalg.norm(qd[-1, 3:] - spin) > 0.5


def test_only_their_ball_joints_have_limits():
    builder = newton.ModelBuilder()
    builder.add_shape_sphere(builder.add_link(), xform=wp.transform((0.3, 0, 0)), radius=0.1)
    builder.add_articulation([builder.add_joint_ball(-1, 0)])
    builder.joint_limit_lower[:], builder.joint_limit_upper[:] = [-0.2] * 3, [0.2] * 3
    with pytest.warns(UserWarning, match="limit"):
        turned = 2 * np.arccos(steel.rollout(builder.finalize(), seconds=0.5, enable_joint_limits=True).joint_q[:, 3])
    their = 2 * np.arccos(theirs(f'<joint type="ball" range="0 11.5"/>{BALL}')[0][:, 0])
    assert their.max() < 0.3 and turned.max() > 1


def test_our_friction_cone_is_round_like_their_elliptic_one():
    lost = []
    for x, y in ((10, 0), (8, 6)):
        sliding = our_ball(mu=0.5)
        sliding.joint_qd[:2] = x, y
        their = their_ball(shape='friction="0.5"', option='cone="elliptic"', qvel=[x, y, 0, 0, 0, 0], steps=24)[1]
        lost.append([10 - np.hypot(*qd[-1, :2]) for qd in (ours(sliding, steps=24)[1], their)])
    np.testing.assert_allclose(lost[0], lost[1], rtol=1e-3)


@rows("`mu_rolling`")
def test_rolling_and_torsional_coefficients_are_the_same_lengths():
    mode = newton.ShapeFrictionMode.SLIDING_TORSIONAL_ROLLING
    for start, dof, slowing in (([1, 0, 0, 0, 10, 0], 0, 0.01 / 0.14), ([0, 0, 0, 0, 0, 20], 5, 0.005 / 0.004)):
        ball = our_ball(
            {"mu_rolling": 0.0, "mu_torsional": 0.0}, mu_rolling=0.01, mu_torsional=0.005, friction_mode=mode
        )
        ball.joint_qd[:] = start
        their = their_ball(
            'friction="1 0 0"', 'friction="1 0.005 0.01" condim="6"', option='cone="elliptic"', qvel=start
        )
        for qd, within in ((ours(ball)[1], 0.005), (their[1], 0.05)):
            assert start[dof] - qd[-1, dof] == pytest.approx(slowing * 9.81 * 0.5, rel=within)


@rows("`adhesion`")
@pytest.mark.parametrize(("share", "holds"), [(0.9, False), (1.1, True)])
def test_adhesion_is_the_same_pull_off_force(share, holds):
    force = share * MASS * 9.81
    our = ours(our_ball(), sets={("adhesion", 1): force, ("body_f", 0, 2): 2 * MASS * 9.81})[0]
    their, gapless = (
        their_ball('adhesion="0"', f'adhesion="{force}" gap="{gap}"', height=0.0999, option='gravity="0 0 9.81"')[0]
        for gap in (0.001, 0)
    )
    assert (our[-1, 2] < 0.101) == (their[-1, 2] < 0.101) == holds and gapless[-1, 2] > 0.5


@rows("`contact_stiffness`", "`contact_regularization`")
def test_only_our_contact_stiffness_lets_a_heavier_body_sink_further():
    soft = {("contact_stiffness", 1): 2e4, ("contact_damping", 1): 600}
    depths = []
    for density in (1000, 2000):
        ball = our_ball(density=density)
        their = their_ball('solref="-2000 -90"', f'solref="-2000 -90" density="{density}"')
        runs = [ours(ball, sets=soft), their, ours(ball, contact_regularization=1.0)]
        depths.append([0.1 - q[-1, 2] for q, _ in runs])
    assert depths[0][0] == pytest.approx(MASS * 9.81 / 2e4, rel=1e-3)
    assert depths[0][2] == pytest.approx(9.81 * H**2 / 0.2, rel=1e-2)
    np.testing.assert_allclose(np.divide(*depths[::-1]), [2, 1, 1], rtol=1e-2)


@rows("A distance joint")
def test_our_tether_is_rigid_and_their_tendon_stretches():
    builder = newton.ModelBuilder()
    builder.add_shape_sphere(weight := builder.add_body(xform=wp.transform((0, 0, -0.5))), radius=0.1)
    builder.add_joint_distance(-1, weight, min_distance=-1, max_distance=0.5)
    assert ours(builder, enable_joint_limits=True)[0][-1, 2] == pytest.approx(-0.5, abs=1e-6)
    rope = '<tendon><spatial range="0 0.5"><site site="a"/><site site="b"/></spatial></tendon>'
    body = '<freejoint/><geom size="0.1"/><site name="b"/>'
    q, _ = theirs(body, world='<site name="a"/>', more=rope, qpos=[0, 0, -0.5, 1, 0, 0, 0])
    assert -0.501 < q[-1, 2] < -0.5001


@rows("`rigid_body_linear_damping`", "`rigid_body_disable_gravity`", "`rigid_body_max_linear_velocity`")
def test_a_bodys_damping_weightlessness_and_speed_cap():
    start, ball = [1, 0, 0, 0, 0, 5], our_ball(height=5)
    ball.joint_qd[:] = start
    rates = {"rigid_body_linear_damping": 0.05 / MASS, "rigid_body_angular_damping": 0.05 / (0.004 * MASS)}
    their = theirs('<joint type="free" damping="0.05"/><geom size="0.1"/>', attributes='gravcomp="1"', qvel=start)[1]
    np.testing.assert_allclose(ours(ball, sets=rates | {"rigid_body_disable_gravity": 1})[1], their, atol=1e-4)
    capped = ours(ball, sets={"rigid_body_max_linear_velocity": 2})[1]
    assert np.linalg.norm(capped[-1, :3]) == pytest.approx(2, rel=1e-3)


@rows("`Model.body_mass`")
def test_a_mass_its_centre_and_its_inertia_are_the_same():
    inertial = '<inertial mass="2" pos=".1 0 -.2" fullinertia=".03 .04 .05 .01 0 .005"/>'
    their = theirs(f'<joint axis="0 .6 .8"/>{inertial}')[0]
    arm, inertia = newton.ModelBuilder(), wp.mat33(0.03, 0.01, 0, 0.01, 0.04, 0.005, 0, 0.005, 0.05)
    arm.add_link(mass=2, com=(0.1, 0, -0.2), inertia=inertia)
    arm.add_articulation([arm.add_joint_revolute(-1, 0, axis=(0, 0.6, 0.8))])
    assert np.ptp(their) > 0.3
    np.testing.assert_allclose(ours(arm)[0], their, atol=2e-5)


@rows("A kinematic body", "`geom/surfacevel`")
def test_a_surface_velocity_carries_a_load_in_both_and_a_mocap_bodys_motion_does_not():
    part, slab = '<freejoint/><geom type="box" size=".04 .04 .03"/>', 'type="box" size="1 1 .1" pos="0 0 -.13"'
    belt = newton.ModelBuilder()
    belt.add_shape_box(belt.add_link(is_kinematic=True), xform=wp.transform((0, 0, -0.13)), hx=1, hy=1, hz=0.1)
    belt.body_qd[0] = wp.spatial_vector(0.2, 0, 0, 0, 0, 0)
    belt.add_shape_box(belt.add_body(), hx=0.04, hy=0.04, hz=0.03)
    their = theirs(part, world=f'<geom {slab} surfacevel=".2 0 0 0 0 0"/>')[1]
    assert [ours(belt)[1][-1, 0], their[-1, 0]] == pytest.approx([0.2, 0.2], rel=0.01)

    bodies = f'<body mocap="true"><geom {slab}/></body><body>{part}</body>'
    data = mujoco.MjData(model := mujoco.MjModel.from_xml_string(f"<mujoco><worldbody>{bodies}</worldbody></mujoco>"))
    for _ in range(250):
        data.mocap_pos[0, 0] = 0.2 * data.time
        mujoco.mj_step(model, data)
    assert data.ncon and abs(data.qpos[0]) < 1e-3


@rows("A convex hull")
def test_their_mesh_collides_as_its_hull():
    points = [(x, y, z) for x in (-1, 1) for y, z in ((-1, 0), (0, -0.5), (1, 0))]  # a trough
    faces = [0, 1, 4, 0, 4, 3, 1, 2, 5, 1, 5, 4]
    vertex, face = (" ".join(map(str, np.ravel(numbers))) for numbers in (points, faces))
    asset = f'<asset><mesh name="m" inertia="shell" vertex="{vertex}" face="{face}"/></asset>'
    their = theirs(
        '<freejoint/><geom size=".1"/>', attributes='pos="0 0 .1"', world='<geom type="mesh" mesh="m"/>', more=asset
    )[0]
    scene = newton.ModelBuilder()
    scene.add_shape_convex_hull(-1, mesh=newton.Mesh(points, faces, compute_inertia=False))
    scene.add_shape_sphere(scene.add_body(xform=wp.transform((0, 0, 0.1))), radius=0.1)
    assert [ours(scene)[0][-1, 2], their[-1, 2]] == pytest.approx([0.1, 0.1], abs=1e-3)


@rows("`enable_sleeping`")
@pytest.mark.parametrize("on", [False, True])
def test_a_ball_at_rest_sleeps_only_if_asked_to(on):
    sim = steel.Simulation(our_ball().finalize(), **({"enable_sleeping": True} if on else {}))
    sim.step(240)
    speed = their_ball(flag='sleep="enable"' * on, steps=100)[1][-1, 2]
    assert (not sim.body_awake[0]) == (speed == 0) == on


@rows("`s.joint_force`", "`s.touch`")
def test_force_torque_and_touch_sensors_read_the_same():
    arm = '<body euler="0 20 0"><joint axis="0 1 0" damping="1"/><site name="s"/>' + BALL + "</body>"
    ball = '<body pos="2 0 0.1"><freejoint/><geom size="0.1"/><site name="t" size="0.11"/></body>'
    floor = '<geom type="box" pos="2 0 -1" size="1 1 1"/>'
    sensors = '<force site="s"/><torque site="s"/><touch site="t"/>'
    model = mujoco.MjModel.from_xml_string(
        f'<mujoco><option timestep="1e-4"/><worldbody>{arm}{ball}{floor}</worldbody><sensor>{sensors}</sensor></mujoco>'
    )
    mujoco.mj_step(model, data := mujoco.MjData(model), 3000)

    scene = newton.ModelBuilder()
    scene.add_shape_sphere(scene.add_link(), xform=wp.transform((0.3, 0, 0)), radius=0.1)
    scene.add_articulation([scene.add_joint_revolute(-1, 0, axis=(0, 1, 0), damping=1)])
    scene.joint_q[0] = np.radians(20)
    signals = [read(0, axis, frame=0) for read in (s.joint_force, s.joint_moment) for axis in "xyz"]

    def last(builder, signals):
        plot = steel.Plot("Reading", {str(i): signal for i, signal in enumerate(signals)})
        run = steel.Experiment("sensed", builder, seconds=0.3, fps=10, dt=1e-4, plots=[plot]).run()
        return [run.evaluate(s.last(signal)) for signal in signals]

    readings = last(scene, signals) + last(our_ball(), [s.touch(1)])
    np.testing.assert_allclose(readings, data.sensordata, rtol=5e-3, atol=0.02)


@rows("`gap`")
def test_our_gap_stops_tunnelling_and_theirs_does_not():
    def our_height(gap):
        builder = newton.ModelBuilder()
        builder.rigid_gap = gap
        builder.add_shape_box(-1, hx=1, hy=1, hz=0.005)
        builder.add_shape_sphere(builder.add_body(xform=wp.transform((0, 0, 0.42))), radius=0.03)
        builder.joint_qd[2] = -40.0
        return ours(builder, steps=20)[0][-1, 2]

    def their_height(gap, flag=""):
        start = {"qpos": [0, 0, 0.42, 1, 0, 0, 0], "qvel": [0, 0, -40, 0, 0, 0]}
        wall = '<geom type="box" size="1 1 .005"/>'
        return theirs(f'<freejoint/><geom size="0.03" gap="{gap}"/>', world=wall, flag=flag, steps=20, **start)[0][
            -1, 2
        ]

    assert our_height(0.0) < 0 < our_height(0.1)
    assert their_height(0.2) < 0 < their_height(0, 'speculative="enable"')


@rows("equality/connect", "equality/weld", "joint_enabled")
@pytest.mark.filterwarnings("ignore:Adding a .* joint between")
@pytest.mark.parametrize(("kind", "equality"), [("ball", 'connect anchor="0 0 0"'), ("fixed", "weld")])
def test_our_loops_are_rigid_and_both_can_be_released(kind, equality):
    builder = newton.ModelBuilder()
    builder.add_shape_sphere(builder.add_body(), radius=0.1)
    joint = getattr(builder, f"add_joint_{kind}")(-1, 0)
    body, more = '<body name="b"><freejoint/><geom size="0.1"/></body>', f'<equality><{equality} body1="b"/></equality>'
    our, their = (
        [ours(builder, sets={("joint_enabled", joint): on})[0][:, 2] for on in (1, 0)],
        [theirs("", world=body, more=more, eq_active=on)[0][:, 2] for on in (1, 0)],
    )
    assert abs(our[0][-1]) < 1e-6 and -1e-3 < their[0][-1] < -1e-4
    np.testing.assert_allclose(our[1], their[1], atol=2e-5)


def our_chain(links=2, **joint):
    builder = newton.ModelBuilder()
    for i in range(links):
        unfelt = builder.ShapeConfig(has_shape_collision=False)
        builder.add_shape_sphere(builder.add_link(), xform=wp.transform((0.3, 0, 0)), radius=0.1, cfg=unfelt)
        builder.add_joint_revolute(i - 1, i, axis=(0, 1, 0), parent_xform=wp.transform((0.5 * (i > 0), 0, 0)), **joint)
    builder.add_articulation(list(range(links)))
    return builder


def their_chain(first="", second=""):
    lower = f'<body name="lower" pos="0.5 0 0"><joint name="b" axis="0 1 0" {second}/>{BALL}</body>'
    return f'<joint name="a" axis="0 1 0" {first}/>{BALL}{lower}'


@rows("equality/joint")
def test_a_mimic_joint_is_rigid_and_measures_from_zero():
    builder = our_chain()
    builder.set_joint_mimic(1, 0, coeffs=(0.1, 2.0))
    builder.joint_q[1] = 0.1
    q = ours(builder)[0]
    assert np.abs(q[:, 1] - 0.1 - 2 * q[:, 0]).max() < 1e-4
    more, refs = '<equality><joint joint1="b" joint2="a" polycoef="0.1 2 0 0 0"/></equality>', np.radians([10, 50])
    q = theirs(their_chain('ref="10"', 'ref="50"'), more=more, qpos=refs + np.array([0, 0.1]))[0] - refs
    assert 1e-3 < np.abs(q[:, 1] - 0.1 - 2 * q[:, 0]).max() < 0.02
    longer = our_chain(3)
    longer.set_joint_mimic(1, 0)
    with pytest.raises(ValueError, match=r"(?i)mimic"):
        longer.set_joint_mimic(2, 1)


@rows('integrator="euler"')
def test_euler_is_the_same_on_hinges_and_sliders_but_not_for_a_tumbling_body():
    their = theirs(their_chain('damping="0.5"', 'damping="0.5"'))[0]
    np.testing.assert_allclose(ours(our_chain(damping=0.5))[0], their, atol=1e-4)
    slider = newton.ModelBuilder()
    slider.add_shape_sphere(slider.add_link(), radius=0.1)
    slider.add_articulation([slider.add_joint_prismatic(-1, 0, axis=(0, 0, 1), stiffness=300.0)])
    their = theirs(f'<joint type="slide" stiffness="300"/>{BALL}', qfrc_applied=5.0)[0]
    np.testing.assert_allclose(ours(slider, sets={"joint_f": 5.0})[0], their, atol=2e-5)

    box = newton.ModelBuilder(gravity=(0, 0, 0))
    box.add_shape_box(box.add_body(), hx=0.1, hy=0.2, hz=0.3)
    box.joint_qd[3:] = [3, 10, 1]
    energy = steel.rollout(box.finalize(), seconds=1).energy
    spin = theirs('<freejoint/><geom type="box" size=".1 .2 .3"/>', qvel=box.joint_qd, steps=240)[1][:, 3:]
    their = spin**2 @ [0.13, 0.10, 0.05]  # in proportion to the box's inertias
    assert energy[-1] == pytest.approx(energy[0], rel=1e-3) and their[-1] > 1.02 * their[0]


@rows('integrator="stable"')
def test_stable_and_rk4_agree_where_euler_errs():
    rk4 = theirs(their_chain(), option='integrator="RK4"')[0]
    stable, euler = (np.abs(ours(our_chain(), integrator=name)[0] - rk4).max() for name in ("stable", "euler"))
    assert stable < euler / 20


@rows('integrator="rk4"')
def test_rk4_is_the_same():
    their = theirs(their_chain('damping="0.5"', 'damping="0.5"'), option='integrator="RK4"')[0]
    our = ours(our_chain(damping=0.5), integrator="rk4", damping_mode="explicit")[0]
    np.testing.assert_allclose(our, their, atol=2e-5)


@rows("articulation_constraint_max")
def test_rows_that_do_not_fit_are_flagged():
    box = newton.ModelBuilder()
    box.add_ground_plane()
    box.add_shape_box(box.add_body(xform=wp.transform((0, 0, 0.1))), hx=0.1, hy=0.1, hz=0.1)
    for scene, name in ((our_chain(friction=1.0), "articulation"), (box, "free_body")):
        for room, dropped in ((1, True), (64, False)):
            options = {f"{name}_constraint_max": room, "enable_joint_friction": True}
            run = steel.Experiment("room", scene, seconds=0.1, options=options).run().runs[0]
            assert run["overflow"].any() == dropped
    assert mujoco.MjModel.from_xml_string('<mujoco><size memory="1M"/></mujoco>').narena == 2**20


@rows("`tendon`")
def test_load_robot_has_their_tendons_and_soft_limits(tmp_path):
    body = their_chain('range="-40 40"')
    more = '<tendon><fixed stiffness="30"><joint joint="a" coef="1"/><joint joint="b" coef="-1"/></fixed></tendon>'
    path = tmp_path / "arm.xml"
    path.write_text(f'<mujoco><option timestep="{H}"/><worldbody><body>{body}</body></worldbody>{more}</mujoco>')
    their = theirs(body, more=more)[0]
    np.testing.assert_allclose(steel.load_robot(path).rollout(120 * H).qpos[1:], their, atol=1e-3)
    assert their[:, 0].max() > np.radians(41) and np.abs(their - theirs(body)[0]).max() > 0.1


@pytest.mark.filterwarnings("ignore:Adding a .* joint between")
def test_what_add_mjcf_reads():
    joint = 'armature=".1" stiffness="30" springref="30" damping="2" frictionloss=".3"'
    joint += ' range="-40 40" actuatorfrcrange="-7 9"'
    xml = f"""<mujoco><option timestep="0.001" gravity="0 0 -3" integrator="implicitfast" iterations="7"/>
    <worldbody><body name="upper">{their_chain(joint)}
      <geom size=".1" friction=".5 .01" condim="4" margin=".01" gap=".02" solref=".02 .3"/></body></worldbody>
    <actuator><position joint="a" kp="100" kv="3" gear="2"/><position joint="b" kp="50" forcerange="-4 4"/></actuator>
    <tendon><fixed stiffness="3"><joint joint="a" coef="1"/></fixed></tendon>
    <equality><joint joint1="b" joint2="a"/><connect body1="lower" anchor="0 0 0"/><weld body1="upper"/></equality>
    </mujoco>"""
    assert mujoco.MjModel.from_xml_string(xml).neq == 3
    builder = newton.ModelBuilder()
    builder.add_mjcf(xml)
    model = builder.finalize()
    first = {"armature": 0.1, "stiffness": 30, "rest_q": np.radians(30), "damping": 2, "friction": 0.3}
    first |= {"limit_upper": np.radians(40), "target_ke": 400, "target_kd": 12, "effort_limit": 9}
    for name, value in first.items():
        assert getattr(model, f"joint_{name}").numpy()[0] == pytest.approx(value), name
    shapes = np.column_stack([getattr(model, f"shape_{name}").numpy() for name in ("material_mu", "margin", "gap")])
    np.testing.assert_allclose(np.unique(shapes, axis=0), [[0.5, 0.01, 0.02], [1, 0, 0.1]])
    twisting = model.shape_material_friction_mode.numpy() == newton.ShapeFrictionMode.SLIDING_TORSIONAL
    assert model.shape_material_mu_torsional.numpy()[twisting] == pytest.approx([0.01])
    assert set(model.joint_type.numpy()[2:]) == {newton.JointType.BALL, newton.JointType.FIXED}
    assert (model.joint_mimic_joint.numpy() == -1).all() and model.joint_effort_limit.numpy()[1] == 1e6
    assert model.gravity.numpy()[0, 2] == pytest.approx(-9.81) and not model.shape_material_restitution.numpy().any()
    with pytest.warns(UserWarning) as caught:
        steel.SolverSteel(model)
    said = " ".join(str(warning.message) for warning in caught)
    assert all(word in said for word in ("equality", "tendon", "enable_joint_friction", "enable_joint_limits"))
    assert not any(word in said for word in ("forcerange", "gravity", "solref", "torsional"))
