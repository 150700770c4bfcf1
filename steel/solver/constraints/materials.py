"""A contact's friction, restitution, compliance and adhesion, from those of its two shapes."""

import warp as wp
from newton import ShapeFrictionMode

from steel.solver.constraints.compliance import compliance_in, is_soft
from steel.solver.lanes import extended, stage
from steel.solver.model.scene import Compliance, Scene, property_of
from steel.solver.model.workspace import World, has_extras

# Adhesion acts over at least this gap [m].
ADHESION_REACH = wp.constant(1.0e-3)


@wp.func
def combined(rule: float, x: float, y: float) -> float:
    """By the choices of `friction_combine`."""
    if rule == 0.0:
        return 0.5 * (x + y)
    if rule == 1.0 or rule == 3.0:
        return wp.where(rule == 1.0, wp.min(x, y), wp.max(x, y))
    return wp.where(rule == 2.0, x * y, wp.sqrt(x * y))


@stage
def override_of(s: wp.ref[Scene], w: wp.ref[World], a: int, b: int) -> int:
    """The pair of shapes' own entry, or -1."""
    for i in range(w.info.override_start, w.info.override_start + w.info.override_count):
        pair = s.tables.overrides[i]
        if pair.shape0 == wp.min(a, b) and pair.shape1 == wp.max(a, b):
            return pair.index
    return -1


@stage
def deciding_shapes(s: wp.ref[Scene], w: wp.ref[World], a: int, b: int) -> wp.vec2i:
    """Both shapes, or twice the one of higher priority."""
    if has_extras(w):
        lead = s.extras.shape_priority[a] - s.extras.shape_priority[b]
        return wp.vec2i(wp.where(lead < 0, b, a), wp.where(lead > 0, a, b))
    return wp.vec2i(a, b)


@stage
def contact_mu(s: wp.ref[Scene], w: wp.ref[World], a: int, b: int) -> float:
    if has_extras(w):
        pair = override_of(s, w, a, b)
        if pair >= 0:
            return s.extras.pair_mu[pair]
    shapes = deciding_shapes(s, w, a, b)
    modes = s.model.shape_material_friction_mode
    rubs = modes[shapes[0]] | modes[shapes[1]] != ShapeFrictionMode.NONE
    x = wp.where(rubs, s.model.shape_material_mu[shapes[0]], 0.0)
    y = wp.where(rubs, s.model.shape_material_mu[shapes[1]], 0.0)
    return combined(wp.where(shapes[0] == shapes[1], 0.0, s.settings[w.index].friction_combine), x, y)


@stage
def angular_friction(s: wp.ref[Scene], w: wp.ref[World], a: int, b: int) -> wp.vec2:
    """The torsional and the rolling coefficient [m]. Either shape turns each on, and the larger value counts."""
    shapes = deciding_shapes(s, w, a, b)
    mode = s.model.shape_material_friction_mode[shapes[0]] | s.model.shape_material_friction_mode[shapes[1]]
    torsional = s.properties.shape_material_mu_torsional
    rolling = s.properties.shape_material_mu_rolling
    mu = wp.vec2()
    if mode & ShapeFrictionMode.SLIDING_TORSIONAL == ShapeFrictionMode.SLIDING_TORSIONAL:
        mu[0] = wp.max(torsional[shapes[0]], torsional[shapes[1]])
    if mode & ShapeFrictionMode.SLIDING_ROLLING == ShapeFrictionMode.SLIDING_ROLLING:
        mu[1] = wp.max(rolling[shapes[0]], rolling[shapes[1]])
    return mu * s.settings[w.index].contact_friction_scale


@stage
def contact_restitution(s: wp.ref[Scene], w: wp.ref[World], a: int, b: int) -> float:
    restitution = s.model.shape_material_restitution
    return wp.min(combined(s.settings[w.index].restitution_combine, restitution[a], restitution[b]), 1.0)


@stage
def adhesion_across(s: wp.ref[Scene], a: int, b: int, gap: float) -> float:
    """The pull-off force of one contact [N]."""
    force = property_of(s.properties.adhesion, a, 0.0) + property_of(s.properties.adhesion, b, 0.0)
    if force > 0.0 and gap > ADHESION_REACH:
        return wp.where(gap < s.properties.shape_material_ka[a] + s.properties.shape_material_ka[b], force, 0.0)
    return force


@stage
def is_hydroelastic(s: wp.ref[Scene], w: wp.ref[World], c: int) -> bool:
    wanted = extended() and s.settings[w.index].contact_compliance != 0.0
    return wanted and property_of(s.contacts.stiffness, c, 0.0) > 0.0


@stage
def contact_spring(s: wp.ref[Scene], w: wp.ref[World], c: int) -> wp.vec2:
    """A contact's stiffness [N/m] and damping [N·s/m], of its two shapes in series. No stiffness is rigid."""
    if is_hydroelastic(s, w, c):
        return wp.vec2(s.contacts.stiffness[c], wp.max(property_of(s.contacts.damping, c, 0.0), 0.0))
    a = s.contacts.shape0[c]
    b = s.contacts.shape1[c]
    ka = property_of(s.properties.contact_stiffness, a, 0.0)
    kb = property_of(s.properties.contact_stiffness, b, 0.0)
    if not ka + kb > 0.0:
        return wp.vec2()
    # Each takes a share of the depth, and its spring and damper count with the square of that.
    share = wp.where(ka == 0.0, 0.0, wp.where(kb == 0.0, 1.0, kb / (ka + kb)))
    of_a = wp.vec2(ka, property_of(s.properties.contact_damping, a, 0.0))
    of_b = wp.vec2(kb, property_of(s.properties.contact_damping, b, 0.0))
    return of_a * (share * share) + of_b * ((1.0 - share) * (1.0 - share))


@stage
def max_depenetration(s: wp.ref[Scene], shape: int) -> float:
    cap = property_of(s.properties.rigid_body_max_depenetration_velocity, s.tables.shapes[shape].body, wp.inf)
    return wp.where(cap > 0.0, cap, wp.inf)


@stage
def contact_compliance(s: wp.ref[Scene], w: wp.ref[World], a: int, b: int) -> Compliance:
    """The mean, in which a rigid shape has no say. The inverse masses add up."""
    if not has_extras(w):
        return Compliance()
    shapes = deciding_shapes(s, w, a, b)
    x = compliance_in(s, w, s.extras.shape_compliance, shapes[0])
    y = compliance_in(s, w, s.extras.shape_compliance, shapes[1])
    mixed = (x + y) * wp.where(is_soft(x) and is_soft(y), 0.5, 1.0)
    if is_soft(x) and is_soft(y) and wp.min(x[0], y[0]) <= 0.0:  # a stiffness and a damping, both negated
        mixed[0] = wp.min(x[0], y[0])
        mixed[1] = wp.min(x[1], y[1])
    pair = override_of(s, w, a, b)
    if pair >= 0:
        mixed = compliance_in(s, w, s.extras.pair_compliance, pair)
    mixed[7] = s.extras.shape_compliance[a][7] + s.extras.shape_compliance[b][7]
    return mixed
