"""The two sound robots, and copies of them with a fault planted."""

from pathlib import Path

import steel

ROBOTS = Path(__file__).parent / "robots"
ARM, WALKER = ROBOTS / "arm.urdf", ROBOTS / "walker.xml"

HAND = '<mass value="0.5"/><inertia ixx="0.0005" iyy="0.0008" izz="0.0009"'
TINY_DAMPED_HAND = {
    HAND: '<mass value="0.01"/><inertia ixx="2e-6" iyy="2e-6" izz="2e-6"',
    'damping="0.05"': 'damping="2"',
}
WEAK_SHOULDER = {'effort="40"': 'effort="8"'}
IMPOSSIBLE_FOREARM = {'izz="0.0077"': 'izz="0.077"'}


def edited(folder, edits, source=ARM, name=None):
    text = source.read_text(encoding="utf-8")
    for old, new in edits.items():
        assert old in text
        text = text.replace(old, new)
    path = folder / (name or source.name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def check(folder, edits, source=ARM, **options):
    return steel.check_robot(edited(folder, edits, source), **options)


def found(report):
    return [(finding.severity, finding.kind, finding.joint) for finding in report.findings]


def row(report, joint):
    return next(row for row in report.joints if row.name == joint)


def link(name, mass, moment, at="0 0 0"):
    return (
        f'<link name="{name}"><inertial><origin xyz="{at}"/><mass value="{mass}"/>'
        f'<inertia ixx="{moment}" iyy="{moment}" izz="{moment}" ixy="0" ixz="0" iyz="0"/></inertial></link>'
    )


def joint(name, parent, child, kind="continuous", at="0 0 0", axis="0 1 0", more=""):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{at}"/><axis xyz="{axis}"/>{more}</joint>'
    )


def added(*elements):
    return {"</robot>": f"{''.join(elements)}</robot>"}


def urdf(folder, *elements):
    path = folder / "robot.urdf"
    path.write_text(f'<robot name="r"><link name="world"/>{"".join(elements)}</robot>')
    return path


def mjcf(folder, bodies, rest="", name="robot.xml"):
    path = folder / name
    path.write_text(f'<mujoco model="r">\n<compiler angle="radian"/>\n<worldbody>{bodies}</worldbody>\n{rest}</mujoco>')
    return path


def wrist(folder, integrator="Euler", actuator='<position joint="wrist" kp="20" kv="1"/>', more=""):
    """100 g, with an inertia of about 1.5e-4 kg·m² about its hinge."""
    body = '<body><joint name="wrist" axis="0 1 0"/><geom type="capsule" fromto="0 0 0 .06 0 0" size=".015" mass=".1"/>'
    rest = f'<option timestep="0.002" integrator="{integrator}"/>\n<actuator>{actuator}</actuator>\n{more}'
    return mjcf(folder, f"{body}</body>", rest)
