"""Wide rows take their entries from a pool, so that the narrow rows beside them stay small. That changes no bit."""

import numpy as np
import pytest
import warp as wp

import steel
from steel.bench import scenes
from steel.solver.model import capacity
from tests.robot.mjcf_scenes import CONSTRAINED, robot
from tests.simulation.test_capacity import advised, replayed
from tests.simulation.test_large_worlds import grid
from tests.solver.support import Sim, device, worlds  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore:Steel will not simulate")


def rope(links):
    """It lies level, just above a layer of `grid`."""
    builder = scenes.chain(links, -1.57, armature=0.001)
    builder.joint_X_p[0] = wp.transform((-0.15, 0.0, 0.122))
    return builder


def rope_on_boxes(links=30, side=7):
    builder = rope(links)
    builder.add_builder(grid(side, side, 1, 0.25))
    return builder


def ropes():
    return worlds(rope_on_boxes(), rope_on_boxes(), ground=True)


def tendons():
    """A tendon's row may have any DOF of its world, and mostly turns out to have few."""
    box = '<body pos="{} 2 -2.95"><freejoint/><geom type="box" size=".05 .05 .05"/></body>'
    more = '<geom type="plane" size="0 0 1" pos="0 0 -3"/>' + "".join(box.format(0.2 * i) for i in range(12))
    return robot(CONSTRAINED["a cable tied to a cord"].replace("</worldbody>", f"{more}</worldbody>")).model(2)


def room_of(model):
    return steel.Simulation(model)._batch.compiled.room


@pytest.fixture
def small_pool(monkeypatch):
    """After a call, the pool starts with room for a row or two."""
    estimate = capacity._entry_room
    return lambda: monkeypatch.setattr(capacity, "_entry_room", lambda *given: (estimate(*given)[0], 60))


@pytest.mark.parametrize("scene", [ropes, tendons])
@pytest.mark.parametrize("options", [{}, {"contact_warmstart": True, "drive_mode": "rows", "sensors": True}])
def test_a_pool_changes_no_bit(monkeypatch, scene, options):
    model = scene()
    sim = steel.Simulation(model)
    sim.step(24)
    layout = {name: sim._batch.buffers.values[f"scene.layout.{name}"] for name in ("pool_offset", "pool_max")}
    taken = sim._batch.buffers.read("scene.memory.workspace").view(np.int32)[layout["pool_offset"] + 3]
    assert 0 < taken <= layout["pool_max"]
    pooled = steel.rollout(model, seconds=0.2, enable_joint_limits=True, **options)
    monkeypatch.setattr(capacity, "_POOLED_SHARE", 0.0)
    assert not room_of(model).pool and not pooled.overflow.any()
    np.testing.assert_equal(vars(pooled), vars(steel.rollout(model, seconds=0.2, enable_joint_limits=True, **options)))


def test_boxes_do_not_reserve_the_width_of_a_rope_beside_them():
    """That would take six times the room of the two apart."""

    def words(builder):
        return capacity.workspace_words(capacity.layout(room_of(worlds(builder, ground=True)), 1, 0))

    assert words(rope_on_boxes(100, 20)) < 2 * (words(rope(100)) + words(grid(20, 20, 1, 0.25)))


def test_a_robot_alone_has_no_pool():
    assert not any(room_of(worlds(builder, ground=True)).pool for builder in (rope(60), scenes.robot("humanoid")))


@pytest.mark.parametrize("scene", [ropes, tendons])
def test_a_pool_that_is_used_up_grows(small_pool, scene):
    def ends():
        model = scene()
        sim = Sim(model).step(12)
        sim.solver.check_constraint_capacity()
        return vars(steel.rollout(model, seconds=0.1)), sim.state.joint_qd.numpy()

    right = ends()
    small_pool()
    np.testing.assert_equal(ends(), right)


def test_in_a_captured_step_it_says_what_would_do(small_pool):
    model = worlds(rope_on_boxes(), ground=True)
    small_pool()
    with pytest.raises(RuntimeError, match="articulation_constraint_max") as raised:
        replayed(model, 6)
    replayed(model, 6, **advised(raised.value))
