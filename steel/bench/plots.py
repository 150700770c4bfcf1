"""The plots of the Performance page. Each is None when the results lack its data, and its table says so."""

from steel.experiment.chart import Chart, chart, colour

from .cases import ENGINES, ROBOTS, SIZES, Case
from .results import Record, Suites, find, trouble


def _sound(suites: Suites, suite: str, **wanted: object) -> list[Record]:
    records = suites.get(suite, {}).get("cases", ())
    return [r for r in records if not trouble(r) and all(r[name] == value for name, value in wanted.items())]


def _hardware(suites: Suites, suite: str) -> str:
    return str(suites[suite]["machine"]["gpu"] or "CPU")


def engines(suites: Suites) -> Chart | None:
    """Bars of the time a step, by scene and engine."""
    cases = {f"{scene}\n× 1,024": (scene, 1024) for scene in ("chain", *ROBOTS)} | {"stack\n× 256": ("stack", 256)}
    bars = {
        engine: {
            place: record["ms_per_step"]
            for place, case in enumerate(cases.values())
            if (record := find(suites, "gpu", Case(*case, engine))) and not trouble(record)
        }
        for engine in ENGINES
    }
    if not any(bars.values()):
        return None
    alt = "Bars of the time for one step on a GPU, for each scene and engine. The table under On a GPU has the numbers."
    with chart(f"Collide and step, {_hardware(suites, 'gpu')}", "ms a step (less is better)", alt) as (figure, axes):
        for i, (engine, times) in enumerate(bars.items()):
            if times:
                places = [place + 0.28 * (i - 1) for place in times]
                drawn = axes.bar(places, list(times.values()), 0.26, color=colour(i), label=ENGINES[engine])
                axes.bar_label(drawn, fmt="%.2g", fontsize=7.5, padding=2)
        axes.set_xticks(range(len(cases)), list(cases))
        axes.grid(axis="y")
    return figure


def time_by_worlds(suites: Suites) -> Chart | None:
    if not (ours := _sound(suites, "worlds")):
        return None
    curves = {"steel": ours}
    if "gpu" in suites and _hardware(suites, "gpu") == _hardware(suites, "worlds"):
        chain = {"scene": "chain", "variant": "plain"}
        curves |= {engine: _sound(suites, "gpu", engine=engine, **chain) for engine in ("newton", "mujoco-warp")}
    alt = "The time for one step against the number of chains, on logarithmic axes. The table below has the numbers."
    with chart(f"Chains, {_hardware(suites, 'worlds')}", "ms a step", alt) as (figure, axes):
        for i, (engine, records) in enumerate(curves.items()):
            if records:
                worlds, times = ([record[field] for record in records] for field in ("worlds", "ms_per_step"))
                axes.loglog(worlds, times, "o-", color=colour(i), label=ENGINES[engine], markersize=4)
        axes.grid()
    return figure


def time_by_links(suites: Suites) -> Chart | None:
    if not (records := _sound(suites, "links")):
        return None
    links, times = ([record[field] for record in records] for field in ("links", "ms_per_step"))
    alt = "The time for one step against a chain's links, on logarithmic axes. The table below has the numbers."
    with chart(f"Links, {records[0]['worlds']:,} chains, {_hardware(suites, 'links')}", "ms a step", alt) as (
        figure,
        axes,
    ):
        axes.loglog(links, times, "o-", color=colour(0), label="Steel", markersize=4)
        even = [times[0] * count / links[0] for count in links]
        axes.loglog(links, even, "--", color="#888888", label="In proportion to the links")
        axes.grid()
    return figure


def time_by_size(suites: Suites) -> Chart | None:
    if not _sound(suites, "cpu-size"):
        return None
    alt = "The time for one step against a world's bodies, on logarithmic axes. The table below has the numbers."
    with chart("Bodies in one world, one CPU core", "ms a step", alt) as (figure, axes):
        for i, scene in enumerate(SIZES):
            for engine, style in (("steel", "o-"), ("mujoco", "x--")):
                if records := _sound(suites, "cpu-size", scene=scene, engine=engine):
                    bodies, times = ([record[field] for record in records] for field in ("links", "ms_per_step"))
                    label = f"{scene.replace('-', ' ')}, {ENGINES[engine]}"
                    axes.loglog(bodies, times, style, color=colour(i), label=label, markersize=4)
        axes.grid()
    return figure
