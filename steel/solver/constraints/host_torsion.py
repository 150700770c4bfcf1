"""The torsion rows prepared in NumPy: a readable reference for what `torsion_rows.py` does on the device."""

import numpy as np
from newton import Contacts

from steel.solver.constraints.torsion_rows import SAME_PATCH


def prepare_torsion(contacts: Contacts, shape_radius: np.ndarray) -> dict[str, np.ndarray]:
    """For each contact: its patch, the axis that the patch's row turns about, and the row's lever.

    A patch is the contacts of two shapes that share a normal. Its lever is the larger of the two shapes' radii.
    """
    size = contacts.rigid_contact_max
    count = min(int(contacts.rigid_contact_count.numpy()[0]), size)
    shapes = np.column_stack([contacts.rigid_contact_shape0.numpy(), contacts.rigid_contact_shape1.numpy()])
    normals = contacts.rigid_contact_normal.numpy()

    group, axis, radius = np.zeros(size, np.int32), np.zeros((size, 3), np.float32), np.zeros(size, np.float32)
    patches: dict[tuple[int, int], list[int]] = {}
    for contact in range(count):
        leaders = patches.setdefault(tuple(shapes[contact]), [])
        leader = next((other for other in leaders if normals[other] @ normals[contact] > SAME_PATCH), contact)
        if leader == contact:
            leaders.append(contact)
        group[contact], axis[contact] = leader, normals[leader]
        radius[contact] = shape_radius[shapes[contact]].max()
    return {"group": group, "axis": axis, "radius": radius}
