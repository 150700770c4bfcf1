"""Where the entries of a model's arrays lie: in which world, and where in that world's workspace."""

import functools
from typing import Any

import numpy as np
from newton import JointType

from steel.simulation.channels import CHANNELS
from steel.simulation.compiled import CompiledModel

_WIDTHS = {"body_f": 6, "body_q": 7, "body_qd": 6, "contact_force": 3}


class Places:
    def __init__(self, compiled: CompiledModel) -> None:
        self.compiled = compiled

    def size(self, name: str) -> int:
        """The number of entries of an input."""
        return self.compiled.counts[CHANNELS[name]] * _WIDTHS.get(name, 1)

    def joint(self, name: str, entry: int) -> int:
        starts = self.compiled.joints["q_start" if name in ("joint_q", "joint_target_q") else "qd_start"]
        return int(np.searchsorted(starts, entry, side="right")) - 1

    @functools.cached_property
    def _actuators(self) -> dict[int, tuple[int, int]]:
        """Each one's world, and its DOF there or -1."""
        tree = self.compiled.tree
        table, worlds = tree.transmissions["actuators"], np.arange(len(tree.worlds))
        homes = zip(worlds.repeat(tree.worlds["actuator_count"]).tolist(), table["dof"].tolist(), strict=True)
        return dict(zip(table["index"].tolist(), homes, strict=True))

    @functools.cached_property
    def _rows(self) -> dict[str, dict[tuple[int, int], int]]:
        """The row of `Topology.links` for each (world, body) and (world, joint)."""
        tree = self.compiled.tree
        keys = {by: zip(tree.link_world.tolist(), tree.links[by].tolist(), strict=True) for by in ("body", "joint")}
        return {by: {key: row for row, key in enumerate(found)} for by, found in keys.items()}

    def world(self, name: str, entry: int) -> int:
        """Of an entry of an input or an output."""
        if name in ("reset", "energy"):
            return entry
        if name == "ctrl":
            return self._actuators[entry][0]
        if name == "adhesion":
            return int(max(self.compiled.shape_world[entry], 0))
        if name in _WIDTHS:
            return int(max(self.compiled.body_world[entry // _WIDTHS[name]], 0))
        return int(max(self.compiled.joints["world"][entry if name == "joint_enabled" else self.joint(name, entry)], 0))

    def entry(self, name: str, index: float) -> int:
        """A signal's index, counted from the start."""
        counts = self.compiled.counts
        kind = (
            "body" if name in _WIDTHS else {"joint_q": "coord", "joint_target_q": "coord", "energy": "world"}.get(name)
        )
        size = counts[kind or "dof"] * _WIDTHS.get(name, 1)
        if not -size <= index < size:
            raise ValueError(f"A controller reads entry {index:g} of {name}, which has {size}.")
        return int(index) % size

    def local(self, name: str, entry: int, world: int) -> int:
        """An output's entry, as an index into the workspace of the world that reads it."""
        tree = self.compiled.tree
        by, index = ("body", entry // _WIDTHS[name]) if name in _WIDTHS else ("joint", self.joint(name, entry))
        row = self._rows[by].get((world, index))
        if row is None:
            elsewhere = self.world(name, entry) != world
            why = "that is in another world" if elsewhere else "that is on no joint, or closes a loop"
            raise ValueError(f"A controller of world {world} cannot read {name} of {by} {index}: {why}.")
        link = tree.links[row]
        if by == "body":
            return int(row - tree.worlds["link_start"][world]) * _WIDTHS[name] + entry % _WIDTHS[name]
        return int(
            link["coord"] + entry - link["q_start"] if name == "joint_q" else link["dof"] + entry - link["qd_start"]
        )

    def own(self, name: str, entry: int) -> dict[str, int]:
        """The coordinate and the DOF that an input's entry acts on."""
        compiled, tree, joints = self.compiled, self.compiled.tree, self.compiled.joints
        if name == "ctrl" and (home := self._actuators[entry])[1] >= 0:
            links = tree.links[tree.worlds["link_start"][home[0]] :][: tree.worlds["link_count"][home[0]]]
            link: Any = links[(links["dof"] <= home[1]) & (home[1] < links["dof"] + links["dof_count"])][0]
            name, entry = "joint_f", int(link["qd_start"] + home[1] - link["dof"])
        if CHANNELS[name] not in ("coord", "dof"):
            raise ValueError(
                f"Entry {entry} of {name} acts on no single joint, so its controller must name one: s.q(0)."
            )
        joint = self.joint(name, entry)
        row = self._rows["joint"].get((self.world(name, entry), joint))
        if row is None or tree.links["type"][row] in (JointType.FREE, JointType.BALL):
            raise ValueError(
                f"The joint {compiled.labels['joint'][joint]!r} has no single position, because it is free, a ball or "
                f"closes a loop. Leave its entries out, as in ({name!r}, range(6, 18)), or name a signal: s.qd(0)."
            )
        axis = entry - joints["q_start" if name == "joint_target_q" else "qd_start"][joint]
        return {"coord": int(joints["q_start"][joint] + axis), "dof": int(joints["qd_start"][joint] + axis)}
