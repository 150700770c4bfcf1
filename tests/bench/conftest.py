import dataclasses

import pytest

from steel.bench.cases import SUITES

_SLOWNESS = {"steel": 1.0, "newton": 12.0, "mujoco-warp": 4.0, "mujoco": 2.0}


@pytest.fixture
def suites():
    """Made-up results of every suite, which meet every target."""

    def record(case):
        ms = 0.02 * _SLOWNESS[case.engine] * (1 + case.worlds / 4096) * case.links / 6 / (case.cores or 1)
        measured = {"ms_per_step": ms, "samples": [ms] * 7, "steps": 1920, "memory_bytes": 4000 * case.worlds}
        sag = {"sag": 1e-4 * _SLOWNESS[case.engine]} if case.scene == "stack" else {}
        return dataclasses.asdict(case) | measured | sag | {"penetration": 1e-5, "faults": []}

    def machine(name):
        gpu = None if name.startswith("cpu") else "Test GPU"
        return {
            "gpu": gpu,
            "cpu": "Test CPU",
            "cores": 2,
            "system": "Linux",
            "versions": {"Warp": "1"},
            "date": "today",
        }

    return {name: {"machine": machine(name), "cases": list(map(record, cases(True)))} for name, cases in SUITES.items()}
