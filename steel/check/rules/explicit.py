"""Findings about springs, dampers and drives that the step cannot integrate explicitly."""

import dataclasses
from collections.abc import Callable, Iterator

import numpy as np

from steel.check.analysis.explicit import Margin, Term, lag_shares, terms, worst_margin
from steel.check.analysis.settings import MUJOCO_INTEGRATORS, SIMULATORS, SMALLEST_STEP
from steel.check.analysis.setup import Change, Setup
from steel.check.rules.findings import Case, Finding, Fix, also_affected, worst_first
from steel.check.rules.stability import integrator_advice, remedies
from steel.check.wording import figure, listed, of_limit, rounded_down, rounded_up, step_text

NEAR = 0.8  # of the explicit limit: a pose that was not sampled may be past it
_ADVISED = 0.5

Values = dict[str, dict[int, float]]


def explicit_limit(case: Case, setup: Setup) -> Finding | None:
    worst, lags = worst_margin(case.poses, setup), lag_shares(setup)
    if max(worst.share, lags.max()) <= NEAR:
        return _only_implicitly(case, setup)
    failures = case.trials.failures(setup, case.trials.nudges)
    explosions = failures or [failure for failure in case.trials.failures(setup) if failure.gain is None]
    if case.robot.has_loops and not explosions:  # the theory leaves out the inertia that closing a loop adds
        return None
    fixes = [case.passes(advice, change, setup) for advice, change in _cures(case, setup, worst)]
    if not any(fix.verified for fix in fixes):
        if not failures and case.trials.failures(setup):  # something else is at fault, and has a finding of its own
            return None
        fixes = _completed(case, setup, fixes) + fixes
    if lags.max() > worst.share:
        kind, dofs, message = "explicit_drive", worst_first(lags > NEAR, lags), _lag_message(case, setup)
    else:
        dofs = list(dict.fromkeys([worst.dof, *worst_first(worst.shares > NEAR, worst.shares)]))
        kind, message = _message(case, setup, worst)
    simulator, names = SIMULATORS[setup.simulator], case.names(dofs)
    message += f" In {simulator} it {explosions[0]}." if explosions else f" In {simulator} it survives every trial."
    if not explosions and (gains := case.trials.failures(setup)):
        message = message.replace("survives every trial", str(gains[0]))
    excuse = case.excuse(setup) if max(worst.share, lags.max()) < 1 else ""
    severity = "error" if explosions and not excuse else "warning"
    return Finding(kind, severity, message + also_affected(names) + excuse, names, fixes)


def _only_implicitly(case: Case, setup: Setup) -> Finding | None:
    """A note for whoever takes the robot to another simulator."""
    passive = setup.changed({"damping_mode": "explicit", "spring_mode": "explicit", "integrator": "euler"})
    passive = passive.driving(0 * setup.servoed).changed({"actuator_mode": "implicit"})
    worst = worst_margin(case.poses, passive)
    if worst.share <= 1 or worst.term is None or getattr(setup, worst.term.mode or "", None) != "implicit":
        return None
    term = "spring" if worst.term.spring else "damping"
    names = case.names(list(dict.fromkeys([worst.dof, *worst_first(worst.shares > 1, worst.shares)])))
    message = (
        f"The {term} of {names[0]} is stable here because it is integrated implicitly. Keep it so: a simulator that "
        f"applies it as a force would explode at this step."
    )
    return Finding(f"explicit_{term}", "note", message + also_affected(names), names)


def _message(case: Case, setup: Setup, worst: Margin) -> tuple[str, str]:
    assert worst.term is not None
    term, dof = worst.term, case.robot.dofs[worst.dof]
    word, drive = case.word(term.field), "target" in term.field or "actuator" in term.field
    value = figure(term.values[worst.index])
    value += f" {dof.unit('stiffness' if term.spring else 'damping')}" * (term.rows is None)
    at = f" at {case.robot.owner(term.field, worst.index)}" * (term.rows is not None or worst.index != worst.dof)
    if term.mode == "drives":
        how = f"With a PD loop at {figure(1 / setup.period)} Hz"
    elif setup.simulator == "mujoco":
        integrator = MUJOCO_INTEGRATORS[setup.integrator]
        how = f"MuJoCo's {integrator} integrator takes {word} explicitly. With a step of {step_text(setup.dt)}"
    else:
        what = word if drive else "springs" if term.spring else "damping"
        how = f"With explicit {what} and a step of {step_text(setup.dt)}"
    message = (
        f"{dof.name} has {'too much' if worst.share > 1 else 'nearly too much'} {word} for so little inertia: "
        f"{value}{at} on {figure(case.analysis.least_inertia[worst.dof])} {dof.unit('inertia')}. {how}, the robot is "
        f"at {of_limit(worst.share)} of the stability limit."
    )
    return "explicit_drive" if drive else "explicit_spring" if term.spring else "explicit_damping", message


