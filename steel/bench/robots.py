"""Put public robots through `steel check`, and write the table of the chapter "Your own robot".

    python -m steel.bench.robots

Each is timed as a user meets it: a new process, with the solver already compiled. The status is 1 if one takes more
than 30 s of CPU time, or has a finding with advice of which none worked.
"""

import argparse
import json
import os
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from steel.bench.results import describe, machine
from steel.check.survey import RESULTS
from steel.files import FileKind

_SURVEY_FILE = FileKind("a survey of robots", rb'\s*\{\s*"example_robot_data":')
LIMIT = 30.0  # s
ROBOTS = {
    "arm": {
        "Franka Panda": "panda_description/urdf/panda.urdf",
        "UR5": "ur_description/urdf/ur5_robot.urdf",
        "xArm 7": "xarm_description/urdf/xarm7.urdf",
        "Kinova Jaco 2": "kinova_description/robots/kinova.urdf",
        "Unitree Z1": "z1_description/urdf/z1.urdf",
        "SO-101": "so_arm_description/urdf/so101.urdf",
        "Baxter": "baxter_description/urdf/baxter.urdf",
        "PR2": "pr2_description/urdf/pr2.urdf",
    },
    "hand": {
        "Allegro": "allegro_hand_description/urdf/allegro_right_hand.urdf",
        "FingerEdu": "finger_edu_description/robots/finger_edu.urdf",
        "Alex, Psyonic hands": "alex_description/urdf/alex_psyonic_hands.urdf",
    },
    "quadruped": {
        "Unitree A1": "a1_description/urdf/a1.urdf",
        "Unitree Go2": "go2_description/urdf/go2.urdf",
        "ANYmal C": "anymal_c_simple_description/urdf/anymal.urdf",
        "HyQ": "hyq_description/robots/hyq_no_sensors.urdf",
        "Solo 12": "solo_description/robots/solo12.urdf",
    },
    "humanoid": {
        "Unitree G1": "g1_description/urdf/g1_29dof_rev_1_0.urdf",
        "Talos": "talos_data/robots/talos_reduced.urdf",
        "iCub": "icub_description/robots/icub.urdf",
        "Romeo": "romeo_description/urdf/romeo.urdf",
    },
}


def check(path: Path, *options: str) -> tuple[dict[str, Any], float]:
    """The report, and the seconds of CPU time that it took."""
    command = [sys.executable, "-m", "steel", "check", str(path), "--json", *options]
    start = sum(os.times()[2:4])
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1, 3):
        raise SystemExit(done.stderr)
    return json.loads(done.stdout), sum(os.times()[2:4]) - start


def measure(name: str, kind: str, path: Path) -> dict[str, Any]:
    base = ["--floating"] * (kind in ("quadruped", "humanoid"))
    report, cpu_seconds = check(path, *base)
    for fix in (fix for finding in report["findings"] for fix in finding["fixes"]):
        del fix["change"]
    return {
        "name": name,
        "kind": kind,
        "dofs": report["robot"]["dofs"],
        **{key: report[key] for key in ("verdict", "largest_stable_step", "least_armature", "findings")},
        "cpu_seconds": round(cpu_seconds, 1),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--output", type=Path, default=Path(str(RESULTS)), help="default: the file that the book reads")
    output = parser.parse_args().output
    try:
        _SURVEY_FILE.check(output)
    except ValueError as error:
        parser.error(str(error))
    package = distribution("example-robot-data")
    folder = Path(str(package.locate_file("cmeel.prefix/share/example-robot-data/robots")))
    check(folder / ROBOTS["arm"]["UR5"])  # compiles the solver
    rows = []
    for kind, robots in ROBOTS.items():
        for name, file in robots.items():
            rows.append(row := measure(name, kind, folder / file))
            found = ", ".join(finding["kind"] for finding in row["findings"])
            print(f"{name:20} {row['cpu_seconds']:5.1f} s of CPU {found}", flush=True)
    results = {"example_robot_data": package.version, "machine": describe(machine("cpu")), "robots": rows}
    _SURVEY_FILE.write(output, json.dumps(results, indent=1, ensure_ascii=False) + "\n")
    fixes = [finding["fixes"] for row in rows for finding in row["findings"] if finding["fixes"]]
    cured = all(any(fix["verified"] for fix in offered) for offered in fixes)
    return int(max(row["cpu_seconds"] for row in rows) > LIMIT or not cured)


if __name__ == "__main__":
    sys.exit(main())
