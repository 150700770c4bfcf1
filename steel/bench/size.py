"""Time one world of many bodies on one CPU core, beside MuJoCo's C engine.

    python -m steel.bench.size

The status is 1 if a run is not sound, or if ten times the bodies cost over fifteen times the time or the memory.
"""

import sys
import time
from collections.abc import Callable

import mujoco
import newton
import numpy as np
import warp as wp

from steel.bench import scenes
from steel.bench.engines import mjcf_of_chain
from steel.simulation.simulation import Simulation
from steel.solver.compile import quiet

MOST_GROWTH = 15
_ROUNDS, _STEPS = 7, 24


def boxes(count: int, height: int) -> tuple[newton.Model, str]:
    """Cubes of 10 cm in columns that stand half a metre apart, and the same as MJCF."""
    column, level = np.divmod(np.arange(count), height)
    places = np.column_stack([*np.divmod(column, int(np.sqrt(count / height))), level]) * [0.5, 0.5, 0.1] + [0, 0, 0.05]
    builder = newton.ModelBuilder()
    builder.add_ground_plane()
    for place in places.tolist():
        builder.add_shape_box(builder.add_body(xform=wp.transform(place)), hx=0.05, hy=0.05, hz=0.05)
    body = '<body pos="{} {} {}"><freejoint/><geom type="box" size=".05 .05 .05"/></body>'
    world = '<geom type="plane" size="0 0 1"/>' + "".join(body.format(*place) for place in places)
    xml = f'<mujoco><option timestep="{scenes.DT}"/><size memory="500M"/><worldbody>{world}</worldbody></mujoco>'
    return builder.finalize(device="cpu"), xml


def chain(count: int) -> tuple[newton.Model, str]:
    model = scenes.chain(count, 0.05, armature=0.01).finalize(device="cpu")
    return model, mjcf_of_chain(model)


SCENES: dict[str, tuple[Callable[[int], tuple[newton.Model, str]], int]] = {
    "boxes apart": (lambda count: boxes(count, 1), 100),
    "boxes in columns of four": (lambda count: boxes(count, 4), 100),
    "links, no contact": (chain, 25),
}


def _milliseconds(step: Callable[[int], object]) -> float:
    """Of processor time a step, in the fastest round."""
    times = []
    for _ in range(_ROUNDS):
        start = time.thread_time()
        step(_STEPS)
        times.append(time.thread_time() - start)
    return 1e3 * min(times) / _STEPS


def measure(model: newton.Model, xml: str, collide: bool) -> tuple[float, float, float, bool]:
    """Steel's ms a step and MB, MuJoCo's ms a step, and whether Steel's run was sound."""
    sim = Simulation(model, scenes.DT, collide)
    heights, ours = sim.body_q[:, 2], _milliseconds(sim.step)
    sound = not sim.overflow.any() and np.abs(sim.body_q[:, 2] - heights).max() < (0.002 if collide else 0.1)
    arrays = {id(value): value.capacity for value in sim._batch.buffers.values.values() if isinstance(value, wp.array)}
    m = mujoco.MjModel.from_xml_string(xml)
    data = mujoco.MjData(m)
    data.qpos[0] = model.joint_q.numpy()[0]
    return ours, sum(arrays.values()) / 1e6, _milliseconds(lambda count: mujoco.mj_step(m, data, count)), bool(sound)


def main() -> int:
    good = True
    for name, (build, few) in SCENES.items():
        rows = []
        for count in (few, 10 * few):
            with quiet():
                ours, megabytes, theirs, sound = measure(*build(count), collide=name.startswith("boxes"))
            print(
                f"{count:5} {name:26}{ours:9.3f} ms{megabytes:8.2f} MB   MuJoCo{theirs:9.3f} ms",
                "" if sound else "NOT SOUND",
            )
            rows.append((ours, megabytes))
            good &= sound
        growth = np.array(rows[1]) / rows[0]
        print(f"      ten times the bodies: {growth[0]:.1f} times the time, {growth[1]:.1f} times the memory")
        good &= bool(growth.max() <= MOST_GROWTH)
    return int(not good)


if __name__ == "__main__":
    sys.exit(main())
