"""The tables of the Performance page. Each says so when the results lack its suite."""

from dataclasses import replace

from .cases import ENGINES, Case, gpu_large_cases
from .large_targets import large_targets
from .results import Record, Suites, case_of, describe, find, trouble
from .table import Table
from .targets import Target, losses, targets, title


def missing(suite: str) -> Table:
    return Table([], [], f"The results file has no measurements for this. steel bench --suites {suite} takes them.")


def _records(suites: Suites, suite: str) -> list[Record]:
    return list(suites.get(suite, {}).get("cases", ()))


def _verdict(group: list[Target]) -> str:
    if all(target.met for target in group):
        return "met"
    missed = [f"{target.worlds:,}" for target in group if target.met is False]
    if missed:
        return "MISSED" if len(missed) == len(group) else f"MISSED at {' and '.join(missed)}"
    return "met where measured" if any(target.met for target in group) else "open"


def targets_table(suites: Suites) -> Table:
    return _judged(targets(suites))


def large_targets_table(suites: Suites) -> Table:
    return _judged(large_targets(suites))


def _judged(every: list[Target]) -> Table:
    groups: dict[tuple[str, str], list[Target]] = {}
    for target in every:
        groups.setdefault((target.work, target.goal), []).append(target)
    rows = []
    for (work, goal), group in groups.items():
        if group[0].worlds:
            work += f", {' / '.join(f'{target.worlds:,}' for target in group)} worlds"
        measured = [target.measured for target in group]
        rows.append([work, goal, measured[0] if len(set(measured)) == 1 else " / ".join(measured), _verdict(group)])
    met, missed, unknown = (sum(target.met is state for target in every) for state in (True, False, None))
    note = f"Of {len(every)} targets, {met} met and {missed} missed" + f"; {unknown} not measured" * (unknown > 0)
    return Table(["Work", "Target", "Measured", "Verdict"], rows, note + ".")


def _ms(record: Record | None) -> str:
    if record is None:
        return "–"
    if "error" in record:
        return f"failed: {record['error']}"
    return f"{record['ms_per_step']:#.3g}".rstrip(".") + f" ({trouble(record)})" * bool(trouble(record))


def _rivals(suites: Suites, suite: str) -> list[str]:
    return [name for name in ENGINES if name != "steel" and any(r["engine"] == name for r in _records(suites, suite))]


def losses_table(suites: Suites) -> Table:
    compared = [r for suite in suites for r in _records(suites, suite) if r["engine"] != "steel" and not trouble(r)]
    if not compared:
        return Table([], [], "The results file has no sound run of another engine to compare with.")
    rows = [
        [
            f"{suite.partition('-')[0].upper()}, {title(case_of(a))}",
            f"{a['worlds']:,}",
            _ms(a),
            ENGINES[b["engine"]],
            _ms(b),
        ]
        for suite, a, b in losses(suites)
    ]
    note = f"Another engine was faster in {len(rows) or 'none'} of {len(compared)} comparisons."
    return Table(["Work", "Worlds", "Steel, ms", "Faster engine", "Its ms"], rows, note)


def times_table(suites: Suites, suite: str) -> Table:
    """A row for each of Steel's cases, with the engines that did the same work."""
    if suite not in suites:
        return missing(suite)
    rivals, ours = _rivals(suites, suite), [r for r in _records(suites, suite) if r["engine"] == "steel"]
    works = list(dict.fromkeys(title(case_of(record)) for record in ours))
    rows = []
    for record in sorted(ours, key=lambda record: works.index(title(case_of(record)))):
        case = case_of(record)
        row = [title(case), f"{case.worlds:,}", _ms(record)]
        for theirs in (find(suites, suite, replace(case, engine=engine)) for engine in rivals):
            row.append(_ms(theirs))
            if theirs and not trouble(theirs) and not trouble(record):
                row[-1] += f" ({theirs['ms_per_step'] / record['ms_per_step']:.1f}×)"
        rows.append(row)
    note = "Milliseconds for one step of all the worlds, and in brackets that time over Steel's."
    return Table(["Work", "Worlds", "Steel", *(ENGINES[name] for name in rivals)], rows, note)


