"""Small experiments that between them use every way in which a parameter reaches the kernel."""

import newton
import numpy as np
import warp as wp

import steel
from steel import signals as s
from tests.robot.mjcf_scenes import CONSTRAINED, SMOOTH, robot
from tests.simulation.control_scenes import every_block
from tests.simulation.test_large_worlds import pile
from tests.simulation.test_simulation import shared_platform
from tests.solver.convex import heap
from tests.solver.support import worlds
from tests.solver.test_closures import crank_pair, geared
from tests.solver.test_properties import equipped_tree, random_options
from tests.solver.test_spin import gimbal, tumbler


def chain(links=1):
    builder = newton.ModelBuilder()
    for i in range(links):
        builder.add_shape_capsule(builder.add_link(), radius=0.03, half_height=0.1)
        builder.add_joint_revolute(
            i - 1,
            i,
            axis=(0, 1, 0),
            parent_xform=wp.transform((0, 0, -0.15 if i else 1.0)),
            child_xform=wp.transform((0, 0, 0.15)),
            actuator_mode=newton.JointTargetMode.POSITION,
        )
    builder.add_articulation(list(range(links)))
    builder.joint_q[0] = 0.8
    return builder


def arms():
    stiffness = steel.Slider("stiffness", 2, -1, 1e5)
    mass = steel.Slider("mass", 0.7, 0, 5)
    rate = steel.Slider("rate", 240, 0, 960)
    sway = steel.Slider("sway", 0.3, 0, 1)
    links = steel.Choice("links", [1, 3])
    integrator = steel.Choice("integrator", ["euler", "stable"])
    driven = {"joint_target_ke": 20, "joint_target_kd": 1, ("joint_target_q", 0): sway * np.sin(4 * s.t)}
    return steel.Experiment(
        "arms",
        [
            steel.Variant("Sprung", chain, sets={"joint_stiffness": stiffness, "mass": mass}),
            steel.Variant("Driven", chain, sets={**driven, ("joint_f", 0): sway}, options={"drive_mode": "rows"}),
        ],
        seconds=1,
        sets={"dt": 1 / rate, "integrator": integrator},
        parameters=[links],
        plots=[steel.Plot("Angle", s.q(0))],
    )


def boxes():
    world = newton.ModelBuilder()
    world.add_shape_box(world.add_body(xform=wp.transform((0, 0, 0.15))), hx=0.1, hy=0.1, hz=0.1)
    world.add_shape_sphere(world.add_body(xform=wp.transform((0, 1, 0.3))), radius=0.1)
    world.joint_qd[0] = world.joint_qd[6] = 1.5
    builder = newton.ModelBuilder()
    builder.replicate(world, 2)
    builder.add_ground_plane()
    variants = [
        steel.Variant("Roomy", builder),
        steel.Variant("Cramped", builder, options={"articulation_constraint_max": 0, "free_body_constraint_max": 3}),
    ]
    return steel.Experiment("boxes", variants, seconds=0.6, sets={"shape_material_mu": steel.Slider("mu", 0.5, 0, 1)})


def hulls():
    return steel.Experiment(
        "hulls", heap(), seconds=1.5, sets={("shape_scale", 3, 1): steel.Slider("width", 1, 0.5, 2)}
    )


def swing(label="Arm"):
    variant = steel.Variant(label, chain(), sets={"joint_armature": steel.Slider("armature", 0, 0, 1)})
    return steel.Experiment("swing", [variant], seconds=1, readouts=[steel.Readout("Last angle", s.last(s.q(0)))])


def measured_in_python():
    def height(trajectory):
        return trajectory.body_q[:, 0, 2]

    sets = {"joint_armature": steel.Slider("armature", 0, 0, 1)}
    return steel.Experiment("heights", chain(), seconds=1, sets=sets, plots=[steel.Plot("Height", height)])


def oddities():
    """What takes the solver's rarer paths, with a warm start: gimbals, loops, a far world and a shared platform."""
    far = tumbler("offset child")
    far.joint_q[0] = 3000.0
    odd = worlds(far, tumbler("offset ball"), gimbal("d6", qd=(0.3, 8.0, 0)), crank_pair(f=1.0), geared("follower"))
    variants = [steel.Variant("odd", odd), steel.Variant("stable", odd, options={"integrator": "stable"})]
    variants.append(steel.Variant("platform", shared_platform(), options={"contact_warmstart": True}))
    return steel.Experiment("oddities", variants, seconds=1, sets={"baumgarte": steel.Slider("beta", 0.2, 0, 1)})


def equipped():
    """Every attribute of bodies, shapes and joints under random options, and a pile whose islands fall asleep."""
    variants = [
        steel.Variant(
            str(seed), worlds(equipped_tree(seed), ground=True), options=random_options(seed, enable_joint_limits=True)
        )
        for seed in range(3)
    ]
    sleeping = {"enable_sleeping": True, "sleep_quiet_time": 0.05}
    variants.append(steel.Variant("pile", worlds(pile(), ground=True), options=sleeping))
    return steel.Experiment("equipped", variants, seconds=1, sets={"baumgarte": steel.Slider("beta", 0.2, 0, 1)})


def loaded_robots():
    """Actuators, tendons, a fluid, soft constraints and each integrator."""
    names = ["activations", "a thruster in a wind", "a ball's motors", "a cord's range", "limits and friction", "weld"]
    robots = {name: robot((SMOOTH | CONSTRAINED)[name]) for name in [*names, "RK4", "implicit servos"]}
    variants = [steel.Variant(name, loaded.model(), options=loaded.options) for name, loaded in robots.items()]
    sets = {"ctrl": steel.Slider("push", 0.5, 0, 1) * s.t}
    return steel.Experiment("loaded", variants, seconds=1, dt=0.002, sets=sets)


def controlled():
    rate, delay = steel.Slider("rate", 70, -1, 240), steel.Slider("delay", 0.013, -1, 1)
    sets = every_block(steel.Slider("kp", 3, 0, 10), rate, delay)
    scene, plots = worlds(chain(2), chain(2)), [steel.Plot("Effort", sets["joint_f"])]
    return steel.Experiment(
        "controlled", scene, seconds=1, sets=sets, options={"enable_joint_friction": True}, plots=plots
    )
