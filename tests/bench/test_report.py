"""Targets, tables and plots, from the measured results that come with Steel."""

import pytest

from steel.bench import cost, cost_table, plots, report, results
from steel.bench.cases import SUITES, Case
from steel.bench.large_targets import large_targets
from steel.bench.targets import losses, targets
from tests.damage import damaged

PEERS = ("newton", "mujoco-warp")


def not_met(suites):
    return [(t.work, t.worlds, t.met) for t in targets(suites) if not t.met]


def small(suites):
    """Without the suites of large scenes, in some of which Steel loses."""
    return {name: suite for name, suite in suites.items() if not name.endswith(("-large", "-size"))}


def page(suites):
    tables = [show(suites) for show in (report.targets_table, report.losses_table, report.quality_table)]
    tables += [show(suites) for show in (report.large_targets_table, report.large_times_table, report.size_table)]
    tables += [report.times_table(suites, suite) for suite in ("gpu", "cpu", "cpu-large")]
    tables += [report.scaling_table(suites, suite) for suite in ("worlds", "links")] + [report.machines_table(suites)]
    return "".join(table._repr_html_() for table in tables)


def test_the_suites_measure_every_target(suites):
    assert not_met(suites) == [] and losses(small(suites)) == []
    assert [t.work for t in large_targets(suites) if "not measured" in t.measured] == []


def test_no_target_is_met_by_an_empty_file():
    assert {target.met for target in targets({}) + large_targets({})} == {None}


def test_a_slow_case_misses_its_target_and_a_slower_one_is_a_loss(suites):
    ours = results.find(suites, "gpu", Case("ant", 8192))
    newton, mujoco = (results.find(suites, "gpu", Case("ant", 8192, name))["ms_per_step"] for name in PEERS)
    ours["ms_per_step"] = 0.99 * min(newton / 3, mujoco)
    assert not_met(suites) == []
    ours["ms_per_step"] = 1.01 * newton / 3
    assert ("GPU, ant", 8192, False) in not_met(suites)
    ours["ms_per_step"] = 1.01 * max(newton / 3, mujoco)
    assert not_met(suites) == [("GPU, ant", 8192, False)] * 2
    assert [theirs["engine"] for _, _, theirs in losses(small(suites))] == ["mujoco-warp"]
    assert "MISSED at 8,192" in repr(report.targets_table(suites))
    assert report.losses_table(small(suites)).rows[0][:2] == ["GPU, ant", "8,192"]


def test_an_unsound_run_wins_nothing(suites):
    results.find(suites, "cpu", Case("chain", 1))["faults"] = ["not finite"]
    assert not_met(suites) == [("CPU, chain, loop in Python", 0, False)]
    assert len(losses(small(suites))) == 1


def test_a_peers_failure_leaves_its_target_open_and_is_shown_as_text(suites):
    theirs = results.find(suites, "gpu", Case("humanoid", 1024, "newton"))
    del theirs["ms_per_step"]
    theirs["error"] = "<script> ran out of memory"
    assert not_met(suites) == [("GPU, humanoid", 1024, None)]
    assert "&lt;script&gt; ran out" in page(suites) and "<script> ran" not in page(suites)


@pytest.mark.parametrize(
    ("suite", "case", "field", "value", "work"),
    [
        ("gpu", Case("stack", 256), "sag", 0.01, "GPU, stack of 8 boxes"),
        ("gpu", Case("chain", 1024), "memory_bytes", 5_100_000, "Solver memory, 1,024 chains"),
        ("worlds", Case("chain", 65536), "ms_per_step", 100, "Time, up to 65,536 chains"),
        ("cpu", Case("chain", 64, mode="rollout", cores=2), "ms_per_step", 100, "CPU, rollout of 64 chains, two cores"),
        ("gpu-map", Case("chain", 4096, mode="map"), "ms_per_step", 0.53, "GPU, 64 × 64 map of 8 s runs"),
    ],
)
def test_each_kind_of_target_can_be_missed(suites, suite, case, field, value, work):
    results.find(suites, suite, case)[field] = value
    assert [(name, met) for name, _, met in not_met(suites)] == [(work, False)]


