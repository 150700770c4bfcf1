"""Findings about drives: too weak for gravity or friction, or with gains that do not suit the joint."""

from collections.abc import Sequence

import numpy as np

from steel.check.analysis.explicit import lag_shares
from steel.check.analysis.setup import RESOLVED, Change, Setup, held_inertia, trial_rate
from steel.check.analysis.theory import implicit_stiffness
from steel.check.rules.findings import Case, Finding, Fix, also_affected, worst_first
from steel.check.wording import figure, percent, rounded_down, rounded_up, step_text
from steel.robot.robot import UNLIMITED

RARELY = 0.2  # of the poses: many real robots cannot hold the few in which every limb is stretched out
RESERVE = 1.25  # of effort, over the static load
SAG = 5.0  # these two in units of `_tolerance`
DEAD_BAND = 1.0
RINGING = 0.2  # a damping ratio that overshoots by more than half
TOO_FAST = 2.0  # ω·h


def _tolerance(case: Case) -> np.ndarray:
    """A small error for each DOF: 1°, or 2 mm on a slider."""
    return np.where(case.robot.mask("slides"), 0.002, np.radians(1))


def _distance(case: Case, dof: int, value: float) -> str:
    value = abs(value)
    return (
        f"{figure(round(1000 * value, 2))} mm"
        if case.robot.dofs[dof].slides
        else f"{figure(round(np.degrees(value), 2))}°"
    )


def _driven(case: Case) -> np.ndarray:
    """A joint in a closed loop is not judged: it shares its load, and cannot move alone."""
    return np.asarray((case.setup.joint_target_ke > 0) & (case.robot.coords >= 0) & ~case.robot.mask("in_loop"))


def _loaded(case: Case) -> np.ndarray:
    """The drives that bear the load of the sampled poses. A floating robot's legs bear that of its stance instead."""
    return np.asarray(_driven(case) & ~case.trials.support)


def _helped(case: Case) -> np.ndarray:
    """Where a spring, or an actuator that serves several joints, may carry what the drive cannot."""
    poses, shared = case.poses, case.robot.actuators.dof < 0
    rows = np.concatenate([poses.actuator_rows[:, shared], poses.tendon_rows[:, case.setup.tendon_stiffness > 0]], 1)
    return np.asarray((case.setup.joint_stiffness > 0) | rows.any(axis=(0, 1)))


def _helped_damping(case: Case) -> np.ndarray:
    dampers = (
        case.poses.tendon_rows[0, case.setup.tendon_damping > 0],
        case.poses.actuator_rows[0, case.setup.actuator_kv > 0],
    )
    return np.asarray(np.concatenate(dampers).any(axis=0))


def _trial_drive(case: Case, setup: Setup) -> Setup:
    """`setup` with a well-tuned drive on every DOF, so that only the effort limit can be at fault."""
    inertia, rate = held_inertia(case.poses, setup.joint_armature).max(axis=0), trial_rate(setup.dt)
    own = _driven(case) | case.robot.mask("actuated")
    gains = {"joint_target_ke": inertia * rate**2 * own, "joint_target_kd": 2 * inertia * rate * own}
    return setup.changed(gains | {"joint_damping": 0 * inertia, "own_gains": np.zeros_like(own)})


def _drift(case: Case, setup: Setup, dofs: list[int]) -> np.ndarray:
    """How far each DOF strays from its heaviest pose, when its drive asks for just the effort that holds it."""
    setup, poses = _trial_drive(case, setup), case.analysis.heaviest_pose[dofs]
    lead = case.poses.gravity[poses, dofs] / setup.joint_target_ke[dofs]
    moved = case.trials.follow(setup, dofs, poses.tolist(), lead, weight=True, seconds=1.5, limits=True)
    return np.asarray(np.abs(moved).max(axis=1))


