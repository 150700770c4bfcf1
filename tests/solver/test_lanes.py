"""The GPU's sharing of a world among lanes changes no bit of a result. The CPU emulates them."""

import ctypes
import functools
from pathlib import Path

import numpy as np
import pytest
import warp as wp

import steel
from steel.bench import scenes
from steel.publish.standalone import compile_with_zig, kernel_source
from steel.simulation import compiled, launch
from steel.solver.model import capacity
from tests.publish.scenes import chain
from tests.robot.mjcf_scenes import CONSTRAINED, SMOOTH, robot
from tests.simulation.control_scenes import every_block
from tests.simulation.test_energy_gain import turntable_pendulum
from tests.simulation.test_large_worlds import grid, pile
from tests.simulation.test_sparse_rows import rope_on_boxes
from tests.solver.convex import heap
from tests.solver.support import worlds
from tests.solver.test_closures import crank_pair, geared
from tests.solver.test_properties import SEEDS, busy_tree, equipped_tree, random_options
from tests.solver.test_spin import gimbal, tumbler

pytestmark = pytest.mark.filterwarnings("ignore:Steel will not simulate")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    head, tail = Path(__file__).with_name("lanes.cpp").read_text().split("// THE KERNEL")
    before, include, after = kernel_source().partition('#include "deterministic.h"\n')  # the last of Warp's headers
    flags, target = ["-shared", "-O1", "-g0", "-ffp-contract=off"], tmp_path_factory.mktemp("lanes") / "lanes.so"
    return ctypes.CDLL(str(compile_with_zig(before + include + head + after + tail, flags, target)))


@pytest.fixture
def agree(request, monkeypatch):
    def on_lanes(launcher, steps, backwards):
        library, structs = request.getfixturevalue("library"), launcher._binding.arguments
        fields = [(f"_{i}", type(struct.__ctype__())) for i, struct in enumerate(structs)]
        packed = type("Arguments", (ctypes.Structure,), {"_fields_": fields})(*(s.__ctype__() for s in structs))
        layout = structs[0].layout
        for world in range(layout.world_count):
            block, group = divmod(world, layout.worlds_per_block)
            first = block * layout.threads + group * layout.lanes
            assert not library.run_world(ctypes.byref(packed), first, layout.lanes, backwards, layout.shared_words)

    def check(model, seconds, **options):
        right, laid = steel.rollout(model, seconds=seconds, **options), capacity.layout
        for processors, backwards in ((1000, False), (1000, True), (0.001, False), (0.001, True)):  # idle, and crowded
            with monkeypatch.context() as patch:
                patch.setattr(capacity, "layout", lambda room, count, _, sms=processors: laid(room, count, sms))
                patch.setattr(compiled.CompiledModel, "for_cpu", lambda same: same)
                patch.setattr(launch.Launcher, "_dispatch", functools.partialmethod(on_lanes, backwards=backwards))
                found = steel.rollout(model, seconds=seconds, **options)
            np.testing.assert_equal(vars(found), vars(right), f"{processors=}, {backwards=}")

    return check


@pytest.mark.parametrize("seed", SEEDS)
def test_random_trees(agree, seed):
    agree(worlds(busy_tree(seed), busy_tree(seed + 50, links=3), ground=True), 0.25, **random_options(seed))


@pytest.mark.parametrize("seed", range(4))
def test_trees_with_every_attribute(agree, seed):
    options = random_options(seed, enable_joint_limits=True)
    agree(worlds(equipped_tree(seed), equipped_tree(seed + 50), ground=True), 0.25, sensors=True, **options)


@pytest.mark.parametrize("scene", ["chain", "quadruped", "stack"])
def test_the_benchmarks_scenes(agree, device, scene):
    agree(scenes.model(scene, 2, 6, False, device.alias), 0.5, drive_mode="rows", enable_joint_limits=True)


def test_hulls_and_round_solids(agree):
    agree(worlds(heap(), heap()), 0.5)


@pytest.mark.parametrize("integrator", ["euler", "stable"])
def test_gimbals_closures_and_far_worlds(agree, integrator):
    far = tumbler("offset child")
    far.joint_q[0] = 3000.0
    scenes = [far, gimbal("hinges"), gimbal("d6"), geared("follower"), crank_pair(armature=0.2), turntable_pendulum()]
    agree(worlds(*scenes), 0.25, integrator=integrator)


@pytest.mark.parametrize(
    "name", ["activations", "a ball's motors", "an implicit servo on a tendon", "a cord's range", "weld"]
)
def test_actuators_tendons_and_soft_constraints(agree, name):
    loaded = robot((SMOOTH | CONSTRAINED)[name])
    model = loaded.model(2)
    if loaded.actuator_names:
        model.steel.ctrl.fill_(0.4)
    agree(model, 0.4, dt=loaded.dt, **loaded.options)


def test_controllers(agree):
    agree(worlds(chain(3), chain(3), ground=True), 0.5, inputs=every_block(), enable_joint_friction=True)


def test_a_controller_that_reads_the_energy_of_several_links(agree):
    law = -0.1 * steel.signals.energy * steel.signals.qd(0)
    agree(worlds(chain(3), ground=True), 0.2, inputs={("joint_f", 0): law})


def test_a_world_with_a_broad_phase(agree):
    agree(worlds(pile(), grid(4, 4, 2, 0.15), ground=True), 0.15, contact_warmstart=True)


def test_small_and_large_islands_that_sleep_and_wake(agree):
    options = {"enable_sleeping": True, "sleep_quiet_time": 0.02, "sensors": True}
    agree(worlds(pile(12), grid(3, 3, 2, 0.1), grid(3, 2, 2, 0.3), ground=True), 0.3, **options)


def test_a_world_too_large_for_shared_memory_on_a_whole_block_or_on_a_warp(agree):
    both = grid(4, 4, 2, 0.1)
    both.add_builder(pile(27), xform=wp.transform((1.0, 0.0, -0.01)))
    agree(worlds(both, ground=True), 0.05, fps=60, enable_sleeping=True, sleep_quiet_time=0.02)


@pytest.mark.parametrize(("links", "seconds"), [(20, 0.15), (70, 0.04)])  # the second has rows of every kind of visit
def test_rows_on_many_dofs(agree, links, seconds):
    rope = scenes.chain(links, 1.57, armature=0.001)
    rope.joint_X_p[0] = wp.transform((0.0, 0.0, 0.025))
    agree(worlds(rope, ground=True), seconds)


def test_wide_rows_in_a_pool(agree):
    agree(worlds(rope_on_boxes(24, 4), ground=True), 0.1)


def test_a_hand_that_keeps_its_contacts(agree):
    agree(worlds(scenes.hand(), ground=True), 0.4)


@pytest.mark.parametrize("scene", ["quadruped", "fallen-humanoid", "ant"])
def test_robots_whose_blocks_stay_in_registers(agree, device, scene):
    agree(scenes.model(scene, 1, 6, False, device.alias), 0.5, enable_joint_limits=True)
