"""The tables of a model's actuators, tendons and pairs of shapes with overrides, by world."""

import numpy as np
from newton import Model

from steel.solver.arrays import host, length, record_type, records
from steel.solver.model.scene import ActuatorInfo, OverrideInfo, TendonInfo, TermInfo


def _looked_up(values: np.ndarray, index: np.ndarray) -> np.ndarray:
    return np.append(values, -1)[index]


def transmissions(
    model: Model, links: np.ndarray, link_world: np.ndarray, bodies: dict[str, np.ndarray], shapes: np.ndarray
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """The tables by name, and the columns of `WorldInfo` that say where each world's rows are."""
    if not length(model, "body_gravcomp"):  # it has none of these attributes
        kinds = {"terms": TermInfo, "tendons": TendonInfo, "actuators": ActuatorInfo, "overrides": OverrideInfo}
        none = {
            f"{name}_{what}": np.zeros(1, int)
            for name in ("tendon", "actuator", "override")
            for what in ("start", "count")
        }
        return {name: np.zeros(0, record_type(kind)) for name, kind in kinds.items()}, none
    counts = links["dof_count"]
    within = np.arange(counts.sum()) - (np.cumsum(counts) - counts).repeat(counts)
    dofs = {name: np.full(model.joint_dof_count, -1) for name in ("local", "world")}
    dofs["local"][links["qd_start"].repeat(counts) + within] = links["dof"].repeat(counts) + within
    dofs["world"][links["qd_start"].repeat(counts) + within] = link_world.repeat(counts)

    tendon, dof, a, b = (host(model, f"term_{name}", int) for name in ("tendon", "dof", "body_a", "body_b"))
    is_equality = host(model, "tendon_is_equality", int)
    tendon_world = np.zeros(len(is_equality), int)
    for world in (_looked_up(dofs["world"], dof), _looked_up(bodies["world"], a), _looked_up(bodies["world"], b)):
        np.maximum.at(tendon_world, tendon, world)
    terms = records(
        TermInfo,
        kind=host(model, "term_kind", int),
        dof=_looked_up(dofs["local"], dof),
        link_a=_looked_up(bodies["link"], a),
        link_b=_looked_up(bodies["link"], b),
        **{name: host(model, f"term_{name}").reshape(-1, 3) for name in "abc"},
    )
    index = np.arange(len(is_equality))
    first, count = np.searchsorted(tendon, index), np.bincount(tendon, minlength=len(index))
    tendons = records(TendonInfo, index=index, term_start=first, term_count=count, is_equality=is_equality)

    dof, tendon = host(model, "actuator_dof", int), host(model, "actuator_tendon", int)
    actuators = records(
        ActuatorInfo,
        index=np.arange(len(dof)),
        dof=_looked_up(dofs["local"], dof),
        tendon=_looked_up(np.argsort(np.argsort(tendon_world, kind="stable")), tendon),
        dynamics=host(model, "actuator_dynamics", int),
        early=host(model, "actuator_early", int),
    )
    actuator_world = np.maximum(_looked_up(dofs["world"], dof), _looked_up(tendon_world, tendon))

    low, high = np.sort([host(model, "pair_shape0", int), host(model, "pair_shape1", int)], axis=0)
    overrides = records(OverrideInfo, index=np.arange(len(low)), shape0=low, shape1=high)

    tables = {"terms": terms}
    columns: dict[str, np.ndarray] = {}
    for name, table, world in (
        ("tendon", tendons, tendon_world),
        ("actuator", actuators, actuator_world),
        ("override", overrides, np.maximum(shapes["world"][low], shapes["world"][high])),
    ):
        count = np.bincount(np.maximum(world, 0), minlength=model.world_count)
        tables[f"{name}s"] = table[np.argsort(world, kind="stable")]
        columns |= {f"{name}_start": np.cumsum(count) - count, f"{name}_count": count}
    return tables, columns
