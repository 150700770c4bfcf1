"""What the two file formats hand to the loader."""

from dataclasses import dataclass, field

from steel.robot.document import Aliases, Node


@dataclass
class Source:
    """XML that Newton's importer can be given as it is, and what the importer would not tell."""

    format: str
    name: str
    root: Node
    aliases: Aliases
    notes: list[str] = field(default_factory=list)
    unsimulated: list[str] = field(default_factory=list)  # what the file asks for that would change the motion
    weighed_by_shape: list[str] = field(default_factory=list)  # URDF links that state no mass
    unweighed: list[str] = field(default_factory=list)  # links whose mass should come from a mesh that is missing
    slides: set[str] = field(default_factory=set)  # aliases of MJCF's slide joints
    dt: float | None = None
    damping_mode: str = "explicit"  # URDF does not say how damping is integrated, so the check assumes the worse
