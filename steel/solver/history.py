"""What a world remembers from step to step besides its state, and how that is cleared."""

import warp as wp

from steel.solver.lanes import extended, stage
from steel.solver.model.scene import Reaction, Scene, Sleeper


@stage
def clear_history(s: wp.ref[Scene], world: int) -> None:
    s.memory.anchor_count[world] = 0
    for c in range(world * s.layout.coord_max, (world + 1) * s.layout.coord_max):
        s.memory.remainders[c] = wp.vec3()
    if extended() and s.memory.reactions.shape[0] > 0:
        info = s.tables.worlds[world]
        for i in range(info.link_start, info.link_start + info.link_count):
            s.memory.reactions[s.tables.links[i].joint] = Reaction()
        for i in range(info.closure_start, info.closure_start + info.closure_count):
            s.memory.reactions[s.tables.closures[i].joint] = Reaction()
    if extended() and s.layout.has_sleep != 0:
        s.memory.dormant_count[world] = 0
        for i in range(world * s.layout.link_max, (world + 1) * s.layout.link_max):
            s.memory.sleepers[i] = Sleeper()
