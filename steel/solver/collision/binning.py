"""Small kernels around the step, in a module of their own so that a rollout need not compile the step's."""

import warp as wp
from newton import Contacts

from steel.solver.collision.contacts import owner_world
from steel.solver.compile import block_dim
from steel.solver.history import clear_history
from steel.solver.model.scene import CANDIDATES, Memory, Scene, Tables

wp.set_module_options({"enable_backward": False})


@wp.kernel(grid_stride=False)
def bin_contacts_kernel(
    count: wp.array[int],
    shape0: wp.array[int],
    shape1: wp.array[int],
    tables: Tables,
    memory: Memory,
    candidate_max: int,
    threads: int,
) -> None:
    """List each of the pipeline's contacts under its world. The order is left to `ordering.row_order`."""
    thread = wp.tid()
    shapes = tables.shapes
    for c in range(thread, wp.min(count[0], shape0.shape[0]), threads):
        if shape0[c] < 0 or shape1[c] < 0:
            continue
        a = shapes[shape0[c]].world
        b = shapes[shape1[c]].world
        world = owner_world(shapes[shape0[c]], shapes[shape1[c]])
        if world < 0:
            continue
        if a >= 0 and b >= 0 and a != b:  # a dynamic body outside every world touches one that is not world 0's
            memory.overflow[world] = True
            continue
        place = wp.atomic_add(memory.candidate_count, world, 1)
        if place < candidate_max:
            memory.candidates[world * candidate_max + place] = c
        else:
            memory.overflow[world] = True
            wp.atomic_max(memory.demand, CANDIDATES, place + 1)


def bin_contacts(contacts: Contacts, scene: Scene, device: wp.Device) -> None:
    threads = min(contacts.rigid_contact_max, 1 << 17) if device.is_cuda else 1
    found = [contacts.rigid_contact_count, contacts.rigid_contact_shape0, contacts.rigid_contact_shape1]
    inputs = [*found, scene.tables, scene.memory, scene.layout.candidate_max, threads]
    wp.launch(bin_contacts_kernel, threads, inputs, device=device, block_dim=block_dim(device), record_tape=False)


@wp.kernel
def reset_worlds(scene: Scene, mask: wp.array[wp.bool], globals_move: bool) -> None:
    """Clear the history and the flags of the masked worlds, or of all when the mask is empty."""
    world = wp.tid()
    last = scene.layout.world_count
    for kind in range(wp.where(mask.shape[0] == 0 and world == 0, scene.memory.demand.shape[0], 0)):
        scene.memory.demand[kind] = 0
    if mask.shape[0] == 0 or mask[world] or (world == 0 and globals_move and mask[last]):
        scene.memory.overflow[world] = False
        if world < last:
            scene.memory.singular[world] = 0
            clear_history(scene, world)
