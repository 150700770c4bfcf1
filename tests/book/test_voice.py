"""The field's terms: the glossary, the references, and other simulators' names."""

import re

import numpy as np
import pytest

import steel
from tests.book.chapter import BOOK, WITH_SCENES, prose, read

CHAPTERS = [*WITH_SCENES, "robots/cloth", "control/fit", "inside/one_step"]
# What an engineer searches for, and the chapter that explains it.
TERMS = {
    "iterations": "contact/stacks",
    "penetration depth": "contact/stacks",
    "Baumgarte stabilisation": "joints/limits",
    "effective mass": "inside/one_step",
    "semi-implicit Euler": "joints/springs",
    "projected Gauss-Seidel": "inside/one_step",
    "complementarity": "inside/one_step",
    "friction cone": "contact/slope",
    "stiction": "joints/friction",
    "reflected inertia": "joints/armature",
    "continuous collision detection": "contact/bouncing",
    "decimation": "control/rate_and_delay",
    "zero-order hold": "control/rate_and_delay",
    "sim-to-real": "robots/legged",
    "backlash": "control/motors",
    "gear ratio": "joints/gearbox",
    "distance joint": "joints/cable",
    "gyroscopic torque": "joints/tumbling",
    "combine rule": "contact/materials",
    "rolling friction": "contact/rolling",
    "depenetration": "contact/bin",
    "compliant contact": "contact/compliance",
    "surface velocity": "contact/conveyor",
    "force-torque sensor": "robots/force_sensors",
    "two-way coupling": "robots/cloth",
    "CUDA graph": "training/throughput",
    "domain randomisation": "training/actuator_randomisation",
    "centre of mass": "training/payload",
    "determinism": "training/determinism",
}


def reference(name):
    return (BOOK / f"reference/{name}.md").read_text("utf-8")


def section(text, heading):
    return re.search(rf"^## {heading}\n(.*?)(?=^## |\Z)", text, re.M | re.S | re.I)[1]


def test_the_glossary_is_in_order_and_each_entry_leads_on():
    terms = re.findall(r"^## (.+)", reference("glossary"), re.M)
    assert terms == sorted(terms, key=str.lower)
    assert [term for term in terms if " See [" not in section(reference("glossary"), term)] == []


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_chapter_links_the_glossary_and_cites_the_bibliography(chapter):
    assert "glossary.md#" in prose(chapter)
    works = re.findall(r"^- .*?\*(.+?)\* \((\d{4})\)", section(prose(chapter), "Further reading"), re.M)
    assert 2 <= len(works) <= 4
    for title, year in works:
        assert re.search(rf"\*{re.escape(title)}\*.* {year}\.$", reference("bibliography"), re.M), title


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_its_names_in_other_simulators_are_those_of_the_reference_pages(chapter):
    rows = re.findall(r"^\| .+ \| (.+) \| (.+) \|$", section(prose(chapter), "In other simulators"), re.M)[1:]
    assert rows
    for column, page in zip(zip(*rows, strict=True), ("mujoco", "isaac_lab"), strict=True):
        names = set(re.findall(r"`[^`]+`", " ".join(column))) - {"`MjData`", "`MjModel`"}
        assert [name for name in names if name not in reference(page)] == []


def test_the_loop_with_decimation_runs():
    rod = read("start/getting_started").rod
    model = rod.finalize()
    model.joint_target_mode.fill_(1)
    model.joint_target_ke.fill_(1000.0)
    model.joint_target_kd.fill_(10.0)
    names = {"steel": steel, "model": model, "policy": lambda q, qd: np.array([0.5])}
    exec(re.search(r"```python\n(.*?)```", reference("isaac_lab"), re.S)[1], names)
    assert names["sim"].time == pytest.approx(100 / 50)
    assert names["sim"].joint_q[0] == pytest.approx(0.5, abs=1e-3)


@pytest.mark.parametrize(("term", "chapter"), TERMS.items())
def test_the_glossary_leads_from_a_term_to_its_chapter(term, chapter):
    assert f"../{chapter}.ipynb" in section(reference("glossary"), f"{term.removesuffix('s')}s?")
