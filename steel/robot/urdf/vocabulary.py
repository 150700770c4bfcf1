"""URDF's elements and attributes. Other readers skip what they do not know, so a misspelt word changes the robot."""

import difflib
from collections.abc import Collection

from steel.robot.document import Node, children, listed, numbers

_SHAPE = ("origin", "geometry", "material")
_ELEMENTS = {
    "robot": ("link", "joint", "material"),
    "link": ("inertial", "visual", "collision"),
    "inertial": ("origin", "mass", "inertia"),
    "visual": _SHAPE,
    "collision": _SHAPE,
    "geometry": ("box", "sphere", "cylinder", "capsule", "mesh"),
    "joint": ("origin", "parent", "child", "axis", "limit", "dynamics", "mimic"),
}
_NUMBERS = {  # element: {attribute: how many}
    "origin": {"xyz": 3, "rpy": 3, "quat_xyzw": 4},
    "axis": {"xyz": 3},
    "mass": {"value": 1},
    "inertia": dict.fromkeys(("ixx", "ixy", "ixz", "iyy", "iyz", "izz"), 1),
    "limit": dict.fromkeys(("lower", "upper", "effort", "velocity"), 1),
    "dynamics": {"damping": 1, "friction": 1},
    "mimic": {"multiplier": 1, "offset": 1},
    "box": {"size": 3},
    "sphere": {"radius": 1},
    "cylinder": {"radius": 1, "length": 1},
    "capsule": {"radius": 1, "length": 1, "height": 1},
    "mesh": {"scale": 3},
}
_SINGLE = {"inertial", "origin", "mass", "inertia", "geometry", *_ELEMENTS["joint"]}
_LOOPS = ("loop_joint", "constraint")  # the extensions that close a loop


def vet(root: Node) -> tuple[list[str], list[str]]:
    """Refuse a bad number. Returns what is left out of the physics, and notes on what is meant for other programs."""
    left_out: list[str] = []
    foreign: dict[str, None] = {}

    def visit(node: Node, drawn: bool) -> None:
        counts = _NUMBERS.get(node.tag, {})
        for key in node.attrib:
            if key in counts:
                numbers(node, key, counts[key], infinite=node.tag == "limit")
            elif not drawn and (meant := _nearest(key, counts.keys() - node.attrib.keys())):
                left_out.append(f"{key} of <{node.tag}> ({node.where}; URDF's word is {meant})")
        known, seen = _ELEMENTS.get(node.tag, ()), set()
        for child in children(node) if known else ():
            if node.tag == "geometry":
                child.tag = child.tag.removeprefix("drake:")
            if child.tag in seen and not drawn and child.attrib != children(node, child.tag)[0].attrib:
                left_out.append(f"a second <{child.tag}> ({child.where})")
            elif child.tag in known:
                seen |= {child.tag} & _SINGLE
                visit(child, drawn or child.tag == "visual")
            elif (meant := _nearest(child.tag, known)) and not drawn and meant not in ("visual", "material"):
                left_out.append(f"<{child.tag}> ({child.where}; URDF's word is <{meant}>)")
            elif child.tag in _LOOPS or (child.tag in _NUMBERS and child.tag != "origin" and not drawn):
                left_out.append(f"<{child.tag}> in <{node.tag}> ({child.where})")
            elif ":" not in child.tag or node is root:
                foreign[f"<{child.tag}>"] = None

    visit(root, False)
    notes = [f"Steel ignores {listed([*foreign], most=12)}, so nothing that they set is simulated."] if foreign else []
    return left_out[:20] + [f"{len(left_out) - 20} more words that are not URDF's"] * (len(left_out) > 20), notes


def _nearest(word: str, known: Collection[str]) -> str | None:
    if ":" in word or len(word) > 20:
        return None
    swapped = (other for other in sorted(known) if sorted(other) == sorted(word.lower()))
    return next(iter(difflib.get_close_matches(word.lower(), known, 1, 0.8)), None) or next(swapped, None)
