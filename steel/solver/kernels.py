"""The kernel of `SolverSteel.step`."""

import warp as wp

from .gather import gather
from .kinematics import kinematics
from .lanes import MODULE_OPTIONS
from .scene import Scene
from .step import advance
from .workspace import enter, load, store, sync

wp.set_module_options(MODULE_OPTIONS)


@wp.kernel(grid_stride=False)
def step_kernel(scene: Scene, dt: float, warn: bool, undealt: wp.array[int]) -> None:
    """`undealt` is the pipeline's count of contacts if a lone world is to deal them itself, and is otherwise empty."""
    w = enter(scene, wp.tid())
    if w.index < 0:
        return
    if undealt.shape[0] > 0:
        found = scene.contacts
        most = scene.layout.candidate_max
        gather(undealt, found.shape0, found.shape1, scene.tables.shapes, scene.memory, most, w.lane, w.lanes)
        sync(w)
    flagged = scene.memory.overflow[w.index]
    w.candidate_count = wp.min(scene.memory.candidate_count[w.index], scene.layout.candidate_max)
    w.fresh = True
    load(scene, w, scene.state.joint_q, scene.state.joint_qd)
    kinematics(scene, w)
    advance(scene, w, dt, True)
    store(scene, w)
    if w.lane == 0:
        scene.memory.candidate_count[w.index] = 0
        if warn and not flagged and scene.memory.overflow[w.index]:
            wp.printf("steel: world %d dropped constraint rows. Raise articulation_constraint_max.\n", w.index)
