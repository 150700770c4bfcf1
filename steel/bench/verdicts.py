"""Hold `steel check` against MuJoCo on seeded robots with random gains, armatures, steps and integrators.

    python -m steel.bench.verdicts

The judge is plain MuJoCo, and shares no code with the check. The status is 1 if a robot is called sound and explodes,
if 5% of those that run well get an error, or if a mended file is not sound or explodes.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import mujoco
import numpy as np

from steel.check.pipeline import check_robot

FALSE_ALARMS = 0.05
SECONDS = 4.0
EXPLODES, CALM = 1000.0, 100.0  # rad/s. Between them a run neither explodes nor runs well.
BRIEFLY = 5  # steps. A stiff servo on a light link is really that fast just after its target jumps.


def random_robot(seed: int) -> str:
    """A chain of one to five links of 20 g to 3 kg, most of them on servos."""
    random = np.random.default_rng(seed)

    def spread(low: float, high: float, share: float = 1.0) -> str:
        value = np.exp(random.uniform(np.log(low), np.log(high)))
        return f"{value * (random.random() < share):.3g}"

    count, bodies, actuators, length = random.integers(1, 6), "", "", 0.0
    for i in range(count):
        axis = ("0 1 0", "0 0 1", "1 0 0")[random.choice(3, p=[0.6, 0.25, 0.15])]
        limits = ' range="-2 2"' * (random.random() < 0.5)
        bodies += (
            f'<body name="link{i}" pos="{length:.3g} 0 0">\n<joint name="joint{i}" axis="{axis}"{limits} '
            f'armature="{spread(1e-4, 0.1, 0.6)}" damping="{spread(0.01, 3, 0.6)}" '
            f'stiffness="{spread(1, 300, 0.1)}"/>\n'
        )
        length = random.uniform(0.05, 0.35)
        shape = f'fromto="0 0 0 {length:.3g} 0 0" size="{random.uniform(0.01, 0.04):.3g}" mass="{spread(0.02, 3)}"'
        bodies += f'<geom type="capsule" contype="0" conaffinity="0" {shape}/>\n'
        kp, kv, kind = spread(2, 3000), spread(0.02, 50, 0.9), random.random()
        if kind < 0.7:
            ranged = ' ctrlrange="-1 1"' * (kind < 0.35)
            actuators += f'<position joint="joint{i}" kp="{kp}" kv="{kv}"{ranged}/>\n'
        elif kind < 0.9:
            actuators += f'<general joint="joint{i}" biastype="affine" gainprm="{kp}" biasprm="0 -{kp} -{kv}"/>\n'
    step = random.choice([0.0005, 0.001, 0.002, 0.004, 0.005, 0.01])
    integrator = random.choice(["Euler", "Euler", "implicitfast", "implicitfast", "implicit", "RK4"])
    return (
        f'<mujoco model="robot{seed}">\n<compiler angle="radian"/>\n'
        f'<option timestep="{step}" integrator="{integrator}"/>\n'
        f"<worldbody>\n{bodies}{'</body>' * count}\n</worldbody>\n<actuator>\n{actuators}</actuator>\n</mujoco>\n"
    )


def top_speed(path: Path) -> float:
    """From the file's pose: with no control, with waves of 0.5 rad, and with steps of up to 1 rad twice a second.

    It is infinite for an explosion: MuJoCo warns of one, or a joint is past `EXPLODES` for more than a few steps.
    """
    model, random, top = mujoco.MjModel.from_xml_path(str(path)), np.random.default_rng(12345), 0.0
    t = np.arange(0, SECONDS, model.opt.timestep)[:, None]
    waves = 0.5 * np.sin(2 * np.pi * t * random.uniform(0.3, 1.5, model.nu))
    steps = random.uniform(-1, 1, (int(2 * SECONDS) + 1, model.nu))[(2 * t[:, 0]).astype(int)]
    for controls in (0 * waves, waves, steps):
        data, fast = mujoco.MjData(model), 0
        for data.ctrl in controls:  # noqa: B020
            mujoco.mj_step(model, data)
            top = max(top, *np.abs(data.qvel))
            fast += not np.abs(data.qvel).max() < EXPLODES
            if data.warning.number.any() or fast > BRIEFLY:
                return np.inf
    return top


class Outcome(NamedTuple):
    seed: int
    speed: float
    sound: bool
    mended: bool | None  # whether the output of --fix is sound and does not explode; None if there was no need


def measure(seed: int, folder: Path) -> Outcome:
    path, out = folder / f"robot{seed}.xml", folder / f"mended{seed}.xml"
    path.write_text(random_robot(seed), encoding="utf-8")
    report, mended = check_robot(path), None
    if not report.sound:
        mended = report.fix(out).verdict == "sound" and check_robot(out).sound and top_speed(out) < np.inf
    return Outcome(seed, top_speed(path), report.sound, mended)


def measure_all(seeds: Iterable[int]) -> list[Outcome]:
    before = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda _: None)
    try:
        with tempfile.TemporaryDirectory() as folder:
            return [measure(seed, Path(folder)) for seed in seeds]
    finally:
        mujoco.set_mju_user_warning(before)


def tally(outcomes: Sequence[Outcome]) -> dict[str, list[int]]:
    """The seeds of each kind."""
    return {
        "explode": [o.seed for o in outcomes if o.speed == np.inf],
        "explode, and are called sound": [o.seed for o in outcomes if o.speed == np.inf and o.sound],
        "run well": [o.seed for o in outcomes if o.speed < CALM],
        "run well, and get an error": [o.seed for o in outcomes if o.speed < CALM and not o.sound],
        "are mended": [o.seed for o in outcomes if o.mended],
        "are not mended": [o.seed for o in outcomes if o.mended is False],
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--robots", type=int, default=200, help="how many (default: 200)")
    parser.add_argument("--seed", type=int, default=0, help="that of the first (default: 0)")
    args = parser.parse_args()
    found = tally(measure_all(range(args.seed, args.seed + args.robots)))
    for kind, seeds in found.items():
        print(f"{len(seeds):4} {kind}{f': seeds {seeds}' * (0 < len(seeds) <= 15)}")
    alarmed = len(found["run well, and get an error"]) >= FALSE_ALARMS * max(len(found["run well"]), 1)
    return int(alarmed or bool(found["explode, and are called sound"] or found["are not mended"]))


if __name__ == "__main__":
    sys.exit(main())
