"""A Newton model's dynamics as MuJoCo's C engine computes them, in float64.

Each MuJoCo body sits at its joint's child frame. A free joint is three slides and a ball, so it may have any mount.
"""

import mujoco
import numpy as np
from newton import JointType

from tests.solver.support import rotate

_INVERSE = np.array([-1, -1, -1, 1])
_IDENTITY = np.array([0, 0, 0, 0, 0, 0, 1.0])


def _compose(a, b):
    turn = np.zeros(4)
    mujoco.mju_mulQuat(turn, np.roll(a[3:], 1), np.roll(b[3:], 1))
    return np.concatenate([a[:3] + rotate(a[3:], b[:3]), np.roll(turn, -1)])


def _invert(pose):
    return np.concatenate([-rotate(pose[3:] * _INVERSE, pose[:3]), pose[3:] * _INVERSE])


class Oracle:
    def __init__(self, model):
        def read(name):
            return getattr(model, name).numpy().astype(float)

        self.kinds, self.children = model.joint_type.numpy(), model.joint_child.numpy()
        self.q_start, self.qd_start = model.joint_q_start.numpy(), model.joint_qd_start.numpy()
        self.seats, self.coms = read("joint_X_c"), []
        spec = mujoco.MjSpec()
        spec.option.gravity = read("gravity")[0]
        bodies = {-1: (spec.worldbody, _IDENTITY)}
        for j, (child, seat) in enumerate(zip(self.children, self.seats, strict=True)):
            parent, parent_seat = bodies[model.joint_parent.numpy()[j]]
            pose, back = _compose(_invert(parent_seat), read("joint_X_p")[j]), _invert(seat)
            body = parent.add_body(name=f"b{j}", pos=pose[:3], quat=np.roll(pose[3:], 1), explicitinertial=True)
            turn = rotate(back[3:], np.eye(3)).T
            moments, axes = np.linalg.eigh(turn @ read("body_inertia")[child] @ turn.T)
            principal = np.zeros(4)
            mujoco.mju_mat2Quat(principal, (axes * np.sign(np.linalg.det(axes))).ravel())
            self.coms.append(back[:3] + turn @ read("body_com")[child])
            body.ipos, body.iquat, body.inertia = self.coms[-1], principal, moments + 1e-12
            body.mass = read("body_mass")[child] + 1e-12
            bodies[child] = body, seat
            for k, dof in enumerate(range(self.qd_start[j], self.qd_start[j + 1])):
                form = mujoco.mjtJoint.mjJNT_SLIDE
                if k >= model.joint_dof_dim.numpy()[j, 0]:
                    form = mujoco.mjtJoint.mjJNT_BALL if self._turns_freely(j) else mujoco.mjtJoint.mjJNT_HINGE
                joint = body.add_joint(name=f"j{j}_{k}", type=form, armature=read("joint_armature")[dof])
                if form == mujoco.mjtJoint.mjJNT_BALL:
                    break
                joint.axis = read("joint_axis")[dof]
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)

    def _turns_freely(self, j):
        return self.kinds[j] in (JointType.BALL, JointType.FREE)

    def _joints(self):
        """For each joint that moves: its index, and its slices of Newton's q and qd and of MuJoCo's."""
        for j in np.flatnonzero(np.diff(self.qd_start)):
            first = self.model.joint(f"j{j}_0")
            coords, dofs = np.arange(*self.q_start[j : j + 2]), np.arange(*self.qd_start[j : j + 2])
            yield j, coords, dofs, first.qposadr[0] + coords - coords[0], first.dofadr[0] + dofs - dofs[0]

    def _set(self, q, qd):
        for j, coords, dofs, their_coords, their_dofs in self._joints():
            place, rate = q[coords].copy(), qd[dofs].copy()
            if self._turns_freely(j):
                turn = q[coords[-4:]]
                if self.kinds[j] == JointType.FREE:
                    rate[:3] -= np.cross(rate[3:], rotate(turn, self.coms[j]))
                place[-4:], rate[-3:] = np.roll(turn, 1), rotate(turn * _INVERSE, rate[-3:])
            self.data.qpos[their_coords], self.data.qvel[their_dofs] = place, rate

    def poses(self, q):
        """Newton's `body_q`."""
        self._set(q, np.zeros(self.model.nv))
        mujoco.mj_kinematics(self.model, self.data)
        poses = np.zeros((len(self.children), 7))
        for j, child in enumerate(self.children):
            body = self.data.body(f"b{j}")
            poses[child] = _compose(np.concatenate([body.xpos, np.roll(body.xquat, -1)]), _invert(self.seats[j]))
        return poses

    def acceleration(self, q, qd, joint_f=None, body_f=None):
        """The rate of change of Newton's `joint_qd`. `joint_f` on a free joint is left out."""
        self._set(q, qd)
        self.data.qfrc_applied = 0.0
        for j, coords, dofs, _, their_dofs in self._joints():
            if joint_f is not None and self.kinds[j] != JointType.FREE:
                force = joint_f[dofs]
                self.data.qfrc_applied[their_dofs] = (
                    rotate(q[coords] * _INVERSE, force) if self._turns_freely(j) else force
                )
        for j, child in enumerate(self.children):
            self.data.xfrc_applied[self.model.body(f"b{j}").id] = 0.0 if body_f is None else body_f[child]
        mujoco.mj_forward(self.model, self.data)
        result = np.zeros(len(qd))
        for j, coords, dofs, _, their_dofs in self._joints():
            rate = self.data.qacc[their_dofs].copy()
            if self._turns_freely(j):
                turn, spin = q[coords[-4:]], qd[dofs[-3:]]
                rate[-3:] = rotate(turn, rate[-3:])
                if self.kinds[j] == JointType.FREE:
                    lever = rotate(turn, self.coms[j])
                    rate[:3] += np.cross(rate[3:], lever) + np.cross(spin, np.cross(spin, lever))
            result[dofs] = rate
        return result
