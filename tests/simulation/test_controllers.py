"""Controllers against closed forms, and against the same loops written in NumPy."""

import pickle

import newton
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy import linalg, optimize, stats

import steel
from steel import control as c
from steel import signals as s
from steel.simulation.evaluate import evaluate
from steel.simulation.expression import FUNCTIONS, apply
from tests.publish.scenes import chain
from tests.robot.mjcf_scenes import robot
from tests.simulation.control_scenes import every_block, wheel
from tests.solver.support import device, worlds  # noqa: F401

H = 1e-3


def run(law, seconds=0.2, scene=None, dt=H, target="joint_f", **options):
    model = (scene or wheel()).finalize()
    return steel.rollout(model, seconds=seconds, dt=dt, fps=1 / dt, inputs={target: law}, **options)


def signal(x, seconds=0.2, **options):
    """The value in each step, on a wheel that turns at 1 rad/s whatever it is told."""
    return run(x, seconds, wheel(qd=1.0), target="joint_target_qd", **options).commands[1:, 0]


@pytest.mark.parametrize("name", sorted(FUNCTIONS))
def test_every_function_is_numpys(name):
    x = np.floor(1000 * s.q(0) + 0.5) / 8 - 0.75
    expr = apply(name, *(x, 0.25 - 2 * x)[: getattr(np, name).nin])
    expected = evaluate(expr, {}, {"joint_q": H * np.arange(14)[:, None]})
    assert_allclose(signal(expr, 14 * H), expected, rtol=1e-6, atol=1e-12)


def test_a_pd_law_is_the_explicit_spring_and_damper():
    found = run(-20 * s.q(0) - 0.3 * s.qd(0), 1.0, wheel(q=0.5))
    sprung = wheel(q=0.5)
    sprung.joint_stiffness[0], sprung.joint_damping[0] = 20.0, 0.3
    assert_allclose(found.joint_q, run(0.0, 1.0, sprung, damping_mode="explicit").joint_q, atol=2e-6)
    assert not found.energy_gain.any()


def test_an_integral_term_removes_a_steady_error_and_stops_at_its_limit():
    for ki, windup, error in ((0, np.inf, 0.1), (100, np.inf, 0.0), (100, 0.5, 0.075)):
        assert run(c.pid(0, 20, 3, ki, windup=windup) + 2.0, 4.0).joint_q[-1, 0] == pytest.approx(error, abs=1e-4)


def test_state_feedback_applies_its_gain_matrix():
    scene = worlds(chain(2))
    gains = np.array([[3.0, 0.5, 0.2, 0.0], [-0.4, 2.0, 0.0, 0.05]])
    law = c.state_feedback(gains, [s.q(0), s.q(1), s.qd(0), s.qd(1)], goal=[0.1, 0.2, 0, 0])
    found = steel.rollout(scene, seconds=0.1, dt=H, fps=1 / H, inputs={"joint_f": law})
    expected = -(np.hstack([found.joint_q, found.joint_qd]) - [0.1, 0.2, 0, 0]) @ gains.T
    assert_allclose(found.commands[1:], expected[:-1], atol=1e-5)


def test_gravity_compensation_holds_any_pose():
    arm = chain(4)
    arm.joint_q[:] = [0.8, -1.1, 0.4, 2.0]
    assert_allclose(run(c.gravity(), 1.0, arm, collide=False).joint_q[-1], arm.joint_q, atol=1e-3)
    assert np.ptp(run(0.0, 1.0, arm, collide=False).joint_q[:, 0]) > 0.5


@pytest.mark.parametrize("rate", [50.0, 73.0, 1000.0])
def test_a_sample_is_taken_in_the_step_nearest_to_its_tick(rate):
    ticks = np.floor((np.arange(200) + 0.5) * H * rate)
    assert_allclose(signal(c.sample(s.q(0), rate)), H * np.searchsorted(ticks, ticks), atol=1e-6)


@pytest.mark.parametrize("delay", [0.0, 0.0003, 0.012, 0.01275, 0.15])
def test_a_delay_of_any_length_shifts_the_impulse_by_just_that(delay):
    """The wheel gains 10 rad/s each second from the moment at which the command arrives."""
    found = run(c.delay(1.0 + 0 * s.q(0), delay))
    assert_allclose(found.joint_qd[:, 0], 10 * np.maximum(found.t - delay, 0), atol=2e-5)


