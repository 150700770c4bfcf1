"""A chapter's Cost table."""

from . import results, runner
from .cases import COST_WORLDS, VARIANTS, Case, select
from .runner import default_processes, say
from .table import Table
from .targets import worlds_text

_LIMITED = "Rows that enforce limits give the chain's joints ±1.25 rad and 2 rad/s. "

# For each table: the label of each row's variant, the title of the last column, and a remark.
TABLES = {
    "drives": (
        {
            "plain": "augmented",
            "rows": "rows",
            "fused": "rows, fused velocity limits",
            "unfused": "rows, velocity limit rows",
        },
        "The arm of this chapter",
        "The velocity limit is 2 rad/s. ",
    ),
    "friction": ({"plain": "friction off", "friction": "friction on"}, "The pendulum of this chapter", ""),
    "integrator": ({"plain": "euler", "stable": "stable"}, "Six links without armature, 8 s", ""),
    "limits": (
        {"plain": "limits off", "limits": "position limits", "all-limits": "position and velocity limits"},
        "A pendulum from 60°, limited to −20° and 2 rad/s",
        _LIMITED,
    ),
}


def _measure(variants: list[str]) -> results.Suites:
    import warp as wp

    device = wp.get_device()
    jobs = [runner.Job("cost", device.alias, case) for case in select("cost", device.is_cuda, variants=variants)]
    records = []
    for job, record in runner.measure(jobs, processes=default_processes(), setup_limit=1800, say=say):
        records.append(record)
        say(f"{len(records)} of {len(jobs)}: {job.case}")
    return {"cost": {"machine": results.machine(device.alias), "cases": records}}


def _time(record: results.Record | None, first: results.Record | None) -> str:
    if record is None or results.trouble(record):
        return results.trouble(record)
    if first is None or first is record or results.trouble(first):
        return f"{record['ms_per_step']:#.3g}"
    return f"{record['ms_per_step']:#.3g} ({record['ms_per_step'] / first['ms_per_step']:.2f}×)"


def table(name: str, suites: results.Suites) -> Table:
    from . import outcomes

    labels, outcome, remark = TABLES[name]
    rows = []
    for variant, label in labels.items():
        ours, firsts = (
            [results.find(suites, "cost", Case("chain", n, variant=v)) for n in COST_WORLDS] for v in (variant, "plain")
        )
        memory = (ours[-1] or {}).get("memory_bytes")
        size = f"{memory / 1e6:.2f} MB" if memory else "not measured"
        rows.append([label, *map(_time, ours, firsts), size, getattr(outcomes, name)(**VARIANTS[variant])])
    if "cost" not in suites:
        note = f'The results file has no timings for this table. cost_table("{name}", measure=True) takes them.'
        return Table(["", outcome], [[row[0], row[-1]] for row in rows], note)
    machine, rounds = suites["cost"]["machine"], max(len(case.get("samples", ())) for case in suites["cost"]["cases"])
    note = (
        f"Milliseconds a step, collision included, with the ratio to the first row; solver memory at "
        f"{COST_WORLDS[-1]:,} worlds. {remark}Median of {rounds} interleaved rounds, "
        f"{'replayed from a CUDA graph' if machine['gpu'] else 'stepped from Python'}. {results.describe(machine)}."
    )
    return Table(["", *map(worlds_text, COST_WORLDS), "Memory", outcome], rows, note)


def cost_table(name: str, measure: bool = False) -> Table:
    """What an option costs on a driven chain of six links, and what it does in its chapter.

    Args:
        name: "drives", "friction", "integrator" or "limits".
        measure: Time it on this machine now, in place of showing the timings that come with Steel.
    """
    if name not in TABLES:
        raise ValueError(f"there is no Cost table {name!r}; there are {', '.join(TABLES)}")
    return table(name, _measure(list(TABLES[name][0])) if measure else results.load())
