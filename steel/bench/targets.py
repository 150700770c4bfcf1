"""The speed targets, judged from a results file. A ratio only ever compares two cases of one run."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from .cases import ENGINES, MAP_SIDE, ROBOTS, Case
from .results import Record, Suites, case_of, find, trouble

WORK = {"plain": "", "rows": ", drive rows", "friction": ", joint friction"}
_TITLES = {
    "stack": "stack of 8 boxes",
    "boxes": "{:,} boxes apart",
    "columns": "{:,} boxes in columns",
    "rope": "rope of {} links",
    "pile": "pile of {} shapes",
    "hand": "hand and cube",
}
_NOISE = 1.1  # "no faster than the worlds" allows this for the scatter of two timings
_SAG_RESOLUTION = 1e-6  # m: about ten roundings of a float32 height


@dataclass(frozen=True)
class Target:
    work: str
    goal: str
    measured: str
    met: bool | None  # None when it could not be measured
    worlds: int = 0  # where the same goal stands for several counts


def ratio_target(
    suites: Suites, suite: str, work: str, ours: Case, theirs: Case, least: float, rival: str = ""
) -> Target:
    goal = f"{least:g}× {rival or ENGINES[theirs.engine]}"
    a, b = find(suites, suite, ours), find(suites, suite, theirs)
    if a is None or trouble(a):
        return Target(work, goal, trouble(a), None if a is None else False)
    if b is None or "error" in b:
        return Target(work, goal, f"{ENGINES[theirs.engine]}: {trouble(b)}", None)
    ratio = b["ms_per_step"] / a["ms_per_step"]
    met = None if trouble(b) and ratio < least else ratio >= least  # a run that did not do the work has not won
    return Target(work, goal, f"{ratio:.2f}×" + f" (its run: {trouble(b)})" * bool(trouble(b)), met)


def title(case: Case) -> str:
    """The work, whichever engine does it."""
    scene = _TITLES.get(case.scene, case.scene.replace("-", " ")).format(case.links)
    cores = f", {case.cores} core{'s' * (case.cores > 1)}" * (case.cores > 0)
    return scene + WORK.get(case.variant, f", {case.variant}") + ", rollout" * (case.mode == "rollout") + cores


def worlds_text(count: int) -> str:
    return f"{count:,} world{'s' * (count != 1)}"


def _gpu(suites: Suites) -> Iterator[Target]:
    def versus(ours: Case, engine: str, least: float) -> Target:
        theirs = replace(ours, engine=engine, mode="step")
        return replace(ratio_target(suites, "gpu", f"GPU, {title(ours)}", ours, theirs, least), worlds=ours.worlds)

    counts = (1, 1024, 8192)
    yield from (versus(Case("chain", n, variant=variant), "newton", 5) for variant in WORK for n in counts)
    yield from (versus(Case("chain", n), "mujoco-warp", 3) for n in counts)
    yield from (versus(Case("chain", n, mode="rollout"), "newton", 10) for n in counts)
    for engine, least in (("newton", 3), ("mujoco-warp", 1)):
        yield from (versus(Case(robot, n), engine, least) for robot in ROBOTS for n in counts[1:])
    for n in (1, 256):
        speed = versus(Case("stack", n), "newton", 2)
        yield speed
        a, b = (find(suites, "gpu", Case("stack", n, engine)) or {} for engine in ("steel", "newton"))
        goal = "no more sag than Newton's solver"
        if "sag" in a and "sag" in b:
            sags = f"{a['sag'] * 1e3:.3f} against {b['sag'] * 1e3:.3f} mm"
            yield Target(speed.work, goal, sags, a["sag"] <= max(b["sag"], 0.0) + _SAG_RESOLUTION, n)
        else:
            yield Target(speed.work, goal, "not measured", None, n)


def _cpu(suites: Suites) -> Iterator[Target]:
    loop, passive = Case("chain", 1), Case("passive-chain", 1, mode="rollout")
    both = Case("chain", 64, mode="rollout", cores=2)
    yield ratio_target(suites, "cpu", "CPU, chain, loop in Python", loop, replace(loop, engine="newton"), 4)
    yield ratio_target(suites, "cpu", "CPU, rollout of a passive chain", passive, replace(passive, engine="mujoco"), 1)
    yield ratio_target(
        suites, "cpu", "CPU, rollout of 64 chains, two cores", both, replace(both, cores=1), 1.7, "one core"
    )
    control = find(suites, "cpu", Case("cartpole", 1, mode="control"))
    yield bound_target("CPU, cartpole, read, set and step in Python", control, "ms_per_step", 1e3, 100, "µs")


def bound_target(work: str, record: Record | None, field: str, scale: float, most: float, unit: str) -> Target:
    goal = f"at most {most:g} {unit}"
    if record is None or trouble(record):
        return Target(work, goal, trouble(record), None if record is None else False)
    return Target(work, goal, f"{record[field] * scale:.3g} {unit}", record[field] * scale <= most)


def _growth(suites: Suites) -> Target:
    """The cost of a world never rises from one count to the next."""
    work, goal = "Time, up to 65,536 chains", "grows no faster than the worlds"
    records = suites.get("worlds", {}).get("cases", [])
    if failed := next(filter(trouble, records), None):
        return Target(work, goal, f"{worlds_text(failed['worlds'])}: {trouble(failed)}", False)
    if len(records) < 2 or records[-1]["worlds"] < 65536:
        return Target(work, goal, "not measured", None)
    rises = [
        (b["ms_per_step"] / a["ms_per_step"], b["worlds"] / a["worlds"])
        for a, b in zip(records, records[1:], strict=False)
    ]
    cost, worlds = max(rises, key=lambda rise: rise[0] / rise[1])
    return Target(work, goal, f"at worst {cost:.2f}× for {worlds:g}× the worlds", cost <= _NOISE * worlds)


def targets(suites: Suites) -> list[Target]:
    thousand, grid = Case("chain", 1024), Case("chain", MAP_SIDE**2, mode="map")
    sized = next(filter(None, (find(suites, suite, thousand) for suite in ("gpu", "worlds", "cost"))), None)
    found = [
        *_gpu(suites),
        *_cpu(suites),
        bound_target("Solver memory, 1,024 chains", sized, "memory_bytes", 1e-6, 5, "MB"),
        _growth(suites),
    ]
    for device, most in (("gpu", 1), ("cpu", 60)):
        record, work = find(suites, f"{device}-map", grid), f"{device.upper()}, {MAP_SIDE} × {MAP_SIDE} map of 8 s runs"
        found.append(bound_target(work, record, "ms_per_step", (record or {}).get("steps", 0) / 1e3, most, "s"))
    return found


def losses(suites: Suites) -> list[tuple[str, Record, Record]]:
    """Suite, our record and a peer's, wherever the peer's sound run was faster than ours, or ours was not sound."""
    found = []
    for suite, content in suites.items():
        for theirs in content["cases"]:
            ours = find(suites, suite, replace(case_of(theirs), engine="steel"))
            if ours is None or ours is theirs or trouble(theirs):
                continue
            if trouble(ours) or ours["ms_per_step"] > theirs["ms_per_step"]:
                found.append((suite, ours, theirs))
    return found