def spectral_radius(kp, kd, inertia, period, delay):
    """Of a double integrator under a sampled PD law: Åström and Wittenmark's model of a fractional delay."""
    whole, part = int(delay // period), delay % period

    def hold(time):
        return linalg.expm(np.array([[0, 1, 0], [0, 0, 1 / inertia], [0, 0, 0]]) * time)[:2]

    late, early = hold(period - part), hold(part)
    loop = np.zeros((whole + 4, whole + 4))  # q, qd, and the commands from the newest to the oldest
    loop[:2, :2], loop[:2, -2], loop[:2, -1] = hold(period)[:, :2], late[:, 2], late[:, :2] @ early[:, 2]
    loop[2] = -np.array([kp, kd]) @ loop[:2]
    loop[3:, 2:-1] = np.eye(whole + 1)
    return np.abs(np.linalg.eigvals(loop)).max()


@pytest.mark.parametrize(("rate", "kp", "kd"), [(50, 40, 2), (200, 100, 6), (73, 10, 0.6), (30, 30, 2.5)])
def test_the_delay_margin_is_that_of_the_discrete_time_theory(rate, kp, kd):
    margin = optimize.brentq(lambda delay: spectral_radius(kp, kd, 0.1, 1 / rate, delay) - 1, 0, 0.2)
    delay = steel.Slider("delay", 0, 0, 1)
    law = c.delay(c.sample(c.pid(0, kp, kd), rate), delay)
    loop = steel.Experiment("loop", wheel(q=1e-3), seconds=12, dt=H, fps=100, sets={"joint_f": law})
    growth = s.max(abs(s.q(0)), 9) / s.max(abs(s.q(0)), 3, 6)
    below, above = steel.sweep(loop, {"delay": [0.98 * margin, 1.02 * margin]}, value=growth, progress=False).data[
        "value"
    ]
    assert below < 1 < above


def test_noise_is_white_gaussian_seeded_and_each_sensors_own():
    first, again, reseeded = (signal(c.noisy(s.qd(0), 0.1, seed), 20.0) - 1 for seed in (0, 0, 1))
    other = signal(c.noisy(s.q(0), 0.1) - s.q(0), 20.0)
    assert_array_equal(first, again)
    assert stats.kstest(first / 0.1, "norm").pvalue > 0.01
    assert np.abs(np.corrcoef([first, reseeded, other, np.roll(first, 1)]) - np.eye(4)).max() < 0.03


def test_noise_is_drawn_at_the_rate_and_differs_between_worlds():
    found = run(c.sample(c.noisy(0.0, 1.0), 100), scene=wheel(worlds=2)).commands
    assert [len(set(found[1:, i])) for i in range(2)] == [20, 20]
    assert not set(found[1:, 0]) & set(found[1:, 1])


def test_quantisation_filter_difference_and_play():
    t = H * np.arange(200)
    assert_allclose(signal(c.quantize(s.q(0), 0.0173)), np.round(t / 0.0173) * 0.0173, atol=1e-6)
    assert_allclose(signal(c.low_pass(s.q(0) > H / 2, 5.0)), 1 - np.exp(-2 * np.pi * 5 * t), atol=1e-6)
    assert_allclose(signal(c.sample(c.derivative(s.q(0)), 73))[20:], 1.0, atol=1e-4)
    assert_allclose(signal(s.integral(s.q(0))), t**2 / 2, atol=1e-6)
    assert_allclose(signal(c.sensor(s.q(0) + 1, delay=0.0205)), 1 + np.maximum(t - 0.0205, 0), atol=1e-6)
    there_and_back = np.where(t < 0.1, np.maximum(t - 0.01, 0), np.minimum(0.09, 0.21 - t))
    assert_allclose(signal(c.backlash(0.1 - abs(s.q(0) - 0.1), 0.02)), there_and_back, atol=1e-6)


def test_a_dc_motor_rises_to_its_no_load_speed_with_the_mechanical_time_constant():
    found = run(c.dc_motor(1e3, stall_torque=4.0, no_load_speed=8.0), 1.0)
    assert_allclose(found.joint_qd[:, 0], 8 * (1 - np.exp(-found.t / 0.2)), atol=0.01)
    assert run(c.dc_motor(-1e3, 4.0, 8.0, limit=1.0)).joint_qd[-1, 0] == pytest.approx(-2.0, rel=1e-4)


def test_a_gearbox_crosses_its_gap_and_then_conserves_momentum():
    found = run(c.gearbox(1.0, backlash=0.02, inertia=0.05, stiffness=5e3, damping=8), 1.0)
    assert found.t[np.argmax(found.joint_qd[:, 0] > 0)] == pytest.approx(np.sqrt(2 * 0.01 * 0.05), abs=2 * H)
    assert found.joint_qd[-1, 0] == pytest.approx(1 / 0.15, rel=1e-3)


def test_a_motor_side_encoder_does_not_see_the_backlash():
    law = c.gearbox(
        lambda q, qd: c.pid(0, 500, 10, position=q, velocity=qd), backlash=0.02, inertia=0.05, stiffness=5e3, damping=8
    )
    assert run(law + 0.5, 3.0).joint_q[-1, 0] == pytest.approx(0.01 + 0.5 / 500 + 0.5 / 5e3, rel=1e-3)


def test_stiction_holds_until_the_breakaway_torque_and_then_slides_at_less():
    inputs = {"joint_f": 2.0 * s.t, "joint_friction": c.stribeck(1.0, 0.4, 1e-3)}
    found = steel.rollout(wheel().finalize(), seconds=1, dt=H, fps=1 / H, inputs=inputs, enable_joint_friction=True)
    assert np.abs(found.joint_q[:500]).max() < 1e-6
    assert np.diff(found.joint_qd[-2:, 0])[0] / H == pytest.approx((2.0 - 0.4) / 0.1, rel=0.01)


def test_a_controller_reads_contact_forces_and_poses():
    builder = newton.ModelBuilder()
    builder.add_ground_plane()
    builder.add_shape_box(builder.add_body(), hx=0.1, hy=0.1, hz=0.1)
    builder.joint_q[2] = 0.1
    law = s.contact_force(0, "z") * s.position(0, "z") + s.velocity(0, "z") + s.energy + s.torque(0)
    found = run(law, scene=builder, target=("joint_target_qd", 0))
    expected = evaluate(law, {}, vars(found))
    assert_allclose(found.commands[1:, 0], expected[:-1], rtol=1e-5)


def test_a_controller_reads_the_energy_of_all_links():
    found = run(s.energy, scene=chain(3), target=("joint_target_qd", 0))
    assert_allclose(found.commands[1:, 0], found.energy[:-1, 0], rtol=1e-5)


def busy(count=2):
    sim = steel.Simulation(worlds(*[chain(3)] * count, ground=True), H, enable_joint_friction=True)
    sim.set(every_block())
    return sim


def test_a_run_in_parts_and_a_restored_one_give_the_same_bits():
    whole, parts = busy(), busy()
    whole.step(300)
    parts.step(7)
    saved = parts.snapshot()
    parts.set({"joint_f": 0.0})
    parts.step(50)
    parts.restore(saved)
    for count in (1, 92, 200):
        parts.step(count)
    assert_array_equal(parts.joint_q, whole.joint_q)
    fresh = steel.Simulation(worlds(chain(3), chain(3), ground=True), H, enable_joint_friction=True)
    fresh.restore(saved)
    fresh.step(293)
    assert_array_equal(fresh.joint_q, whole.joint_q)


def test_a_controller_of_the_same_form_keeps_its_memory_and_others_are_left_alone():
    whole, parts = busy(), busy()
    whole.step(100)
    for _ in range(10):
        parts.set({("joint_f", range(2, 5)): every_block()["joint_f"]})
        parts.step(10)
    assert_array_equal(parts.joint_q, whole.joint_q)


def test_each_world_has_its_own_delay_and_follows_its_own_target():
    sim = steel.Simulation(wheel(worlds=3).finalize(), H)
    sim.set({"joint_f": c.delay(c.target, [0.0, 0.02, 0.0505]), "joint_target_q": [1.0, 2.0, 3.0]})
    sim.step(100)
    assert_allclose(sim.joint_qd, [1.0, 1.6, 1.485], rtol=1e-5)


def test_a_reset_clears_a_controllers_memory():
    inputs = {"joint_f": c.delay(1 + c.integral(c.velocity), 0.02), "reset": abs(s.t - 0.1) < H / 2}
    speeds = steel.rollout(wheel().finalize(), seconds=0.2, dt=H, fps=1 / H, inputs=inputs).joint_qd[:, 0]
    assert_array_equal(speeds[101:], speeds[1:101])


def test_a_python_function_is_called_at_its_rate_and_equals_the_formula():
    times = []

    def policy(state, kp):
        times.append(state.time)
        return -kp * state.joint_q - 2 * state.joint_qd

    laws = c.python(policy, kp=40), c.pid(0, 40, 2)
    found, expected = (run(c.delay(c.sample(law, 73), 0.005), 0.5, wheel(q=0.3, worlds=2)) for law in laws)
    assert_allclose(found.joint_q, expected.joint_q, atol=1e-6)
    assert_allclose(times, np.arange(37) / 73, atol=H / 2 + 1e-6)


def test_a_python_function_has_a_memory_for_each_run_and_keeps_a_page_from_simulating():
    def count(state, by):
        state.memory["n"] = state.memory.get("n", 0) + by
        return state.memory["n"]

    law = c.python(count, by=steel.Slider("by", 1, 0, 2))
    counting = steel.Experiment("counting", wheel(), seconds=0.1, dt=H, fps=10, sets={"joint_f": law})
    found = steel.sweep(counting, {"by": [1, 2]}, value=s.last(s.qd(0)), progress=False).data["value"]
    assert_allclose(found, [50.5, 101.0], rtol=1e-5)
    assert "count" in counting.obstacle


def test_a_simulation_stands_where_its_python_controller_raised():
    sim = steel.Simulation(wheel().finalize(), H)
    sim.set({"joint_f": lambda state: 1.0 if state.time < 0.0495 else [1.0, 2.0]})
    with pytest.raises(ValueError, match="each of the 1 entries"):
        sim.step(100)
    assert (sim.time, sim.joint_qd[0]) == pytest.approx((0.05, 0.5))


def test_a_plot_shows_the_inside_of_a_controller_and_a_sweep_equals_single_runs():
    kp, delay = steel.Slider("kp", 3, 0, 10), steel.Slider("delay", 0.01, 0, 1)
    angle = c.sensor(c.position, resolution=0.05)
    law = c.delay(c.sample(-kp * angle, 50), delay)
    plots = [steel.Plot("Measured", angle), steel.Plot("Effort", law)]
    readouts = [steel.Readout("Peak", s.max(law))]
    loop = steel.Experiment(
        "loop", wheel(q=0.5), seconds=1, dt=H, fps=1 / H, sets={"joint_f": law}, plots=plots, readouts=readouts
    )
    result = loop.run()
    assert_allclose(result.curve("Effort")[1:], np.diff(result.evaluate(s.qd(0))) * 0.1 / H, atol=1e-3)
    assert_allclose(result.curve("Measured")[1::20], result.evaluate(s.q(0))[:-1:20], atol=0.0251)
    swept = steel.sweep(loop, {"kp": [2, 5], "delay": [0, 0.1]}, value="Peak", progress=False).data["Peak"]
    assert_array_equal(swept, [[loop.run(kp=k, delay=d).readout("Peak")[0] for d in (0, 0.1)] for k in (2, 5)])
    assert_equal(
        pickle.loads(pickle.dumps(loop.plan(0, {}))).run(loop.values())["joint_q"][0], result.runs[0]["joint_q"]
    )


def test_a_loaded_robots_actuators_take_a_controller():
    arm = robot(
        '<mujoco><worldbody><body><joint name="a" axis="0 1 0"/><geom size="0.05" pos="0.2 0 0"/></body></worldbody>'
        '<actuator><motor joint="a" ctrlrange="-3 3"/></actuator></mujoco>'
    )
    found = arm.rollout(2.0, ctrl=c.delay(c.sample(c.pid(0.4, 5, 0.5) + c.gravity(), 100), 0.004))
    assert found.qpos[-1, 0] == pytest.approx(0.4, abs=1e-3)


@pytest.mark.parametrize(
    ("sets", "cause"),
    [
        (lambda: {"joint_f": s.max(s.q(0))}, "whole run"),
        (lambda: {"joint_armature": s.q(0)}, "joint_armature"),
        (lambda: {("joint_f", 0): s.q(1)}, "another world"),
        (lambda: {("joint_f", 0): s.q(7)}, "entry 7"),
        (lambda: {("body_f", 0): c.position}, "no single joint"),
        (lambda: {"joint_f": c.delay(c.position, -1)}, "delay"),
        (lambda: {"joint_f": c.delay(c.position, s.t)}, "delay"),
        (lambda: {"joint_f": c.sample(c.position, 0)}, "rate"),
        (lambda: {"joint_f": c.low_pass(c.position, np.nan)}, "cutoff"),
        (lambda: {"joint_friction": c.stribeck(1, 0.5)}, "enable_joint_friction"),
        (lambda: {"joint_target_q": c.delay(c.target, 0.1)}, "sets itself"),
    ],
)
def test_a_bad_controller_is_refused_by_its_cause_and_changes_nothing(sets, cause):
    sim = steel.Simulation(wheel(worlds=2).finalize(), H)
    with pytest.raises(ValueError, match=cause):
        sim.set({"joint_qd": 1.0, **sets()})
    sim.step(3)
    assert not sim.joint_qd.any()


def test_limits_of_delay_and_rate_are_named():
    with pytest.raises(ValueError, match="too long"):
        run(c.delay(c.position, 1e9))
    with pytest.warns(steel.SteelWarning, match="once a step"):
        run(c.sample(c.position, 5000))


@pytest.mark.parametrize("constant", [1.0, s.where(True, 1.0)], ids=["number", "formula"])
def test_a_constant_replaces_a_controller(constant):
    sim = steel.Simulation(wheel().finalize(), H)
    sim.set({"joint_f": -c.velocity})
    sim.set({"joint_f": constant})
    sim.step(100)
    assert sim.joint_qd[0] == pytest.approx(1.0, rel=1e-5)
