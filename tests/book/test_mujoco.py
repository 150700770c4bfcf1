"""The page "Coming from MuJoCo", against both engines."""

import re

import mujoco
import newton
import numpy as np
import pytest
import warp as wp

import steel
from steel.solver.options import Options
from tests.book.chapter import BOOK

H = 1 / 240
PAGE = (BOOK / "reference/mujoco.md").read_text(encoding="utf-8")
BALL = '<geom size="0.1" pos="0.3 0 0" contype="0"/>'


def theirs(body, *, option="", flag="", world="", more="", steps=120, **start):
    """MuJoCo's model, and its qpos and qvel after each step."""
    model = mujoco.MjModel.from_xml_string(
        f'<mujoco><option timestep="{H}" {option}><flag {flag}/></option>'
        f"<worldbody>{world}<body>{body}</body></worldbody>{more}</mujoco>"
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
    rows = [line.split("|")[1:3] for line in PAGE.splitlines() if line.startswith("| ") and "| MuJoCo |" not in line]
    schema, data = mujoco.mj_printSchema(False, False), mujoco.MjData(mujoco.MjModel.from_xml_string("<mujoco/>"))
    builder = newton.ModelBuilder()
    model = our_ball().finalize()
    known = {"dt", *vars(Options()), *vars(builder.default_joint_cfg), *vars(builder.ShapeConfig()), *vars(model.steel)}
    owners = {"Model": model, "State": model.state(), "Control": model.control()}
    assert len(rows) > 30 and f"MuJoCo {mujoco.__version__[:3]}" in PAGE
    for left, _ in rows:
        for name in re.findall(r"`([\w.]+)", left):
            owner, _, attribute = name.rpartition(".")
            assert hasattr(owners[owner], attribute) if owner else name in known, name
    for name in re.findall(r"`(\w+/\w+|data\.\w+)", PAGE):
        element, attribute = re.split("[./]", name)
        if element == "data":
            assert hasattr(data, attribute), name
        elif element == "equality":
            assert hasattr(mujoco.mjtEq, f"mjEQ_{attribute.upper()}"), name
        else:
            assert re.search(rf"\b{element} \([^)]\)[^()]*\b{attribute}\b", schema), name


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


@pytest.mark.parametrize("case", SAME)
def test_what_is_marked_the_same_gives_the_same_motion(case):
    joint, options, their = SAME[case]
    np.testing.assert_allclose(our_arm(joint, **options), their_arm(**their), atol=2e-5)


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


def test_a_saturated_drive_matches_with_rows():
    drive = {"target_ke": 3000.0, "target_kd": 60.0, "target_q": -3.0, "effort_limit": 20.0}
    for limit in ({"actuator": 'kp="3000" kv="60" forcerange="-20 20"'}, {"joint": 'actuatorfrcrange="-20 20"'}):
        their = their_arm(**{"actuator": 'kp="3000" kv="60"', **limit}, ctrl=-3.0, steps=48)
        np.testing.assert_allclose(our_arm(drive, drive_mode="rows", steps=48), their, atol=2e-5)
    assert their[-1] < 1.5 * our_arm(drive, steps=48)[-1] < 0


def test_their_joint_friction_creeps_and_their_limits_give():
    assert abs(our_arm({"friction": 20.0}, enable_joint_friction=True)[-1]) < 1e-6
    assert their_arm('frictionloss="20"')[-1] > 1e-3
    limited = {"limit_lower": -0.5, "limit_upper": np.radians(30)}
    for gap in (np.inf, 0.2):
        q = our_arm(limited, enable_joint_limits=True, joint_limit_activation_gap=gap)
        assert q.max() == pytest.approx(np.radians(30), abs=1e-6) == q[-1]
    assert their_arm('range="-30 30"').max() > np.radians(31)
    assert their_arm('range="-30 30" margin="0.2"')[-1] == pytest.approx(np.radians(30) - 0.2, abs=0.005)


def test_friction_is_the_mean_here_and_the_larger_there():
    sliding = our_ball({"mu": 1.0}, mu=0.2)
    sliding.joint_qd[0] = 10.0
    assert 10 - ours(sliding, steps=48)[1][-1, 0] == pytest.approx(0.6 * 9.81 * 0.2, rel=1e-3)
    qd = their_ball('friction="1"', 'friction="0.2"', option='cone="elliptic"', qvel=[10, 0, 0, 0, 0, 0], steps=24)[1]
    assert (10 - qd[-1, 0]) / (9.81 * 0.1 + qd[-1, 2]) == pytest.approx(1.0, rel=0.02)  # friction ÷ normal impulse


def test_their_torsional_coefficient_is_mu_times_the_radius():
    spinning = our_ball(mu=0.5, patch=0.02)
    spinning.joint_qd[5] = 20.0
    lost = 20 - ours(spinning)[1][-1, 5]
    for condim, expected in ((4, lost), (3, 0)):
        shape = f'friction="0.5 0.01" condim="{condim}"'
        qd = their_ball(shape=shape, option='cone="elliptic"', qvel=[0, 0, 0, 0, 0, 20])[1]
        assert 20 - qd[-1, 5] == pytest.approx(expected, rel=0.03, abs=1e-6)
    assert lost > 10


def test_margins_add_up_and_only_their_contacts_are_soft():
    for baumgarte in (0.02, 0.8):
        q = ours(our_ball(height=0.13, margin=0.01, ke=1.0, kd=0.0), baumgarte=baumgarte)[0]
        assert q[:, 2].min() == pytest.approx(0.12, abs=1e-6) == q[-1, 2]
    assert 0.119 < their_ball(shape='margin="0.01"', height=0.13)[0][-1, 2] < 0.1199
    assert 0.099 < their_ball(shape='gap="0.01"', height=0.13)[0][-1, 2] < 0.0999
    bounces = [their_ball(shape=f'solref="0.02 {ratio}"', height=0.3)[0][70:, 2].max() for ratio in (1, 0.3)]
    assert bounces[0] < 0.101 and bounces[1] > 0.11


def test_noslip_stops_their_creep():
    box, floor = '<freejoint/><geom type="box" size=".1 .1 .05"/>', '<geom type="plane" size="0 0 1" pos="0 0 -.05"/>'
    plain, cured = (theirs(box, world=floor, option=f'gravity="3 0 -9" noslip_iterations="{n}"')[1] for n in (0, 20))
    assert plain[-1, 0] > 1e-4 and abs(cured[-1, 0]) < plain[-1, 0] / 100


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
