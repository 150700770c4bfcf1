"""Which contacts are a world's."""

import warp as wp

from steel.solver.lanes import stage
from steel.solver.model.scene import COLLIDED, Scene, ShapeInfo
from steel.solver.model.workspace import World, sync


@wp.func
def owner_world(a: ShapeInfo, b: ShapeInfo) -> int:
    """The world that solves a contact of two shapes, or -1 if neither can move."""
    return wp.max(a.world, b.world)


@stage
def candidate(s: wp.ref[Scene], w: wp.ref[World], k: int) -> int:
    """One of the world's contacts, without the mark that `allocate_contacts` may have left on it."""
    if w.alone:
        return k
    entry = s.memory.candidates[w.index * s.layout.candidate_max + k]
    return wp.where(entry < 0, ~entry, entry)


@stage
def take_pipeline_contacts(s: wp.ref[Scene], w: wp.ref[World]) -> None:
    """A lone world takes all of them. Among several, `binning.py` has listed each one's."""
    if s.contacts.counters.shape[0] == 0:
        return
    found = s.contacts.counters[0]
    room = s.contacts.shape0.shape[0]
    w.alone = s.layout.world_count == 1
    binned = wp.min(s.memory.candidate_count[w.index], s.layout.candidate_max)
    w.candidate_count = wp.where(w.alone, wp.min(found, room), binned)
    sync(w)
    if found > room or s.contacts.counters[2] != 0:  # the pipeline lost contacts, and any world may be short of them
        s.memory.overflow[w.index] = True
        s.memory.overflow[s.layout.world_count] = True
        wp.atomic_max(s.memory.demand, COLLIDED, wp.where(found > room, found, 0))
