"""How a GPU's memory is laid out, worked out on a machine that need not have one."""

import pytest
import warp as wp

import steel
from steel.bench import scenes
from steel.solver.lanes import BLOCKS
from steel.solver.model import capacity
from steel.solver.model.workspace import Subtree, words

pytestmark = pytest.mark.filterwarnings("ignore:Steel will not simulate")

PROCESSORS = 132  # an H100's
COUNTS = [4**power for power in range(9)]


def solver_of(scene):
    return steel.SolverSteel(scenes.model(scene, 1, 6, False, wp.get_device().alias))


def test_1024_chains_take_under_5_mb_and_few_reserve_nothing_for_many():
    solver = solver_of("chain")
    spills = [capacity.workspace_words(capacity.layout(solver._room, count, PROCESSORS)) / count for count in COUNTS]
    rest = solver._memory_bytes - solver._arrays["scene.memory.workspace"].capacity
    assert 1024 * (rest + 4 * spills[COUNTS.index(1024)]) <= 5e6
    assert spills[0] <= 1 < spills[-1]


def test_4096_quadrupeds_run_at_once():
    at = capacity.layout(solver_of("quadruped")._room, 4096, PROCESSORS)
    assert at["shared_words"] > 0 and at["worlds_per_block"] * BLOCKS * PROCESSORS >= 4096


def test_a_long_chain_keeps_shared_memory_unless_it_has_ground_to_lie_on():
    for scene, shared in (("long-chain", True), ("rope", False)):
        room = steel.SolverSteel(scenes.model(scene, 1, 96, False, wp.get_device().alias))._room
        assert (capacity.layout(room, 1024, PROCESSORS)["shared_words"] > 0) == shared


@pytest.mark.parametrize("scene", ["chain", "quadruped", "humanoid", "stack"])
def test_every_block_has_a_place_and_every_part_starts_on_16_bytes(scene):
    room = solver_of(scene)._room
    for count in COUNTS:
        at = capacity.layout(room, count, PROCESSORS)
        start, size = at["scratch_offset"], at["block_words"]
        assert start + max(at["near_blocks"] * size, room.links * words(Subtree)) <= at["coord_offset"]
        assert (room.blocks - at["near_blocks"]) * size <= at["global_words"]
        assert not any(at[name] % 4 for name in at if name.endswith(("_offset", "_words")))