def _lag_message(case: Case, setup: Setup) -> str:
    dof = int(lag_shares(setup).argmax())
    lag, unit = (setup.period - setup.dt) / 2, case.robot.dofs[dof].unit("damping")
    return (
        f"The PD loop of {case.robot.dofs[dof].name} is too slow for its gains. At {figure(1 / setup.period)} Hz its "
        f"effort lags by {step_text(lag)}, which at ke = {figure(setup.joint_target_ke[dof])} cancels a damping of "
        f"{figure(lag * setup.joint_target_ke[dof])} {unit}. The joint has "
        f"{figure(setup.joint_target_kd[dof] + setup.joint_damping[dof])} {unit}."
    )


def _share(case: Case, setup: Setup) -> float:
    return max(worst_margin(case.poses, setup).share, float(lag_shares(setup).max()))


def _cures(case: Case, setup: Setup, worst: Margin) -> Iterator[tuple[str, Change]]:
    """Those that change the robot least come first."""
    sampled = bool(setup.looped.any())
    switches = [(a, c) for a, c in _switches(case, setup, worst) if _share(case, setup.changed(c)) < 1]
    late = [switch for switch in switches if "drives" in switch[1] or switch[1].get("integrator") == "discrete"]
    yield from [switch for switch in switches if switch not in late][:1]
    lags = lag_shares(setup)
    kd = {
        dof: rounded_up(setup.joint_target_ke[dof] * (setup.period - setup.dt) / 2 / _ADVISED)
        for dof in worst_first(lags > _ADVISED, lags)
    }
    heavier: Values = {"joint_target_kd": kd} if kd else {}
    heavier |= _adjusted(case, setup.changed(heavier), _heavier)
    yield f"Set {_described(case, heavier)}.", heavier
    softer = _adjusted(case, setup, _softer)
    softened = setup.changed(softer)
    for dof in np.flatnonzero((lags := lag_shares(softened)) > _ADVISED).tolist():
        softer.setdefault("joint_target_ke", {})[dof] = rounded_down(
            softened.joint_target_ke[dof] * _ADVISED / lags[dof]
        )
    if all(softer.get("joint_target_ke", {}).values()):
        yield f"Lower {_described(case, softer)}.", softer
    if sampled or (worst.term and worst.term.field not in ("joint_damping", "joint_stiffness")):
        yield from _faster(case, setup)
    yield from late[:1]


def _switches(case: Case, setup: Setup, worst: Margin) -> Iterator[tuple[str, Change]]:
    """Ways to have the simulator integrate it implicitly."""
    explicit = [term for term in terms(case.poses, setup, driven=True) if term.explicit]
    modes = [mode for mode in ("spring_mode", "damping_mode") if any(term.mode == mode for term in explicit)]
    blamed = worst.term.mode if worst.term else None
    if setup.simulator == "steel":
        for some in [[blamed], modes] if blamed in modes else []:
            switch = " and ".join(f'{name}="implicit"' for name in some)
            flags = " ".join(f"--{str(name).replace('_', '-')} implicit" for name in some)
            default = ", as SolverSteel and MuJoCo do by default" * (some == ["damping_mode"])
            yield (
                f"Integrate it implicitly{default}: {switch} (here, {flags}).",
                dict.fromkeys(map(str, some), "implicit"),
            )
    elif setup.integrator == "euler" and blamed == "damping_mode":
        yield "Integrate it implicitly, as MuJoCo does unless the flag eulerdamp is off.", {"damping_mode": "implicit"}
    if setup.actuator_mode == "explicit" and (setup.simulator == "mujoco" or case.robot.format == "MJCF"):
        yield integrator_advice("implicitfast"), {"integrator": "implicitfast"}
    if setup.simulator == "mujoco" and setup.integrator != "discrete":
        yield integrator_advice("discrete"), {"integrator": "discrete"}
    if setup.looped.any():
        change = {"drives": "implicit", "control_rate": None}
        advice = "Leave the PD to the simulator's own drives, and send them targets (here, --drives implicit)."
        yield advice, change
        if setup.actuator_mode == "explicit":
            yield f"{advice} {integrator_advice('implicitfast')}", change | {"integrator": "implicitfast"}


