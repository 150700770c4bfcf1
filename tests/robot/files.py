"""Small robot files, written where a test wants them."""

import trimesh

INERTIAL = '<inertial><mass value="1"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>'


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def mesh_at(path, extents=(0.1, 0.2, 0.3)):
    """A box of 6 kg."""
    path.parent.mkdir(parents=True, exist_ok=True)
    trimesh.creation.box(extents).export(path)


def link(name, inside=INERTIAL):
    return f'<link name="{name}">{inside}</link>'


def joint(name, parent, child, kind="continuous", inside='<axis xyz="0 1 0"/>'):
    return f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>{inside}</joint>'


def shape(solid, tag="collision"):
    return f"<{tag}><geometry>{solid}</geometry></{tag}>"


def urdf(folder, *elements, name="robot.urdf"):
    """A line for each element, from line 3."""
    head = '<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">\n<link name="base"/>'
    return write(folder / name, "\n".join([head, *elements, "</robot>\n"]))


def mjcf(folder, world='<body><joint name="j"/><geom size="0.1"/></body>', before="", after="", name="robot.xml"):
    """`world` is on line 2."""
    return write(folder / name, f"<mujoco>{before}<worldbody>\n{world}\n</worldbody>{after}</mujoco>\n")
