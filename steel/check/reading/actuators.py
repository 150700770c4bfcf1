"""The gains and effort limits that MJCF actuators imply. Newton keeps most of them for its MuJoCo solver alone."""

import dataclasses

import numpy as np

from steel.check.reading.robot import UNLIMITED, Robot

_ON_JOINT = (0, 1)  # MuJoCo's transmission types
_AFFINE = 1  # and its bias type for servos: force = gain·ctrl + b0 + b1·length + b2·velocity


def apply_actuators(robot: Robot) -> None:
    """Write them into the model. Where a file has actuators on joints, the other joints are passive."""
    extras = getattr(robot.model, "mujoco", None)
    if extras is None or getattr(extras, "actuator_trnid", None) is None:
        return

    def column(name: str) -> np.ndarray:
        return np.asarray(getattr(extras, f"actuator_{name}").numpy())

    count = len(robot.dofs)
    ke, kd, effort, driven = np.zeros(count), np.zeros(count), np.zeros(count), np.zeros(count, dtype=bool)
    for index in np.flatnonzero(np.isin(column("trntype"), _ON_JOINT)):
        dof, gear = int(column("trnid")[index, 0]), abs(float(column("gear")[index, 0]))
        bias, force = column("biasprm")[index], UNLIMITED
        if column("biastype")[index] == _AFFINE:
            ke[dof] += max(-bias[1], 0) * gear**2
            kd[dof] += max(-bias[2], 0) * gear**2
            if bias[2] > 0:
                robot.damping_ratios[dof] = float(bias[2])
        elif column("ctrllimited")[index] and column("ctrlrange")[index].any():
            force = np.abs(column("ctrlrange")[index]).max() * abs(column("gainprm")[index, 0]) * gear
        if column("forcelimited")[index] and column("forcerange")[index].any():
            force = min(force, np.abs(column("forcerange")[index]).max() * gear)
        effort[dof] += force
        driven[dof] = True
    if not driven.any():
        return
    limit = robot.array("joint_effort_limit")
    robot.model.joint_effort_limit.assign(np.where(driven, np.minimum(limit, effort), limit).astype(np.float32))
    robot.model.joint_target_ke.assign(ke.astype(np.float32))
    robot.model.joint_target_kd.assign(kd.astype(np.float32))
    robot.dofs = [
        dataclasses.replace(dof, actuated=dof.actuated and bool(on)) for dof, on in zip(robot.dofs, driven, strict=True)
    ]