def _faster(case: Case, setup: Setup) -> Iterator[tuple[str, Change]]:
    """A PD loop that runs more often, and a shorter step if that is not enough."""
    counts = sorted({int(count) for count in setup.decimation / 1.5 ** np.arange(1, 20) if count >= 1}, reverse=True)
    for count in counts * bool(setup.looped.any()):
        rate = float(f"{1 / (count * setup.dt):.4g}")
        if _share(case, setup.changed({"control_rate": rate})) <= (NEAR if count == 1 else _ADVISED):
            yield f"Run the PD loop at {rate:g} Hz.", {"control_rate": rate}
            return
    dt, every = setup.dt, {"control_rate": None} if setup.control_rate else {}
    while (dt := rounded_down(dt / 1.5)) >= SMALLEST_STEP:
        if _share(case, setup.changed(every | {"dt": dt})) <= _ADVISED:
            yield (
                f"Shorten the step to {step_text(dt)}{', and run the PD loop at every step' * bool(every)}.",
                every | {"dt": dt},
            )
            return


def _completed(case: Case, setup: Setup, fixes: list[Fix]) -> list[Fix]:
    """Where the step is too long even within the limit: the first cure that passes the nudges, and what it lacks."""
    for fix in fixes:
        if not case.trials.failures(cured := setup.changed(fix.change), case.trials.nudges):
            return [
                dataclasses.replace(more, advice=f"{fix.advice} That alone is not enough. {more.advice}", change=merged)
                for more in remedies(case, cured)
                if more.verified and (merged := _merged(fix.change, more.change))
            ]
    return []


def _merged(first: Change, second: Change) -> Change:
    both = {name: {**first[name], **value} for name, value in second.items() if isinstance(first.get(name), dict)}
    return {**first, **second, **both}


def _described(case: Case, change: Values) -> str:
    def amounts(field: str, values: dict[int, float]) -> str:
        if field.startswith("joint"):
            quantity = (
                "inertia" if "armature" in field else "stiffness" if field.endswith(("ke", "ness")) else "damping"
            )
            return case.quantities(values, quantity)
        return listed([f"{value:g} at {case.robot.owner(field, index)}" for index, value in values.items()])

    return ", and ".join(f"the {case.word(field)} to {amounts(field, values)}" for field, values in change.items())


def _adjusted(case: Case, setup: Setup, adjust: Callable[[Case, Setup, Margin], Values]) -> Values:
    """Adjust what is most to blame, again and again, until the robot is well inside the limit."""
    change: Values = {}
    while (worst := worst_margin(case.poses, setup)).share > _ADVISED:
        pose = np.array([worst.pose])
        while worst.share > _ADVISED:
            step = adjust(case, setup, worst)
            for name, values in step.items():
                change.setdefault(name, {}).update(values)
            setup = setup.changed(step)
            worst = worst_margin(case.poses, setup, pose)
    return change


def _heavier(case: Case, setup: Setup, worst: Margin) -> Values:
    def need(term: Term) -> float:
        return float(term.weight(setup.dt, setup.period) * term.matrix(np.array([worst.pose]))[0, worst.dof, worst.dof])

    needed = sum(need(term) * (1 if term.explicit else -1) for term in terms(case.poses, setup, driven=worst.driven))
    least = max(needed, 1.3 * setup.joint_armature[worst.dof], 0.1 * case.analysis.least_inertia[worst.dof])
    return {"joint_armature": {worst.dof: rounded_up(least)}}


def _softer(case: Case, setup: Setup, worst: Margin) -> Values:
    assert worst.term is not None and worst.motion is not None
    term = worst.term
    alone = term.weight(setup.dt, setup.period) * term.along(worst.pose, worst.motion)
    index = int(alone.argmax())
    return {term.field: {index: rounded_down(term.values[index] * min(_ADVISED / alone[index], 0.75))}}
