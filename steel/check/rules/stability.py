"""Findings about robots that explode: singular mass matrices, the explicit limit, and steps that are too long."""

import dataclasses
from collections.abc import Callable

import numpy as np

from steel.check.analysis.poses import Poses
from steel.check.analysis.settings import SMALLEST_STEP
from steel.check.analysis.setup import Change, Setup
from steel.check.analysis.sweeps import armature_floor, largest_stable_step, least_armature
from steel.check.analysis.theory import Analysis, analyse, explicit_terms, worst_mode
from steel.check.rules.findings import Case, Finding, Fix, also_affected, worst_first
from steel.check.wording import figure, percent, rounded_down, rounded_up, step_text

NEAR = 0.8  # of the explicit limit: a pose that was not sampled may be past it
_ADVISED = 0.5


def missing_inertia(poses: Poses, setup: Setup) -> dict[int, float]:
    """Armature for each DOF that moves nothing of its own: a hundredth of the inertia around it."""
    added: dict[int, float] = {}
    while (analysis := analyse(poses, setup.changed({"joint_armature": added}))).singular.any():
        for dof in np.flatnonzero(analysis.singular).tolist():
            added[dof] = rounded_up(max(analysis.most_held[dof] / 100, 1e-4, 10 * added.get(dof, 0)))
    return added


def no_inertia(case: Case, given: Analysis, added: dict[int, float], stable: Setup) -> list[Finding]:
    if not added:
        return []
    dofs = worst_first((given.singular > 0) & ~case.robot.mask("free"), given.singular) or list(added)
    names, share = case.names(dofs), given.singular[dofs[0]]
    always = "The mass matrix is singular, so the robot cannot be simulated as it is."
    if given.most_held[dofs[0]] < 1e-11:
        why = f"moves no mass: the links beyond it weigh nothing. {always}"
    elif share == 1:
        why = f"can move against another joint while no mass moves. {always}"
    else:
        why = (
            f"lines up with another joint in {percent(share)} of the sampled poses, and the links between them weigh "
            f"nothing. There the mass matrix is singular (gimbal lock), and a robot that comes near explodes."
        )
    message = f"{names[0]} {why}{also_affected(names)} The rest of this report assumes the armature below."
    values = case.quantities({dof: added[dof] for dof in dofs}, "inertia")
    fix = case.passes(f"Give those links their real mass, or set an armature of {values}.", {}, stable)
    return [
        Finding("no_inertia", "error", message, names, [dataclasses.replace(fix, change={"joint_armature": added})])
    ]


def explicit_limit(case: Case) -> list[Finding]:
    """Springs and dampers that the step cannot integrate explicitly."""
    setup = case.setup
    if worst_mode(case.poses, setup).share > NEAR:
        return [_past_limit(case, setup)]
    explicit = setup.changed({"damping_mode": "explicit", "spring_mode": "explicit"})
    mode = worst_mode(case.poses, explicit)
    if mode.share <= 1:
        return []
    spring, damper = explicit_terms(explicit)
    term = "damping" if damper[mode.dof] >= spring[mode.dof] else "spring"
    names = case.names(list(_least_armatures(case, explicit)))
    message = (
        f"The {term} of {names[0]} is stable only because it is integrated implicitly. It is at "
        f"{figure(mode.share)} times the explicit limit, and would explode in a simulator that applies it as a force."
    )
    fix = _cures(case, f'Keep {term}_mode="implicit".', {f"{term}_mode": "implicit"})
    return [Finding(f"explicit_{term}", "note", message + also_affected(names), names, [fix])]


def _past_limit(case: Case, setup: Setup) -> Finding:
    mode, armatures = worst_mode(case.poses, setup), _least_armatures(case, setup)
    spring, damper = explicit_terms(setup)
    term, field = ("damping", "damping") if damper[mode.dof] >= spring[mode.dof] else ("spring", "stiffness")
    dof, names = case.robot.dofs[mode.dof], case.names(list(armatures))
    failures = case.trials.failures(setup, case.trials.nudges)
    outcome = f"and it {failures[0]}" if failures else "though it survives a nudge"
    message = (
        f"{dof.name} has {'too much' if mode.share > 1 else 'nearly too much'} {field} for so little inertia: "
        f"{figure(getattr(setup, f'joint_{field}')[mode.dof])} {dof.unit(field)} on "
        f"{figure(case.analysis.least_inertia[mode.dof])} {dof.unit('inertia')}. With explicit "
        f"{'damping' if term == 'damping' else 'springs'} and a step of {step_text(setup.dt)}, the robot is at "
        f"{figure(mode.share)} times the stability limit, {outcome}.{also_affected(names)}"
    )
    if term == "damping" and case.robot.source.format == "URDF":
        message += " URDF does not say how damping is integrated: if your simulator is implicit, tell the check so."
    terms = {"spring_mode": spring, "damping_mode": damper}
    implicit = {name: "implicit" for name, need in terms.items() if (need[list(armatures)] > 0).any()}
    switch = " and ".join(f'{name}="implicit"' for name in implicit)
    flags = " ".join(f"--{name.replace('_', '-')} implicit" for name in implicit)
    default = ", as SolverSteel and MuJoCo do by default" if list(implicit) == ["damping_mode"] else ""
    softer = _softened(case, setup)
    lower = ", and ".join(
        f"the {name.removeprefix('joint_')} to {case.quantities(values, name.removeprefix('joint_'))}"
        for name, values in softer.items()
    )
    fixes = [
        _cures(case, f"Integrate it implicitly{default}: {switch} (here, {flags}).", implicit),
        _cures(case, f"Set an armature of {case.quantities(armatures, 'inertia')}.", {"joint_armature": armatures}),
        _cures(case, f"Lower {lower}.", softer),
    ]
    return Finding(f"explicit_{term}", "error" if failures else "warning", message, names, fixes)