def _enough_effort(case: Case, dofs: list[int]) -> dict[int, float]:
    return {dof: rounded_up(RESERVE * (case.analysis.load[dof] + case.setup.joint_friction[dof])) for dof in dofs}


def _holding_fix(case: Case, stable: Setup, dofs: list[int], advice: str) -> Fix:
    effort = _enough_effort(case, dofs)
    before, after = _drift(case, stable, dofs), _drift(case, stable.changed({"joint_effort_limit": effort}), dofs)
    evidence = (
        f"in its heaviest pose {case.names(dofs)[0]} gave way by {_distance(case, dofs[0], before[0])}, "
        f"and now by {_distance(case, dofs[0], after[0])}"
    )
    holds = bool((after < 0.5 * _tolerance(case)[dofs]).all())
    return Fix(advice.format(case.quantities(effort, "effort")), {"joint_effort_limit": effort}, holds, evidence)


def _gravity(case: Case, stable: Setup) -> Finding | None:
    load, effort = case.analysis.load, case.setup.joint_effort_limit
    holds = effort + case.setup.joint_friction
    overloaded = np.abs(case.poses.load) > holds
    grave = (overloaded[0] | (overloaded.mean(axis=0) >= RARELY)) & ~_helped(case)
    dofs = worst_first(_loaded(case) & overloaded.any(axis=0), load / np.maximum(holds, 1e-30))
    if not dofs:
        return None
    dofs.sort(key=lambda dof: not grave[dof])
    first, names = dofs[0], case.names(dofs)
    unit = case.robot.dofs[first].unit("effort")
    message = (
        f"{names[0]} {'is too weak to hold its load' if grave[first] else 'cannot hold every pose'}. Gravity asks for "
        f"up to {figure(load[first])} {unit} and its effort limit is {figure(effort[first])} {unit}, so it gives way "
        f"in {percent(overloaded[:, first].mean())} of the sampled poses"
        f"{', unless a spring or a tendon makes up the difference' * bool(_helped(case)[first])}."
        f"{also_affected(names)}"
    )
    fix = _holding_fix(case, stable, dofs, "Raise the effort limit to {}, or lighten the load.")
    return Finding("effort_limit", "error" if grave[first] else "warning", message, names, [fix])


def _no_effort(case: Case, stable: Setup) -> Finding | None:
    load = case.analysis.load
    dofs = worst_first(case.robot.mask("actuated") & (case.setup.joint_effort_limit == 0), load)
    if not dofs:
        return None
    names, loaded = case.names(dofs), [dof for dof in dofs if load[dof] > 1e-4 and not case.robot.dofs[dof].in_loop]
    message = (
        f"{names[0]} has an effort limit of 0, so no drive can move or hold it. That is right for a passive joint, "
        f"but CAD exporters also write 0 for a limit that nobody filled in.{also_affected(names)}"
    )
    advice = "If it has a motor, enter the motor's limit. Gravity alone calls for {}."
    fixes = [_holding_fix(case, stable, loaded, advice)] if loaded else []
    return Finding("no_effort", "warning", message, names, fixes)


def _stuck(case: Case, stable: Setup) -> Finding | None:
    friction, effort = case.setup.joint_friction, case.setup.joint_effort_limit
    dofs = worst_first(_driven(case) & (friction >= effort), friction / np.maximum(effort, 1e-30))
    if not dofs:
        return None
    first, names, raised = dofs[0], case.names(dofs), _enough_effort(case, dofs)
    unit = case.robot.dofs[first].unit("effort")
    message = (
        f"The drive of {names[0]} cannot move it: dry friction takes {figure(friction[first])} {unit}, and the effort "
        f"limit is {figure(effort[first])} {unit}.{also_affected(names)}"
    )
    moved = []
    for setup in (_trial_drive(case, s) for s in (stable, stable.changed({"joint_effort_limit": raised}))):
        far = 10 * _tolerance(case)[dofs] + 3 * friction[dofs] / setup.joint_target_ke[dofs]
        moved.append(case.trials.follow(setup, dofs, [0] * len(dofs), far, weight=False, seconds=1.5)[:, -1])
    evidence = f"{names[0]} moves {_distance(case, first, moved[1][0])}, against {_distance(case, first, moved[0][0])}"
    advice = f"Raise the effort limit to {case.quantities(raised, 'effort')}, if the friction is right."
    fix = Fix(
        advice, {"joint_effort_limit": raised}, bool((moved[1] > _tolerance(case)[dofs]).all()), f"{evidence} before"
    )
    return Finding("stuck", "error", message, names, [fix])