@pytest.mark.parametrize(
    ("suite", "case", "field", "work"),
    [
        ("gpu-large", Case("pile", 1, links=200), "ms_per_step", "GPU, pile of 200 shapes"),
        ("gpu-large", Case("ant", 4096, mode="simulation"), "ms_per_step", "GPU, ant"),
        ("cpu-large", Case("rope", 1, mode="rollout", links=60, cores=1), "ms_per_step", "CPU, rope of 60 links"),
        ("cpu-size", Case("boxes", 1, mode="simulation", links=1000, cores=1), "memory_bytes", "CPU, 1,000 boxes"),
        ("cpu-cold", Case("stack", 1, mode="cold"), "ms_per_step", "CPU, first step"),
    ],
)
def test_each_kind_of_large_target_follows_its_own_case(suites, suite, case, field, work):
    verdicts = []
    for value in (1e-9, 1e12):
        results.find(suites, suite, case)[field] = value
        verdicts.append(large_targets(suites))
    ((met, missed),) = [(a, b) for a, b in zip(*verdicts, strict=True) if a != b]
    assert met.work.startswith(work) and (met.met, missed.met) == (True, False)


@pytest.mark.parametrize("kept", [[], ["gpu"], ["cpu", "links"], ["worlds"], list(SUITES)])
def test_the_page_shows_whatever_suites_there_are(suites, kept):
    some = {name: suites[name] for name in kept}
    assert ("--suites cpu takes them" in page(some)) == ("cpu" not in kept)
    for suite, plot in (("gpu", plots.engines), ("worlds", plots.time_by_worlds), ("links", plots.time_by_links)):
        assert suites[suite]["machine"]["gpu"] in plot(some)._repr_html_() if suite in kept else plot(some) is None
    assert (plots.time_by_size(some) is None) == ("cpu-size" not in kept)


def test_a_cost_table_has_times_ratios_memory_and_hardware(suites):
    table = cost.table("friction", suites)
    for cell, worlds in zip(table.rows[1][1:4], (1, 64, 1024), strict=True):
        off, on = (results.find(suites, "cost", Case("chain", worlds, variant=name)) for name in ("plain", "friction"))
        time, ratio = (float(word.strip("(×)")) for word in cell.split())
        assert (time, ratio) == pytest.approx((on["ms_per_step"], on["ms_per_step"] / off["ms_per_step"]), rel=0.005)
    assert float(table.rows[1][4].removesuffix(" MB")) == pytest.approx(on["memory_bytes"] / 1e6, abs=0.005)
    assert suites["cost"]["machine"]["gpu"] in table.note and "7 interleaved rounds" in table.note


def test_any_damage_gives_a_message_or_results_that_can_be_shown(suites, tmp_path):
    few = {name: suite | {"cases": suite["cases"][:3] + suite["cases"][-3:]} for name, suite in suites.items()}
    path, refused = tmp_path / "damaged.json", 0
    for text in damaged({"format": 1, "suites": few}, 600):
        path.write_text(text)
        try:
            loaded = results.load(path)
        except ValueError as error:
            assert "damaged.json" in str(error)
            refused += 1
        else:
            assert "<table>" in page(loaded) or not loaded
    assert 300 < refused < 600


@pytest.mark.parametrize(
    ("name", "outcomes"),
    [
        ("drives", ["9.2°, within 1° after 1.8 s", "7.5°, within 1° after 1.0 s"]),
        ("friction", ["still swings to 70°", "sticks at 12.7°"]),
        ("integrator", ["197%", "0.0%"]),
        ("limits", ["−60.0° and 5.0", "−20.0° and 5.0", "−20.0° and 2.0"]),
    ],
)
def test_a_cost_table_ends_with_its_chapters_result(name, outcomes):
    for table in (cost_table(name), cost.table(name, {})):
        assert all(outcome in row[-1] for outcome, row in zip(outcomes, table.rows, strict=False))
        assert len(table.rows) >= len(outcomes)


def test_an_unknown_cost_table_is_refused():
    with pytest.raises(ValueError, match="'drive'.*drives"):
        cost_table("drive")
