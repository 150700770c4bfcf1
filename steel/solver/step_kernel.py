"""The kernel of `SolverSteel.step`."""

import warp as wp

from steel.solver.lanes import MODULE_OPTIONS
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import load, open_workspace, store
from steel.solver.step import advance

wp.set_module_options(MODULE_OPTIONS)


@wp.kernel(grid_stride=False)
def step_kernel(scene: Scene, dt: float, warn: bool, unbinned: wp.array[int]) -> None:
    """`unbinned` is the pipeline's count of contacts if a lone world is to take them all, and is otherwise empty."""
    w = open_workspace(scene, wp.tid())
    if w.index < 0:
        return
    w.alone = unbinned.shape[0] > 0
    found = scene.memory.candidate_count[w.index]
    room = scene.layout.candidate_max
    if w.alone:
        found = unbinned[0]
        room = scene.contacts.shape0.shape[0]
    flagged = scene.memory.overflow[w.index]
    load(scene, w, scene.state.joint_q, scene.state.joint_qd)
    w.candidate_count = wp.min(found, room)
    w.fresh = True
    advance(scene, w, dt, True)
    store(scene, w)
    if w.lane == 0:
        scene.memory.candidate_count[w.index] = 0
        if warn and not flagged and scene.memory.overflow[w.index]:
            wp.printf("steel: world %d dropped constraint rows. Raise articulation_constraint_max.\n", w.index)
        if w.alone and found > room:  # the pipeline lost contacts
            scene.memory.overflow[0] = True
            scene.memory.overflow[1] = True