def _retuned(case: Case, dofs: Sequence[int], ke: Sequence[float]) -> tuple[str, Change]:
    """Advice to use these stiffnesses, critically damped in the heaviest pose."""
    stiffness = dict(zip(dofs, ke, strict=True))
    critical = {dof: 2 * np.sqrt(stiffness[dof] * case.analysis.most_held[dof]) for dof in dofs}
    damping = {dof: rounded_up(critical[dof] - case.setup.joint_damping[dof]) for dof in dofs}
    for dof in (dof for dof in dofs if stiffness[dof] > case.setup.joint_target_ke[dof]):  # never less damping then
        damping[dof] = max(damping[dof], float(case.setup.joint_target_kd[dof]))
    return case.gains(stiffness, damping), {"joint_target_ke": stiffness, "joint_target_kd": damping}


def _respond(case: Case, setup: Setup, dofs: list[int], steps: np.ndarray, *, weight: bool, dry: bool) -> np.ndarray:
    """Each DOF's error at every step, for long enough to settle, with no effort limit and with friction if `dry`."""
    change = {"joint_effort_limit": dict.fromkeys(dofs, UNLIMITED), "joint_friction": setup.joint_friction * dry}
    inertia = held_inertia(case.poses, setup.joint_armature)
    ke, damping = setup.joint_target_ke[dofs], (setup.joint_target_kd + setup.joint_damping)[dofs]
    seconds = min(float(np.max(12 * np.sqrt(inertia.max(axis=0)[dofs] / ke) + 5 * damping / ke)), 3000 * setup.dt)
    poses = (case.analysis.heaviest_pose if weight else inertia.argmax(axis=0))[dofs].tolist()
    moved = case.trials.follow(setup.changed(change), dofs, poses, steps, weight=weight, seconds=seconds)
    return np.asarray(moved - steps[:, None])


def _sag(case: Case, stable: Setup) -> Finding | None:
    sag, degree = case.analysis.sag, _tolerance(case)
    dofs = worst_first(_loaded(case) & ~_helped(case) & case.setup.own_gains & (sag > SAG * degree), sag / degree)
    if not dofs:
        return None
    first, names = dofs[0], case.names(dofs)
    gain = f"{case.word('joint_target_ke')} = {figure(case.setup.joint_target_ke[first])}"
    message = (
        f"The drive of {names[0]} is too soft for its load. At {gain} it "
        f"takes an error of {_distance(case, first, sag[first])} to balance gravity, unless a controller adds that "
        f"effort itself.{also_affected(names)}"
    )
    advice, change = _retuned(case, dofs, [rounded_up(case.analysis.load[dof] / degree[dof]) for dof in dofs])
    before, after = (
        np.abs(_respond(case, setup, dofs, np.zeros(len(dofs)), weight=True, dry=False)[:, -1])
        for setup in (stable, stable.changed(change))
    )
    if not np.isfinite(after).all():
        return Finding("sag", "warning", message, names, [Fix(advice, change, False, "it explodes")])
    evidence = f"{names[0]} sags {_distance(case, first, after[0])}, against {_distance(case, first, before[0])} before"
    return Finding("sag", "warning", message, names, [Fix(advice, change, all(after < 1.2 * degree[dofs]), evidence)])


