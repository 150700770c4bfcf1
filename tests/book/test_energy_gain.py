import pytest

from steel import Experiment
from tests.book.chapter import WITH_SCENES, read

ON_PURPOSE = {"joints/armature": {("chain", "no armature"), ("chain", "light armature"), ("light_link", "no armature")}}
# Lifting a body out of penetration is a gain, cured or not, as that chapter says.
ON_PURPOSE["contact/bin"] = {("popcorn", label) for label in ("no cure", "speed limit")}
ON_PURPOSE["contact/bin"] |= {("sunk", label) for label in ("no cure", "speed limit", "velocity iterations")}


@pytest.mark.parametrize("chapter", WITH_SCENES)
def test_at_its_defaults_a_chapter_flags_only_the_gain_that_it_is_about(chapter):
    experiments = [value for value in vars(read(chapter)).values() if isinstance(value, Experiment)]
    flagged = {
        (experiment.name, variant.label)
        for experiment in experiments
        for variant, run in zip(experiment.variants, experiment.simulate().runs, strict=True)
        if run["energy_gain"].any()
    }
    assert experiments and flagged == ON_PURPOSE.get(chapter, set())
