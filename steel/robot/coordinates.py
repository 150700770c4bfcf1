"""Between MuJoCo's `qpos` and `qvel` and Newton's `joint_q` and `joint_qd`.

MuJoCo puts a quaternion's w first, and takes the angular velocity of a ball or free joint in the child's frame. Its
free joint has the velocity of the body's origin, where Newton's has that of the centre of mass.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from newton import JointType, ModelBuilder


def _parts(builder: ModelBuilder, joints: Sequence[int]) -> Iterator[tuple[int, np.ndarray, np.ndarray, bool]]:
    """Each joint, its coordinates and DOFs, and whether those end in a quaternion and an angular velocity."""
    for joint in joints:
        spherical = builder.joint_type[joint] in (JointType.BALL, JointType.FREE)
        count = sum(builder.joint_dof_dim[joint])
        coords = builder.joint_q_start[joint] + np.arange(count + spherical)
        yield joint, coords, builder.joint_qd_start[joint] + np.arange(count), spherical


def coordinate_order(builder: ModelBuilder, joints: Sequence[int]) -> np.ndarray:
    """The place in `joint_q` of each entry of `qpos`."""
    parts = [np.append(q[:-4], np.roll(q[-4:], 1)) if turns else q for _, q, _, turns in _parts(builder, joints)]
    return np.concatenate([np.zeros(0, int), *parts])


def rotated(quaternion: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """By an x, y, z, w quaternion."""
    axis, w = quaternion[..., :3], quaternion[..., 3:]
    return vector + 2 * np.cross(axis, np.cross(axis, vector) + w * vector)


def to_qpos(builder: ModelBuilder, joints: Sequence[int], joint_q: np.ndarray) -> np.ndarray:
    return joint_q[..., coordinate_order(builder, joints)].astype(float)


def to_qvel(builder: ModelBuilder, joints: Sequence[int], joint_q: np.ndarray, joint_qd: np.ndarray) -> np.ndarray:
    parts = [joint_qd[..., :0].astype(float)]
    for joint, coords, dofs, spherical in _parts(builder, joints):
        speeds, turn = joint_qd[..., dofs].astype(float), joint_q[..., coords[-4:]]
        if builder.joint_type[joint] == JointType.FREE:
            com = rotated(turn, np.array(builder.body_com[builder.joint_child[joint]]))
            speeds[..., :3] -= np.cross(speeds[..., 3:], com)
        if spherical:
            speeds[..., -3:] = rotated(turn * [-1, -1, -1, 1], speeds[..., -3:])
        parts.append(speeds)
    return np.concatenate(parts, axis=-1)


def from_mujoco(
    builder: ModelBuilder, joints: Sequence[int], qpos: np.ndarray, qvel: np.ndarray
) -> dict[str, np.ndarray]:
    """`joint_q` and `joint_qd` for one state. Joints that are not listed keep the builder's."""
    joint_q, joint_qd, start = np.array(builder.joint_q, float), np.array(builder.joint_qd, float), 0
    joint_q[coordinate_order(builder, joints)] = qpos
    for joint, coords, dofs, spherical in _parts(builder, joints):
        speeds, start = np.array(qvel[start : start + len(dofs)], float), start + len(dofs)
        if spherical:
            turn = joint_q[coords[-4:]] / np.linalg.norm(joint_q[coords[-4:]])
            speeds[-3:] = rotated(turn, speeds[-3:])
            if builder.joint_type[joint] == JointType.FREE:
                speeds[:3] += np.cross(
                    speeds[3:], rotated(turn, np.array(builder.body_com[builder.joint_child[joint]]))
                )
        joint_qd[dofs] = speeds
    return {"joint_q": joint_q, "joint_qd": joint_qd}