def _step_fix(case: Case, stable: Setup, dofs: list[int], ke: Sequence[float]) -> Fix:
    advice, change = _retuned(case, dofs, ke)
    steps = 5 * _tolerance(case)[dofs]
    before, after = (
        _respond(case, setup, dofs, steps, weight=False, dry=False) / steps[:, None]
        for setup in (stable, stable.changed(change))
    )
    if not np.isfinite(after).all():
        return Fix(advice, change, False, "it explodes")
    settled = stable.dt * (1 + np.flatnonzero(~(np.abs(after[0]) < 0.02))[-1])
    evidence = (
        f"{case.names(dofs)[0]} settles in {figure(settled)} s and overshoots by {max(after[0].max(), 0):.0%}, "
        f"against {max(before[0].max(), 0):.0%} before"
    )
    return Fix(advice, change, bool(after.max() < 0.05 and np.abs(after[:, -1]).max() < 0.02), evidence)


def _ringing(case: Case, stable: Setup) -> Finding | None:
    ratio = case.analysis.damping_ratio + case.analysis.step_damping
    judged = case.setup.own_gains & ~_helped_damping(case) & (lag_shares(case.setup) <= 1)  # or it has its finding
    dofs = worst_first(_driven(case) & judged & (ratio < RINGING), -ratio)
    if not dofs:
        return None
    names = case.names(dofs)
    message = (
        f"The drive of {names[0]} rings. Its damping ratio is {figure(ratio[dofs[0]])}, counting the step's effect; "
        f"at 1 it would not overshoot.{also_affected(names)}"
    )
    return Finding(
        "ringing", "warning", message, names, [_step_fix(case, stable, dofs, list(stable.joint_target_ke[dofs]))]
    )


def _too_fast(case: Case, stable: Setup) -> Finding | None:
    rate, dt = case.analysis.drive_rate, case.setup.dt
    implicit = case.setup.own_gains & implicit_stiffness(case.setup)
    dofs = worst_first(_driven(case) & implicit & (rate * dt > TOO_FAST), rate)
    if not dofs:
        return None
    names = case.names(dofs)
    message = (
        f"The drive of {names[0]} has a natural frequency of {figure(rate[dofs[0]] / (2 * np.pi))} Hz, too fast for a "
        f"step of {step_text(dt)} to follow. An implicit drive stays stable, but the step shapes its response more "
        f"than its gains do, and the same gains applied as a torque would explode.{also_affected(names)}"
    )
    ke = [rounded_down(case.analysis.least_held[dof] * (RESOLVED / dt) ** 2) for dof in dofs]
    return Finding("fast_drive", "warning", message, names, [_step_fix(case, stable, dofs, ke)])


def _dead_band(case: Case, stable: Setup) -> Finding | None:
    band, degree = case.analysis.dead_band, _tolerance(case)
    dofs = worst_first(_driven(case) & case.setup.own_gains & (band > DEAD_BAND * degree), band / degree)
    if not dofs:
        return None
    first, names = dofs[0], case.names(dofs)
    message = (
        f"{names[0]} can stop up to {_distance(case, first, band[first])} from its target, because within that dead "
        f"band its drive pulls less than its dry friction.{also_affected(names)}"
    )
    advice, change = _retuned(
        case, dofs, [rounded_up(4 * case.setup.joint_friction[dof] / degree[dof]) for dof in dofs]
    )
    before, after = (
        np.abs(_respond(case, setup, dofs, 0.9 * band[dofs], weight=False, dry=True)[:, -1])
        for setup in (stable, stable.changed(change))
    )
    evidence = (
        f"{names[0]} stops {_distance(case, first, after[0])} short, against {_distance(case, first, before[0])} before"
    )
    return Finding(
        "dead_band", "warning", message, names, [Fix(advice, change, all(after < degree[dofs] / 2), evidence)]
    )


RULES = (_gravity, _stuck, _no_effort, _sag, _ringing, _too_fast, _dead_band)
