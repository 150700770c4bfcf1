"""From the rough values to the final ones: the search, the inputs' timing, and a step that no longer matters."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from steel.fit.guess import SHORTEST_STEP, make_problem
from steel.fit.parameters import Key, owners
from steel.fit.search import Problem, Solution, descend, normal_equations, predict
from steel.fit.simulator import LEAD, Simulator
from steel.fit.uncertainty import Uncertainty, uncertainty

_HALVINGS = 3
_SIGNIFICANT = 25.0  # a fall in χ²: five standard errors


class Outcome(NamedTuple):
    """`lags` says that the log asks for a delay which is not being fitted. The intervals include the step's error."""

    problem: Problem
    solution: Solution
    uncertainty: Uncertainty
    lags: bool

    @property
    def values(self) -> dict[Key, float]:
        return {key: float(value) for key, value in self.problem.values(self.solution.point.x).items()}


def estimate(simulator: Simulator, values: dict[Key, float], keys: Sequence[Key], tick: Callable[[], None]) -> Outcome:
    problem = make_problem(simulator, values, keys, exact=True, tick=tick)
    solution = descend(problem, problem.point(np.array([values[key] for key in keys])))
    lead = _timing(problem, solution)
    if lead > 0:
        problem = replace(problem, fixed=problem.fixed | {LEAD: lead})
        solution = descend(problem, problem.point(*solution.point[:2]), solution.jacobian)
    for halving in range(_HALVINGS + 1):
        at = solution.point
        jacobian = problem.sharpened(at, problem.jacobian(at), problem.weights(at.residuals))
        solution = descend(problem, at, jacobian)._replace(jacobian=jacobian)
        at, weights = solution.point, problem.weights(solution.point.residuals)
        found = uncertainty(normal_equations(at, jacobian, weights), at.x, problem.ranges)
        finer = replace(problem, step=problem.step / 2)
        again = finer.point(at.x, at.shifts)
        here, there = (predict(problem, point, jacobian, weights)[0].x for point in (at, again))
        allowed = np.maximum(0.5 * found.half_width, 0.005 * np.maximum(np.abs(at.x), 0.1 * problem.ranges.scale))
        if (np.abs(there - here) <= allowed).all() or halving == _HALVINGS or problem.step <= SHORTEST_STEP:
            break
        problem, solution = finer, descend(finer, again, jacobian)
    # If what is left of the error is of first order, it is twice what a halving changes.
    found = found._replace(half_width=found.half_width + 2 * np.abs(there - here) + np.abs(here - at.x))
    return Outcome(problem, solution, found, lead < 0 and all(kind != "delay" for _, kind in keys))


def _timing(problem: Problem, solution: Solution) -> float:
    """By how many rows the inputs act early: a half if they are sampled and not held, one if a row has the input that
    led to it. Negative if they act late."""
    at, values = solution.point, problem.values(solution.point.x)
    driven = owners(problem.simulator.plant, "delay")
    if not driven or min(values[name, "delay"] for name in driven) > 0:
        return 0.0
    weights, costs = problem.weights(at.residuals), {}
    slope = problem.plain(at.x, problem.starts(at.shifts), lead=np.array([[1.0], [-1.0]])) @ [0.5, -0.5]
    for lead in (0.0, 0.5, 1.0, -1.0):
        point = at._replace(residuals=at.residuals + lead * slope)
        costs[lead] = predict(problem, point, solution.jacobian, weights)[0].cost(weights) + _SIGNIFICANT * bool(lead)
    return min(costs, key=costs.__getitem__)
