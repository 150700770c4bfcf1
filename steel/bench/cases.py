"""What is timed: the cases of each suite."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

ENGINES = {"steel": "Steel", "newton": "Newton's solver", "mujoco-warp": "MuJoCo Warp", "mujoco": "MuJoCo (C)"}
ROBOTS = ("ant", "quadruped", "humanoid")
SCENES = ("chain", "passive-chain", "long-chain", *ROBOTS, "stack", "cartpole")

# The solver options of each variant. Steel and Newton's solver share their names.
VARIANTS: dict[str, dict[str, Any]] = {
    "plain": {},
    "rows": {"drive_mode": "rows"},
    "friction": {"enable_joint_friction": True},
    "stable": {"integrator": "stable"},
    "limits": {"enable_joint_limits": True},
    "all-limits": {"enable_joint_limits": True, "enable_joint_velocity_limits": True},
    "fused": {"drive_mode": "rows", "enable_joint_velocity_limits": True},
    "unfused": {"drive_mode": "rows", "enable_joint_velocity_limits": True, "fuse_joint_velocity_limits": False},
}
COST_WORLDS = (1, 64, 1024)
MAP_SIDE = 64


@dataclass(frozen=True)
class Case:
    """One engine on one scene. Cases that agree in `comparison` are timed in turns."""

    scene: str
    worlds: int
    engine: str = "steel"
    variant: str = "plain"
    # Collide and step; "rollout" or "map", one whole call of steel.rollout or steel.sweep; or "control", a Python loop
    # round a Simulation.
    mode: str = "step"
    links: int = 6  # of a chain
    cores: int = 0  # 0 is all

    @property
    def comparison(self) -> tuple[str, int, int]:
        return self.scene, self.links, self.worlds

    def __str__(self) -> str:
        notes = [
            f"{self.links} links" * (self.scene == "long-chain"),
            self.variant * (self.variant != "plain"),
            self.mode * (self.mode != "step"),
            f"cores={self.cores}" * (self.cores > 0),
        ]
        return " ".join(filter(None, [self.scene, f"x{self.worlds}", self.engine, *notes]))


def _gpu(cuda: bool) -> list[Case]:
    cases = []
    for worlds in (1, 1024, 8192):
        for variant in ("plain", "rows", "friction"):
            cases += [Case("chain", worlds, engine, variant) for engine in ("steel", "newton")]
        cases += [Case("chain", worlds, "mujoco-warp"), Case("chain", worlds, mode="rollout")]
    for robot in ROBOTS:
        cases += [Case(robot, n, engine) for n in (1, 1024, 8192) for engine in ("steel", "newton", "mujoco-warp")]
    return cases + [Case("stack", worlds, engine) for worlds in (1, 256) for engine in ("steel", "newton")]


def _cpu(cuda: bool) -> list[Case]:
    return [
        *(Case("chain", 1, engine) for engine in ("steel", "newton")),
        *(Case("passive-chain", 1, engine, mode="rollout") for engine in ("steel", "mujoco")),
        *(Case("chain", 64, mode="rollout", cores=cores) for cores in (1, 2)),
        Case("cartpole", 1, mode="control"),
    ]


def _worlds(cuda: bool) -> list[Case]:
    return [Case("chain", 4**power) for power in range(9 if cuda else 6)]


def _links(cuda: bool) -> list[Case]:
    return [Case("long-chain", 1024 if cuda else 64, links=links) for links in (3, 6, 12, 24, 48, 96)]


def _cost(cuda: bool) -> list[Case]:
    return [Case("chain", worlds, variant=variant) for worlds in COST_WORLDS for variant in VARIANTS]


def _map(cuda: bool) -> list[Case]:
    return [Case("chain", MAP_SIDE**2, mode="map")]


SUITES = {"gpu": _gpu, "cpu": _cpu, "worlds": _worlds, "links": _links, "cost": _cost, "gpu-map": _map, "cpu-map": _map}


def default_suites(cuda: bool) -> list[str]:
    return ["gpu", "worlds", "links", "cost", "gpu-map"] if cuda else ["cpu", "cpu-map"]


def select(
    suite: str,
    cuda: bool,
    scenes: Collection[str] = (),
    worlds: Collection[int] = (),
    engines: Collection[str] = (),
    variants: Collection[str] = (),
) -> list[Case]:
    """A suite's cases, narrowed to some scenes, engines and variants, and at other numbers of worlds."""
    cases = [
        case
        for case in SUITES[suite](cuda)
        if case.scene in (scenes or SCENES)
        and case.engine in (engines or ENGINES)
        and case.variant in (variants or VARIANTS)
    ]
    if worlds:
        fixed = [case for case in cases if case.mode == "map" or case.engine == "mujoco"]
        moved = [replace(case, worlds=count) for count in sorted(worlds) for case in cases if case not in fixed]
        cases = list(dict.fromkeys(moved + [case for case in fixed if case.worlds in worlds]))
    return cases
