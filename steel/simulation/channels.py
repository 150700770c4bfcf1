"""The inputs that a formula may set before each step, and how the kernel writes them."""

import warp as wp

from steel.solver.lanes import stage
from steel.solver.model.scene import Scene

# A channel's kind is a position in this. Each names what a model has one entry for.
CHANNELS = {
    "joint_target_q": "coord",
    "joint_target_qd": "dof",
    "joint_f": "dof",
    "body_f": "body",
    "joint_enabled": "joint",
    "reset": "world",
    "ctrl": "actuators",
    "joint_friction": "dof",
    "adhesion": "shape",
}
# The kind of a channel that hands a formula of time to the controllers.
REGISTER = wp.constant(len(CHANNELS))


@wp.struct
class Channel:
    world: int
    kind: int
    index: int


@wp.struct
class Inputs:
    channels: wp.array[Channel]  # by world
    values: wp.array2d[float]  # channel × step; the last value is held
    channel_count: int
    reset: wp.array[float]  # a world returns to its start before each step for which this is 1


@stage
def write_input(s: wp.ref[Scene], inputs: wp.ref[Inputs], kind: int, index: int, value: float) -> None:
    if kind == 0:
        s.control.joint_target_q[index] = value
    elif kind == 1:
        s.control.joint_target_qd[index] = value
    elif kind == 2:
        s.control.joint_f[index] = value
    elif kind == 3:
        wrench = s.state.body_f[index // 6]
        wrench[index % 6] = value
        s.state.body_f[index // 6] = wrench
    elif kind == 4:
        s.model.joint_enabled[index] = value > 0.5
    elif kind == 5:
        inputs.reset[index] = value
    elif kind == 6:
        s.control.ctrl[index] = value
    elif kind == 7:
        s.model.joint_friction[index] = value
    else:
        s.properties.adhesion[index] = wp.max(value, 0.0)


@stage
def first_channel(inputs: wp.ref[Inputs], world: int) -> int:
    """Of this world or a later one, by bisection."""
    low = int(0)
    high = int(inputs.channel_count)
    while low < high:
        middle = (low + high) // 2
        if inputs.channels[middle].world < world:
            low = middle + 1
        else:
            high = middle
    return low