def _cures(case: Case, advice: str, change: Change) -> Fix:
    """A fix for the explicit limit has to pass the nudges. Whether the step suits the robot is another finding."""
    changed = case.setup.changed(change)
    if failures := case.trials.failures(changed, case.trials.nudges):
        return Fix(advice, change, False, f"it still {failures[0]}")
    rest = case.trials.failures(changed)
    return Fix(advice, change, True, f"the nudge passes, but the robot {rest[0]}" if rest else "every trial passes")


def _adjust_until_stable(
    case: Case, setup: Setup, adjust: Callable[[Setup, int], Change]
) -> dict[str, dict[int, float]]:
    """Adjust the joint that is most to blame, again and again, until the robot is well inside the limit."""
    change: dict[str, dict[int, float]] = {}
    while (mode := worst_mode(case.poses, setup)).share > _ADVISED:
        while mode.share > _ADVISED:
            step = adjust(setup, mode.dof)
            for name, values in step.items():
                change.setdefault(name, {}).update(values)
            setup = setup.changed(step)
            mode = worst_mode(case.poses, setup, np.array([mode.pose]))
    return change


def _least_armatures(case: Case, setup: Setup) -> dict[int, float]:
    need = np.sum(explicit_terms(setup), axis=0)

    def heavier(now: Setup, dof: int) -> Change:
        return {"joint_armature": {dof: rounded_up(max(need[dof], 1.3 * now.joint_armature[dof]))}}

    return _adjust_until_stable(case, setup, heavier)["joint_armature"]


def _softened(case: Case, setup: Setup) -> dict[str, dict[int, float]]:
    def softer(now: Setup, dof: int) -> Change:
        spring, damper = (term[dof] for term in explicit_terms(now))
        name = "joint_damping" if damper >= spring else "joint_stiffness"
        alone = _ADVISED * case.analysis.least_inertia[dof] / max(spring, damper)
        return {name: {dof: rounded_down(getattr(now, name)[dof] * min(alone, 0.75))}}

    return _adjust_until_stable(case, setup, softer)


def long_step(case: Case, setup: Setup) -> list[Finding]:
    """What still fails once springs and dampers are within their limit: forces that depend on speed."""
    failures = case.trials.failures(setup)
    if not failures:
        return []
    first = failures[0]
    names = case.names(list(dict.fromkeys(failure.dof for failure in failures)))
    after = "Even within the explicit limit, the" if setup is not case.setup else "The"
    message = (
        f"{after} robot {first}, and {names[0]} is the fastest joint just before. A step of {step_text(setup.dt)} "
        f"is too long for light links that whip around: {len(failures)} of {len(case.trials.all)} trials fail."
    )
    fixes = []
    if least := least_armature(case.robot, case.trials, setup):
        for value in (rounded_up(least * margin) for margin in (1.5, 3, 1)):
            advice = f"Give every joint an armature of at least {value:g} (kg·m², or kg on a slider)."
            if (fix := case.passes(advice, armature_floor(case.robot, setup, value), setup)).verified:
                break
        fixes.append(fix)
    if longest := largest_stable_step(case.trials, setup):
        for dt in (max(rounded_down(longest * margin), SMALLEST_STEP) for margin in (0.7, 0.5, 1)):
            if (fix := case.passes(f"Shorten the step to {step_text(dt)}.", {"dt": dt}, setup)).verified:
                break
        fixes.append(fix)
    if setup.integrator == "euler":
        advice = 'Use integrator="stable" (here, --integrator stable), which takes at least six times the work.'
        if (fix := case.passes(advice, {"integrator": "stable"}, setup)).verified:
            fixes.append(fix)
    if not fixes:
        message += " No step or armature that was tried cures it."
    return [Finding("unstable", "error" if first.gain is None else "warning", message, names, fixes)]
