"""The benchmark of real robots beside MuJoCo, on a robot of the tests' own, and its stored results."""

import json

from steel.bench import agreement
from steel.bench.agreement_table import RESULTS, markdown
from tests.robot.files import mjcf


def test_a_robot_is_compared_off_the_ground_and_a_difference_shows(tmp_path, monkeypatch):
    world = """<geom name="floor" type="plane" size="1 1 1"/><body><freejoint/><geom name="a" size="0.1"/>
        <body><joint name="j"/><geom size="0.1" pos="0.2 0 0"/></body></body>"""
    after = '<actuator><motor joint="j"/></actuator><contact><pair geom1="floor" geom2="a"/></contact>'
    path = mjcf(tmp_path, world, after=after)
    row = agreement.compare(path)
    assert max(row["gap_gentle"], row["gap_hard"], row["gap_colliding"]) < 5e-3
    assert not (row["left_out"] or row["chaotic"])
    plain = agreement.in_mujoco
    monkeypatch.setattr(agreement, "in_mujoco", lambda m, ctrl: plain(m, 0 * ctrl))
    assert agreement.compare(path)["gap_hard"] > 0.1


def test_the_table_has_every_robot_of_the_benchmark():
    robots = json.loads(RESULTS.read_bytes())["robots"]
    assert [robot["name"] for robot in robots] == [name for kind in agreement.ROBOTS.values() for name in kind]
    assert sum(not robot["left_out"] for robot in robots) >= 25
    assert all(f"| {robot['name']} |" in markdown() for robot in robots)
