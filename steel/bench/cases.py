"""What is timed: the cases of each suite."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

ENGINES = {"steel": "Steel", "newton": "Newton's solver", "mujoco-warp": "MuJoCo Warp", "mujoco": "MuJoCo (C)"}
ROBOTS = ("ant", "quadruped", "humanoid")
FALLEN = tuple(f"fallen-{robot}" for robot in ROBOTS)
# Scenes of many bodies or of meshes, and how many links or bodies each has.
LARGE = (("columns", 16), ("columns", 400), ("rope", 60), ("pile", 200), ("hand", 13))
# Scenes that are timed at several sizes, and the one whose tenfold is held to a target.
SIZES = {"boxes": 100, "columns": 100, "passive-chain": 25}
SCENES: tuple[str, ...] = ("chain", "passive-chain", "long-chain", *ROBOTS, *FALLEN, "stack", "cartpole")
SCENES += ("boxes", "columns", "rope", "pile", "hand")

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
    # Collide and step; "simulation", the same by a Simulation, with its own collision; "rollout" or "map", one whole
    # call of steel.rollout or steel.sweep; "control", a Python loop round a Simulation; or "cold", a first step.
    mode: str = "step"
    links: int = 6  # of a chain; or the bodies of a large scene
    cores: int = 0  # 0 is all

    @property
    def comparison(self) -> tuple[str, int, int]:
        return self.scene, self.links, self.worlds

    def __str__(self) -> str:
        notes = [
            f"{self.links} links" * (self.scene == "long-chain" or self.links != Case.links),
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


def large_cases(robot_worlds: tuple[int, ...] = (1,)) -> list[Case]:
    return [
        *(Case(robot, worlds) for robot in ROBOTS + FALLEN for worlds in robot_worlds),
        *(Case(scene, 1, links=links) for scene, links in LARGE),
    ]


def gpu_large_cases() -> list[Case]:
    batches = [Case(scene, 1024, links=links) for scene, links in LARGE if links < 100]
    return large_cases((1, 4096)) + batches


def _gpu_large(cuda: bool) -> list[Case]:
    changes: list[dict[str, Any]] = [{}, {"mode": "simulation"}, {"engine": "newton"}, {"engine": "mujoco-warp"}]
    return [replace(case, **change) for case in gpu_large_cases() for change in changes]


def _cpu_large(cuda: bool) -> list[Case]:
    cases = [replace(case, mode="rollout", cores=1) for case in large_cases()]
    shared = [replace(case, cores=2) for case in cases if case.links >= 200]
    return [replace(case, engine=name) for case in cases for name in ("steel", "mujoco")] + shared


def _size(cuda: bool) -> list[Case]:
    return [
        Case(scene, 1, engine, mode="simulation", links=few * factor, cores=1)
        for scene, few in SIZES.items()
        for factor in (1, 2, 4, 10)
        for engine in ("steel", "mujoco")
    ]


def _cold(cuda: bool) -> list[Case]:
    return [Case("stack", 1, mode="cold")]


def _worlds(cuda: bool) -> list[Case]:
    return [Case("chain", 4**power) for power in range(9 if cuda else 6)]


def _links(cuda: bool) -> list[Case]:
    return [Case("long-chain", 1024 if cuda else 64, links=links) for links in (3, 6, 12, 24, 48, 96)]


def _cost(cuda: bool) -> list[Case]:
    return [Case("chain", worlds, variant=variant) for worlds in COST_WORLDS for variant in VARIANTS]


def _map(cuda: bool) -> list[Case]:
    return [Case("chain", MAP_SIDE**2, mode="map")]


SUITES = {
    **{"gpu": _gpu, "cpu": _cpu, "worlds": _worlds, "links": _links, "cost": _cost, "gpu-map": _map, "cpu-map": _map},
    **{"gpu-large": _gpu_large, "cpu-large": _cpu_large, "cpu-size": _size, "gpu-cold": _cold, "cpu-cold": _cold},
}


def default_suites(cuda: bool) -> list[str]:
    return [name for name in SUITES if name.startswith("cpu") != cuda]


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
