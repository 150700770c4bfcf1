"""The targets for large scenes, fallen robots and a cold start. Steel meets some of them, and the page shows which."""

from collections.abc import Iterator
from dataclasses import replace

from .cases import FALLEN, ROBOTS, SIZES, Case, gpu_large_cases, large_cases
from .results import Suites, find, trouble
from .targets import Target, bound_target, ratio_target, title

MOST_GROWTH = 15


def _gpu(suites: Suites) -> Iterator[Target]:
    """Like is set against like: Newton's solver shares the pipeline of `SolverSteel`, and MuJoCo Warp has its own."""
    for case in gpu_large_cases():
        robot = case.scene in ROBOTS + FALLEN
        for engine, mode, least in (
            ("newton", "step", 6 if robot else 3),
            ("mujoco-warp", "simulation", 3 if robot else 1),
        ):
            ours, theirs = replace(case, mode=mode), replace(case, engine=engine)
            target = ratio_target(suites, "gpu-large", f"GPU, {title(case)}", ours, theirs, least)
            yield replace(target, worlds=case.worlds)


def _cpu(suites: Suites) -> Iterator[Target]:
    for ours in (replace(case, mode="rollout", cores=1) for case in large_cases()):
        yield ratio_target(suites, "cpu-large", f"CPU, {title(ours)}", ours, replace(ours, engine="mujoco"), 1)


def _growth(suites: Suites) -> Iterator[Target]:
    for scene, few in SIZES.items():
        small, large = (Case(scene, 1, mode="simulation", links=few * factor, cores=1) for factor in (1, 10))
        a, b = (find(suites, "cpu-size", case) for case in (small, large))
        work = f"CPU, {title(large)}, against a tenth of its size"
        for what, field in (("time", "ms_per_step"), ("memory", "memory_bytes")):
            goal = f"at most {MOST_GROWTH}× the {what}"
            if a is None or b is None or trouble(a) or trouble(b):
                yield Target(work, goal, trouble(a) or trouble(b), None if a is None or b is None else False)
            else:
                yield Target(work, goal, f"{b[field] / a[field]:.1f}×", b[field] <= MOST_GROWTH * a[field])


def large_targets(suites: Suites) -> list[Target]:
    found = [*_gpu(suites), *_cpu(suites), *_growth(suites)]
    for device, most in (("gpu", 60), ("cpu", 30)):
        record = find(suites, f"{device}-cold", Case("stack", 1, mode="cold"))
        found.append(bound_target(f"{device.upper()}, first step from cold", record, "ms_per_step", 1e-3, most, "s"))
    return found
