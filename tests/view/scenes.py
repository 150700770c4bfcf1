"""Small scenes and experiments for the explorer's tests."""

import newton
import numpy as np
import warp as wp

import steel
from steel import signals as s

MARKUP = "</script><img src=x id=injected>"


def arm():
    builder = newton.ModelBuilder()
    link = builder.add_link()
    builder.add_shape_box(link, hx=0.2, hy=0.02, hz=0.02)
    hinge = builder.add_joint_revolute(
        -1, link, axis=(0, 1, 0), parent_xform=wp.transform((0, 0, 0.5)), child_xform=wp.transform((-0.2, 0, 0))
    )
    builder.add_articulation([hinge])
    builder.joint_q[0] = 1.0
    return builder


def every_shape():
    builder, still = newton.ModelBuilder(), newton.ModelBuilder.ShapeConfig(has_shape_collision=False)
    builder.add_ground_plane(cfg=still)
    corners = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)]
    tetrahedron = newton.Mesh(np.array(corners, float), [0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3])
    shapes = [
        (builder.add_shape_sphere, {"radius": 0.1}),
        (builder.add_shape_capsule, {"radius": 0.05, "half_height": 0.1}),
        (builder.add_shape_ellipsoid, {"rx": 0.1, "ry": 0.05, "rz": 0.2}),
        (builder.add_shape_cylinder, {"radius": 0.1, "half_height": 0.15}),
        (builder.add_shape_cylinder, {"radius": 0.1, "half_height": 0.15, "barrel_radius": 0.25}),
        (builder.add_shape_box, {"hx": 0.1, "hy": 0.15, "hz": 0.05}),
        (builder.add_shape_cone, {"radius": 0.1, "half_height": 0.2}),
        (builder.add_shape_mesh, {"mesh": tetrahedron, "scale": (0.2, 0.3, 0.4)}),
        (builder.add_shape_convex_hull, {"mesh": tetrahedron, "scale": (0.2, 0.2, 0.2)}),
    ]
    for i, (add, size) in enumerate(shapes):
        add(builder.add_body(xform=wp.transform((0.4 * i, 0, 0.5))), cfg=still, **size)
    builder.add_shape_plane(xform=wp.transform((0, 0, 0.1)), width=0.4, length=0.6, cfg=still)
    terrain = newton.Heightfield(np.array([[0, 0.1], [0.2, 0.05]], np.float32), 2, 2, hx=0.3, hy=0.2)
    builder.add_shape_heightfield(xform=wp.transform((1, 0, 0)), heightfield=terrain, cfg=still)
    return builder


def napkin():
    """A loose particle, and a cloth of 3 × 3 that is 0.5 m wide."""
    builder = newton.ModelBuilder()
    builder.add_particle((0.25, 0.25, 1), (0, 0, 0), 1.0, radius=0.01)
    cells = {"dim_x": 2, "dim_y": 2, "cell_x": 0.25, "cell_y": 0.25, "particle_radius": 0.01}
    builder.add_cloth_grid(pos=(0, 0, 0.5), rot=wp.quat_identity(), vel=(0, 0, 0), mass=0.1, **cells)
    return builder


def sprung(**changes):
    """Two arms whose explicit spring diverges past about 7,900 N·m/rad. Every name that a user gives is markup."""
    stiffness = steel.Slider("stiffness", 2, 0, 20_000, log=True, floor=1, unit=MARKUP, label=MARKUP, limit=7900)
    damping = steel.Slider("damping", 0.01, 0, 0.1)
    mode = steel.Choice("mode", {"explicit": MARKUP, "implicit": "implicit"})
    gravity = steel.Choice("gravity", [True, False])
    sets = {"joint_stiffness": stiffness, "joint_damping": damping}
    description = {
        "title": MARKUP,
        "seconds": 2,
        "sets": {"spring_mode": mode, ("gravity", ..., 2): -9.81 * gravity},
        "plots": [
            steel.Plot(f"={MARKUP}", s.q(0), unit="rad", theory=np.cos(s.t), band=(-0.1, 0.1), band_label=MARKUP)
        ],
        "readouts": [
            steel.Readout(MARKUP, s.max(s.q(0)), theory=1.0),
            steel.Readout("Ends", s.diverged_at, blank="never"),
        ],
        "tries": [steel.Try(MARKUP, stiffness=20_000), steel.Try("Soft", stiffness=1)],
        "map": steel.Map(stiffness, damping, s.max(s.q(0)), label=MARKUP, boundary=stiffness < 7900, cells=(6, 4)),
    }
    variants = [steel.Variant(MARKUP, arm(), sets=sets), steel.Variant("free", arm())]
    return steel.Experiment("arms", variants, **description | changes)
