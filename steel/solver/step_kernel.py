"""The kernel of `SolverSteel.step`."""

import warp as wp

from steel.solver.collision.contacts import take_pipeline_contacts
from steel.solver.cpu_code import module_options
from steel.solver.dynamics.actuators import load_activations
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import has_extras, load, open_workspace, store
from steel.solver.sleeping.waking import load_sleep
from steel.solver.step import advance

wp.set_module_options(module_options(contiguous=False))


@wp.kernel(grid_stride=False)
def step_kernel(scene: Scene, dt: float, warn: bool, grows: bool) -> None:
    w = open_workspace(scene, wp.tid())
    if w.index < 0:
        return
    flagged = scene.memory.overflow[w.index]
    load(scene, w, scene.state.joint_q, scene.state.joint_qd)
    if has_extras(w):
        load_activations(scene, w, scene.state.act)
    load_sleep(scene, w, False)
    take_pipeline_contacts(scene, w)
    w.fresh = True
    advance(scene, w, dt, True)
    store(scene, w)
    if w.lane == 0:
        scene.memory.candidate_count[w.index] = 0
        if warn and not flagged and scene.memory.overflow[w.index] and not (grows and w.row_max < 0):
            wp.printf("steel: world %d dropped rows or contacts. check_constraint_capacity() says more.\n", w.index)
