"""A contact's friction and compliance, from those of its two shapes."""

import warp as wp
from newton import ShapeFrictionMode

from steel.solver.constraints.compliance import compliance_in, is_soft
from steel.solver.lanes import stage
from steel.solver.model.scene import Compliance, Scene
from steel.solver.model.workspace import World, has_extras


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
    rule = s.settings[w.index].friction_combine
    if rule == 0.0 or shapes[0] == shapes[1]:
        return 0.5 * (x + y)
    if rule == 1.0 or rule == 3.0:
        return wp.where(rule == 1.0, wp.min(x, y), wp.max(x, y))
    return wp.where(rule == 2.0, x * y, wp.sqrt(x * y))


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
