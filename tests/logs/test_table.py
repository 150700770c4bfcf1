"""CSV files as people save them give the same log, or a message that names the row or the column."""

import re

import numpy as np
import pandas as pd
import pytest

import steel
from steel.logs import log as limits
from steel.logs.joints import Joint, degrees_hints, matched
from steel.simulation.evaluate import evaluate

TIME = np.arange(40) / 100
POSITION, EFFORT = np.round(np.sin(9 * TIME) - 0.2, 5), np.round(1.5 * np.cos(7 * TIME), 5)
HEADER = "time,elbow.position,elbow.effort"
CLEAN = HEADER + "\n" + "".join(f"{t:.2f},{q:.5f},{u:.5f}\n" for t, q, u in zip(TIME, POSITION, EFFORT, strict=True))
ELBOW = Joint("elbow", 0, 0, 0, True, -1e10, 1e10)


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (path := tmp_path / "run.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return steel.read_log(path, **options)

    return read


def assert_is_the_log(log):
    log = matched(log, [ELBOW], "arm")
    np.testing.assert_allclose(log.time, TIME, atol=1e-6)
    np.testing.assert_allclose(log.columns["elbow", "position"], POSITION, atol=1e-9)
    np.testing.assert_allclose(log.columns["elbow", "effort"], EFFORT, atol=1e-9)
    assert len(log.columns) == 2


def stamped(form):
    return re.sub(r"^0\.(\d\d),", lambda found: form(int(found[1])) + ",", CLEAN, flags=re.M)


SAVED = {
    "clean": CLEAN,
    "Excel": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "decimal comma": "sep=;\n" + CLEAN.replace(",", ";").replace("0.", "0,").replace("1.", "1,"),
    "quoted decimal comma": re.sub(r"(-?\d)\.(\d+)", r'"\1,\2"', CLEAN),
    "tabs": CLEAN.replace(",", "\t"),
    "numpy.savetxt": "# " + CLEAN.replace(",", " "),
    "title": "Run 7, left arm\n\n" + CLEAN + ",,\n  \n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "capitals and spaces": CLEAN.replace(HEADER, "Time , Elbow.Position , ELBOW.TORQUE "),
    "no prefix": CLEAN.replace(HEADER, "t,position,force"),
    "units in the header": CLEAN.replace(HEADER, "time (s),elbow.position [rad],elbow.effort [N·m]"),
    "a row of units": CLEAN.replace(HEADER, HEADER + "\ns,rad,-"),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "Unix time": stamped(lambda k: f"1700000000.{k:02}"),
    "Unix time in ms": stamped(lambda k: str(1700000000000 + 10 * k)),
    "Unix time in ns": stamped(lambda k: str(1700000000 * 10**9 + k * 10**7)),
    "ISO 8601": stamped(lambda k: f"2024-03-01T12:00:59.{k:02}Z"),
    "clock time": stamped(lambda k: f"12:00:59.{k:02}"),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_log(read, way):
    assert_is_the_log(read(SAVED[way]))


def with_row(number, text):
    rows = CLEAN.split("\n")
    rows[number - 1] = text
    return "\n".join(rows)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (with_row(5, "0.03,#DIV/0!,1"), "row 5, column elbow.position: '#DIV/0!' is not a number"),
        ("Title\n\n" + with_row(5, "0.03,0.1,1 Nm"), "row 7, column elbow.effort"),
        (with_row(5, "0.03,inf,1"), "row 5: elbow.position is infinite"),
        (with_row(9, "0.01,0.1,1"), "row 9: time goes back"),
        (with_row(30, "0,28,0,1,1"), "row 30: it has more cells"),
        (CLEAN.replace(",", ";").replace("0.05;", "0,05;"), "row 7, column time"),
        (CLEAN.replace("time", "clock"), "no column called time"),
        (CLEAN.replace("elbow.position", "q1"), "--column JOINT.position=NAME. Its columns are: time, q1"),
        (CLEAN.replace("elbow.effort", "elbow.position"), r"columns 2 \(elbow.position\) and 3"),
        (CLEAN.replace("effort", "effort [A]"), "'A' is no unit of elbow.effort"),
        (CLEAN.partition("\n")[2], "has no header"),
        (stamped(lambda k: str(10 * k)), "--unit time=ms"),
        (stamped(lambda k: f"0.{k // 10}"), "more digits"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (HEADER, "0 rows"),
        ("", "is empty"),
    ],
    ids=lambda value: value[:24] if len(value) < 70 else "",
)
def test_a_bad_file_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


def test_a_row_with_a_missing_value_is_left_out_and_named(read):
    log = read(with_row(5, "0.03,,1"))
    np.testing.assert_allclose(log.time, np.delete(TIME, 3))
    assert "elbow.position has no value in 1 of 40 rows, first in row 5" in log.notes[0]


def test_options_map_names_and_units():
    columns = {"ms": 1000 * TIME, "q_elbow": np.degrees(POSITION), "current": EFFORT / -0.05, "volts": TIME}
    names = {"time": "ms", "*.position": "q_*", "elbow.effort": "Current"}
    units = {"time": "ms", "position": "deg", "elbow.effort": -0.05}
    log = steel.read_log(pd.DataFrame(columns), columns=names, units=units)
    assert_is_the_log(log)
    assert log.unused == ("volts",)
    with pytest.raises(ValueError, match="no column 'amps' to read as elbow.effort"):
        steel.read_log(columns, columns=names | {"elbow.effort": "amps"})
    with pytest.raises(ValueError, match="no column knee.effort to give the unit"):
        steel.read_log(columns, columns=names, units={"knee.effort": "Nm"})
    with pytest.raises(ValueError, match="is in deg, but elbow is a slider"):
        matched(log, [ELBOW._replace(turns=False)], "arm")


def test_a_target_and_a_velocity_follow_their_positions_unit():
    log = steel.read_log({"time": TIME, "position [°]": TIME, "target": TIME, "velocity": TIME})
    for values in log.columns.values():
        np.testing.assert_allclose(values, np.radians(TIME))


def test_a_log_past_the_limit_is_refused(read, tmp_path, monkeypatch):
    assert 3600 * 1000 * (1 + 30 * 4) < limits.MAX_NUMBERS < limits.MAX_BYTES / 26  # as numpy.savetxt writes them
    with (huge := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(ValueError, match="past the limit of 16 GB"):
        steel.read_log(huge)
    monkeypatch.setattr(limits, "MAX_NUMBERS", 100)
    with pytest.raises(ValueError, match="past the limit"):
        read(CLEAN)


def test_columns_must_name_the_robots_joints(read):
    with pytest.raises(ValueError, match="has the joints elbow, and arm has the hinges and sliders: knee"):
        matched(read(CLEAN), [ELBOW._replace(name="knee")], "arm")
    with pytest.raises(ValueError, match="must name its joint"):
        matched(read(SAVED["no prefix"]), [ELBOW, ELBOW._replace(name="knee")], "arm")


@pytest.mark.parametrize("low", [-np.pi, 0])
def test_wrapped_angles_are_unwrapped_with_their_target(low):
    angle = 40 * TIME - 0.5
    wrapped = {"position": (angle - low) % (2 * np.pi) + low, "target": (angle + 0.3 - low) % (2 * np.pi) + low}
    log = matched(steel.read_log({"time": TIME, **wrapped}), [ELBOW], "arm")
    np.testing.assert_allclose(log.columns["elbow", "position"], angle, atol=1e-9)
    np.testing.assert_allclose(log.columns["elbow", "target"], angle + 0.3, atol=1e-9)


def test_degrees_are_pointed_out_and_a_spinning_wheel_is_not():
    def hints(position, joint=ELBOW, **options):
        return degrees_hints(
            matched(steel.read_log({"time": TIME, "position": position}, **options), [joint], ""), [joint]
        )

    assert "looks like degrees" in hints(np.degrees(POSITION))[0]
    assert not hints(POSITION) and not hints(100 * TIME) and not hints(np.degrees(POSITION), units={"position": "rad"})
    with pytest.raises(ValueError, match="looks like degrees.*--unit position=deg"):
        hints(np.degrees(POSITION), ELBOW._replace(lower=-2, upper=2))


def test_a_signal_interpolates_a_position_and_holds_an_effort(read):
    log, run = read(CLEAN), {"t": np.array([[0.1], [0.1075], [0.39], [0.5]])}
    position, effort = (evaluate(log.signal(f"elbow.{name}"), {}, run) for name in ("position", "effort"))
    np.testing.assert_allclose(position, [*np.interp([0.1, 0.1075, 0.39], TIME, POSITION), np.nan], atol=1e-5)
    np.testing.assert_allclose(effort, EFFORT[[10, 10, 39, 39]], atol=1e-5)
