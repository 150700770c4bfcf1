"""The explorer's modules that need no page, run in Node."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

import steel
from tests.view.scenes import sprung


def run(module, expression, **given):
    names = "".join(f"const {name} = {json.dumps(value)};\n" for name, value in given.items())
    path = Path(steel.__file__).parent / f"view/js/{module}.js"
    imports = f"Object.assign(globalThis, await import({json.dumps(path.as_uri())}));"
    script = f"{imports}\n{names}console.log(JSON.stringify(await ({expression})))"
    done = subprocess.run(["node", "--input-type=module"], input=script, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def spec():
    return sprung().spec()


def test_numbers_read_as_people_write_them():
    shown = run("format", "[0, -0, 0.30000001, -12.345, 22998.4, 999.9, 1e7, -2.5e-6, NaN].map((x) => number(x))")
    assert shown == ["0", "0", "0.3", "−12.3", "22,998", "1,000", "10⁷", "−2.5×10⁻⁶", "–"]
    typed = {
        "22,000": 22000,
        "0,5": 0.5,
        "0,001": 0.001,
        " 1e-3 ": 0.001,
        "−2": -2,
        "": None,
        "0x10": None,
        "2 kg": None,
    }
    assert run("format", "texts.map(parse)", texts=list(typed)) == list(typed.values())
    values = [0, 1e-7, 0.000123, 1234.5, -50000, 3e9]
    assert run("format", "values.map((x) => parse(editable(x)))", values=values) == values


@pytest.mark.parametrize(
    "slider",
    [
        {"low": 0, "high": 50_000, "log": True, "floor": 1, "step": None},
        {"low": 60, "high": 960, "log": True, "floor": 60, "step": 1},
        {"low": -0.123, "high": 7.77, "log": False, "floor": -0.123, "step": None},
        {"low": 1, "high": 9, "log": False, "floor": 1, "step": 2},
    ],
)
def test_a_track_rises_from_one_end_of_its_slider_to_the_other(slider):
    along = "Array.from({length: 1001}, (_, i) => track(slider).value(i / 1000))"
    values, again = run(
        "scales", f"[{along}, {along}.map((x) => track(slider).value(track(slider).place(x)))]", slider=slider
    )
    assert (values[0], values[-1]) == (slider["low"], slider["high"])
    assert values == sorted(values) == again


def test_ticks_are_round_and_within_the_axis():
    ticks = run("scales", "[scale(-0.11, 0.33, 0, 1).ticks(5), scale(80, 6e4, 0, 1, true).ticks(4)]")
    assert ticks == [[-0.1, 0, 0.1, 0.2, 0.3], [100, 1000, 10000]]


def test_a_bad_value_in_an_address_falls_back_to_the_default(spec):
    defaults = sprung().values()
    bad = [
        f"#arms.stiffness={text}&arms.damping=0.05" for text in ("", "NaN", "Infinity", "-1", "1e99", "six", "%E0%A4%A")
    ]
    bad.append("#arms.mode=sideways&arms.gravity=7&arms.unknown=1&arms.damping=0.05")
    assert run("address", "hashes.map((h) => readHash(spec, h))", spec=spec, hashes=bad) == [
        defaults | {"damping": 0.05}
    ] * len(bad)
    assert run("address", "['', '#concept', '#legs.damping=1'].map((h) => readHash(spec, h))", spec=spec) == [None] * 3


def test_an_address_holds_changed_values_and_keeps_other_explorers(spec):
    values = {"stiffness": 1e-7, "damping": 0.01, "mode": "implicit", "gravity": False}
    written = "writeHash(spec, values, '#legs.mass=3&arms.damping=0')"
    text, read = run("address", f"[{written}, readHash(spec, {written})]", spec=spec, values=values)
    assert text == "#legs.mass=3&arms.stiffness=1e-7&arms.mode=implicit&arms.gravity=false"
    assert read == values


def test_an_address_keeps_a_heading_and_says_when_values_are_back_at_their_defaults(spec):
    values = sprung().values()
    start = values | {"damping": 0.05}
    written = """[
      writeHash(spec, start, "#concept&legs.mass=3"),
      writeHash(spec, start, "#concept&legs.mass=3", { first: true }),
      writeHash(spec, start, "", { start }),
      writeHash(spec, values, "", { start }),
    ]"""
    assert run("address", written, spec=spec, values=values, start=start) == [
        "#concept&legs.mass=3&arms.damping=0.05",
        "#arms.damping=0.05&legs.mass=3",
        "",
        "#arms.damping=0.01",
    ]


@pytest.mark.parametrize(
    ("times", "rows"),
    [([[0, 0, 1, 1]] * 2, ["0,5,5", "1,7,7"]), ([[0, 0, 1, 1], [0, 1, 1, 2]], ["0,0,5,5", "1,1,7,6", ",2,,8"])],
)
def test_a_step_that_spans_frames_is_one_row_of_the_csv(times, rows):
    curves = [{"label": "q", "variant": i} for i in range(2)]
    spec = {"variants": [{"label": "a"}, {"label": "b"}], "plots": [{"title": "Angle", "curves": curves}]}
    result = {"times": times, "plots": [{"curves": [[5, 6, 7, 8]] * 2}]}
    assert run("csv", "csv(spec, result)", spec=spec, result=result).splitlines()[1:] == rows


def test_a_contour_closes_round_a_hill_and_ends_at_the_grids_edge():
    xs = np.linspace(-2, 2, 40)
    x, y = np.meshgrid(xs, xs)
    z = np.minimum(np.hypot(x, y) - 1, 1.5 - x).ravel().tolist()
    edge, circle = map(np.array, run("contour", "zeroContours(xs, xs, z)", xs=xs.tolist(), z=z))
    np.testing.assert_allclose(np.hypot(*circle.T), 1, atol=2e-3)
    assert (circle[0] == circle[-1]).all() and np.hypot(*np.diff(circle, axis=0).T).max() < 0.15
    np.testing.assert_allclose(edge, np.column_stack([np.full(40, 1.5), xs]))


def test_the_newest_value_wins_and_an_error_leaves_the_session_usable():
    story = """(async () => {
      const spec = { parameters: [{ name: "k", default: 0 }], plots: [], readouts: [] };
      const [session, asked] = [new Session(spec, { k: 0 }, []), []];
      const answer = (k) => (k < 0 ? Promise.reject(new Error("no")) : { values: { k }, runs: [] });
      session.use({ run: async ({ k }) => (asked.push(k), answer(k)) });
      const rest = () => new Promise((resolve) => setTimeout(resolve));
      for (let k = 1; k <= 500; k++) session.set({ k }, true);
      await rest();
      session.release();
      const dragged = [session.result.values.k, session.ghost.values.k];
      session.set({ k: -1 });
      await rest();
      const failed = [session.error, session.result.values.k];
      session.set({ k: 2 });
      await rest();
      return [asked, dragged, failed, [session.error, session.result.values.k, session.ghost.values.k]];
    })()"""
    assert run("session", story) == [[1, 500, -1, 2], [500, 0], ["no", 500], ["", 2, 500]]


def test_a_diverged_curve_does_not_flatten_the_others_and_noise_is_not_magnified():
    ranges = """cases.map((curves) => {
      const faults = [{ diverged: 0 }, { diverged: +curves[1].includes(null) }];
      const arrays = curves.map((c) => Float64Array.from(c, (x) => x ?? NaN));
      const result = { faults, plots: [{ curves: arrays, bands: [] }] };
      return verticalRange({ curves: [{ variant: 0 }, { variant: 1 }] }, 0, { result, first: result });
    })"""
    cases = [[[0, 1, 0, -1], [0, 1, 1e9, None]], [[5, 5.000001, 5, 5], [5, 5, 5, 5]]]
    assert run("extent", ranges, cases=cases) == [pytest.approx([-1.12, 1.12]), pytest.approx([4.5, 5.5])]
