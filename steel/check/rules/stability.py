"""Findings about robots that explode with no spring or damper to blame: singular mass matrices, and long steps."""

import dataclasses

import numpy as np

from steel.check.analysis.poses import Poses
from steel.check.analysis.settings import SIMULATORS, SMALLEST_STEP
from steel.check.analysis.setup import Setup
from steel.check.analysis.sweeps import armature_floor, largest_stable_step, least_armature
from steel.check.analysis.theory import Analysis, analyse
from steel.check.rules.findings import Case, Finding, Fix, also_affected, worst_first
from steel.check.wording import percent, rounded_down, rounded_up, step_text


def missing_inertia(poses: Poses, setup: Setup) -> dict[int, float]:
    """Armature for each DOF that moves nothing of its own: a hundredth of the inertia around it."""
    added: dict[int, float] = {}
    while (analysis := analyse(poses, setup.changed({"joint_armature": added}))).singular.any():
        for dof in np.flatnonzero(analysis.singular).tolist():
            added[dof] = rounded_up(max(analysis.most_held[dof] / 100, 1e-4, 10 * added.get(dof, 0)))
    return added


def no_inertia(case: Case, stable: Setup, given: Analysis, added: dict[int, float]) -> Finding | None:
    if not added:
        return None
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
    return Finding("no_inertia", "error", message, names, [dataclasses.replace(fix, change={"joint_armature": added})])


def long_step(case: Case, setup: Setup) -> Finding | None:
    """What fails although springs and dampers are within their limit: forces that depend on speed."""
    if not (failures := case.trials.failures(setup)):
        return None
    first = failures[0]
    names = case.names(list(dict.fromkeys(failure.dof for failure in failures)))
    why = "its contacts" if all(failure.trial.contacts for failure in failures) else "links that are so light and fast"
    message = (
        f"In {SIMULATORS[setup.simulator]} the robot {first}, and {names[0]} is the fastest joint just before: "
        f"{len(failures)} of {len(case.trials.of(setup))} trials fail. "
    )
    if fixes := remedies(case, setup):
        message += f"A step of {step_text(setup.dt)} is too long for {why}."
    else:
        message += "No step or armature that was tried cures it."
    excuse = case.excuse(setup)
    severity = "error" if first.gain is None and not excuse else "warning"
    return Finding("unstable", severity, message + excuse, names, fixes)


def remedies(case: Case, setup: Setup) -> list[Fix]:
    """What makes every trial pass, found by trying."""
    fixes = []
    if least := least_armature(case.robot, case.trials, setup):
        for value in (rounded_up(least * margin) for margin in (2, 4, 1)):
            advice = f"Give every joint an armature of at least {value:g} (kg·m², or kg on a slider)."
            if (fix := case.passes(advice, armature_floor(case.robot, setup, value), setup)).verified:
                break
        fixes.append(fix)
    if longest := largest_stable_step(case.trials, setup):
        for dt in (max(rounded_down(longest * margin), SMALLEST_STEP) for margin in (0.7, 0.5, 1)):
            if (fix := case.passes(f"Shorten the step to {step_text(dt)}.", {"dt": dt}, setup)).verified:
                break
        fixes.append(fix)
    others = ["stable"] if setup.simulator == "steel" else ["implicitfast", "implicit", "rk4"]
    for name in (name for name in others if name != setup.integrator):
        if (fix := case.passes(integrator_advice(name), {"integrator": name}, setup)).verified:
            return [*fixes, fix]
    return fixes


def integrator_advice(name: str) -> str:
    if name == "stable":
        return 'Use integrator="stable" (here, --integrator stable), which takes at least six times the work.'
    what = {
        "implicitfast": "takes the damping of actuators and tendons implicitly",
        "implicit": "takes Coriolis forces implicitly too",
        "discrete": "takes springs and kp implicitly too",
        "rk4": "takes four times the work",
    }
    return f'Use <option integrator="{name.replace("rk", "RK")}"/> (here, --integrator {name}), which {what[name]}.'
