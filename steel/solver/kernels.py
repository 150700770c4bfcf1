"""The launches of `SolverSteel.step`: one deals the pipeline's contacts out to their worlds, and one steps them."""

import warp as wp

from .kinematics import kinematics
from .lanes import MODULE_OPTIONS
from .scene import Scene
from .step import advance
from .workspace import enter, load, store

wp.set_module_options(MODULE_OPTIONS)


@wp.kernel(grid_stride=False)
def step_kernel(scene: Scene, dt: float, warn: bool) -> None:
    w = enter(scene, wp.tid())
    if w.index < 0:
        return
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