def large_times_table(suites: Suites) -> Table:
    if "gpu-large" not in suites:
        return missing("gpu-large")
    ways = [("steel", "step"), ("steel", "simulation"), ("newton", "step"), ("mujoco-warp", "step")]
    rows = [
        [title(case), f"{case.worlds:,}"]
        + [_ms(find(suites, "gpu-large", replace(case, engine=engine, mode=mode))) for engine, mode in ways]
        for case in gpu_large_cases()
    ]
    head = ["Work", "Worlds", "SolverSteel", "Simulation", ENGINES["newton"], ENGINES["mujoco-warp"]]
    return Table(head, rows, "Milliseconds to collide and step all the worlds.")


def size_table(suites: Suites) -> Table:
    if "cpu-size" not in suites:
        return missing("cpu-size")
    rows = []
    for record in (record for record in _records(suites, "cpu-size") if record["engine"] == "steel"):
        case = case_of(record)
        memory = "–" if trouble(record) else f"{(record.get('memory_bytes') or 0) / 1e6:.2f}"
        theirs = find(suites, "cpu-size", replace(case, engine="mujoco"))
        rows.append([case.scene.replace("-", " "), f"{case.links:,}", _ms(record), _ms(theirs), memory])
    return Table(["Scene", "Bodies", "Steel, ms", "MuJoCo (C), ms", "Steel's memory, MB"], rows)


# Each field of a record that tells how well the work was done: its label, and its scale and format.
_QUALITY = {
    "penetration": ("penetration depth, mm", 1e3, ".3f"),
    "height": ("height of the base, m", 1.0, ".3f"),
    "sag": ("sag of the top box, mm", 1e3, ".3f"),
    "memory_bytes": ("solver memory, MB", 1e-6, ".1f"),
}


def quality_table(suites: Suites) -> Table:
    if "gpu" not in suites:
        return missing("gpu")
    engines, records = ["steel", *_rivals(suites, "gpu")], _records(suites, "gpu")
    rows = []
    for scene in dict.fromkeys(record["scene"] for record in records):
        worlds = max(
            (record["worlds"] for record in records if record["scene"] == scene and record["worlds"] <= 1024), default=0
        )
        runs = [find(suites, "gpu", Case(scene, worlds, engine)) or {} for engine in engines]
        for field, (label, scale, form) in _QUALITY.items():
            if any(run.get(field) for run in runs):
                cells = ["–" if run.get(field) is None else format(run[field] * scale, form) for run in runs]
                rows.append([f"{scene} × {worlds:,}", label, *cells])
    note = "At the end of the timed run. The other engines' memory is the growth of Warp's pool as they start and step."
    return Table(["Scene", "Measure", *(ENGINES[name] for name in engines)], rows, note)


def scaling_table(suites: Suites, suite: str) -> Table:
    """`suite` is "worlds" or "links", and names the field that varies."""
    if suite not in suites:
        return missing(suite)
    rows = []
    for record in _records(suites, suite):
        row = [f"{record[suite]:,}", _ms(record), "–", "–"]
        if not trouble(record):
            each = record["worlds"] * (record["links"] if suite == "links" else 1)
            row[2:] = f"{record['ms_per_step'] * 1e6 / each:,.1f}", f"{record['memory_bytes'] / 1e6:,.3f}"
        rows.append(row)
    return Table([suite.capitalize(), "ms a step", f"ns a {suite[:-1]}", "Solver memory, MB"], rows)


def machines_table(suites: Suites) -> Table:
    machines: dict[str, list[str]] = {}
    for name, suite in suites.items():
        machines.setdefault(describe(suite["machine"]), []).append(name)
    rows = [[", ".join(names), machine] for machine, names in machines.items()]
    return Table(["Suites", "Ran on"], rows, "" if rows else "The results file is empty.")
