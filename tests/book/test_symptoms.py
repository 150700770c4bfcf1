import re
from urllib.parse import parse_qsl

import numpy as np
import pytest

from steel import Experiment, Slider
from steel import signals as s
from tests.book.chapter import BOOK, CHAPTERS, read

PAGE = (BOOK / "start/symptoms.md").read_text()
ENTRY = r'^(.+)\n: .+<br>\n  <a href="(.+?)">See it</a> · <a href="(.+?)">See the cure</a>(?: · watch “(.+)”)?$'
BOTH = r'^(.+)\n: .+<br>\n  <a href="(.+?)">See both</a> · “(.+)” has the fault, and “(.+)” the cure$'
# For each cause, the link and the variant that show the fault, and those that show the cure.
ENTRIES = {cause: [(bad, x), (good, x)] for cause, bad, good, x in re.findall(ENTRY, PAGE, re.MULTILINE)}
ENTRIES |= {cause: [(link, bad), (link, good)] for cause, link, bad, good in re.findall(BOTH, PAGE, re.MULTILINE)}
READ = re.findall(r"^(.+)\n: .+<br>\n  \[Read the cure\]\(\.\./(.+)\.ipynb#.+\)$", PAGE, re.MULTILINE)


def diverged(run, i):
    return run.evaluate(s.diverged, i)


def readout(label, blank=np.nan):
    return lambda run, i: np.nan_to_num(abs(run.readout(label)[i]), nan=blank)


def off_theory(label):
    return lambda run, i: abs(run.readout(label)[i] - run.readout(label, theory=True)[i])


# How bad a run is, the least that counts as the fault, and the most that counts as cured.
FAULTS = {
    "A spring is too stiff for the step": (diverged, 1, 0),
    "Explicit damping acts on light links": (diverged, 1, 0),
    "Your own PD loop drives a light link": (diverged, 1, 0),
    "A light chain whips": (diverged, 1, 0),
    "Links turn far in one step": (readout("Most energy gained"), 100, 1),
    "It starts outside a limit": (readout("Speed after one step"), 10, 0.5),
    "Damping is at its explicit limit": (readout("Fourth joint's top speed"), 20, 5),
    "The drives have too little damping": (lambda run, i: np.ptp(run.curve("Hip height", i)[60:]), 2, 0.2),
    "One set of gains serves every joint": (readout("Overshoot"), 20, 1),
    "The controller acts too late": (readout("Within 1° after", np.inf), np.inf, 0.5),
    "Sensor noise reaches the motor": (readout("RMS force before the shove"), 6, 1.5),
    "A filter is too slow": (readout("Furthest lean", np.inf), np.inf, 10),
    "The loop is closed across backlash": (readout("Play", np.inf), np.inf, 1),
    "An integral term fights stiction": (readout("Moves after 4 s by", 0), 5, 0),
    "Friction has no anchors": (readout("Creep in 10 s"), 1000, 100),
    "It really is sliding": (lambda run, i: abs(run.curve("Distance", i)).max(), 0.2, 1e-3),
    "A point contact cannot resist a spin": (readout("Stops after", np.inf), np.inf, 1),
    "A heavy body rests on a light one": (readout("Sag", np.inf), np.inf, 2),
    "A drive sags under its load": (readout("Sag"), 20, 1),
    "The legs are too soft to stand on": (lambda run, i: 32 - run.curve("Hip height", i)[-1], 15, 2),
    "The effort limit is under the load": (readout("Within 1° after", np.inf), np.inf, 2.5),
    "Dry friction holds it short": (readout("Stops short by"), 3, 1),
    "The grip is too weak for the motion": (readout("Slip", np.inf), np.inf, 0.05),
    "It twists out of a pinch": (readout("Widest twist"), 90, 0.1),
    "It crosses the wall within one step": (readout("Passed through"), 3, 0),
    "A joint limit is noticed late": (readout("Overshoot, against its bound"), 10, 0.1),
    "A loop gets too few iterations": (readout("Widest gap after 1 s"), 2, 0.5),
    "A linkage turns far in one step": (readout("Widest gap after 1 s"), 10, 0.5),
    "A spring was given as a drive": (lambda run, i: abs(100 - run.readout("Energy left")[i]), 50, 3),
    "The impact is too slow to bounce": (
        lambda run, i: 1 - run.readout("First rebound")[i] / (0.8**2 * 0.01),
        0.99,
        0.2,
    ),
    "A spinning body is stepped explicitly": (readout("Energy gained"), 100, 0.1),
    "The parts start inside each other": (readout("Parts outside at the end"), 1, 0),
    "The contact's friction is not the one that you set": (readout("Acceleration"), 0.5, 0),
    "A ball has no rolling friction": (readout("Speed after 3 s"), 0.7, 0),
    "There is no air": (readout("Spin after 0.5 s"), 5.99, 1.5),
    "The centre of mass is near the edge": (readout("Furthest lean", np.inf), np.inf, 4),
    "It spins about its intermediate axis": (lambda run, i: np.isfinite(run.readout("First flip")[i]), 1, 0),
    "Friction grows with the load": (lambda run, i: np.isnan(run.readout("Table speed at 3 s")[i]), 1, 0),
    "The conveyor has no surface velocity": (lambda run, i: 0.5 - run.curve("Speed of the part", i)[24], 0.49, 0.01),
    "A slow body fell asleep": (lambda run, i: 0.1 - run.curve("Puck's travel", i)[-1], 0.07, 0.001),
    "A suction cup is too weak for the lift": (lambda run, i: np.isnan(run.readout("Lifted by")[i]), 1, 0),
    "The part slipped on the belt": (lambda run, i: np.isnan(run.readout("Lifted by")[i]), 1, 0),
    "The world ran out of constraint rows": (lambda run, i: 9 - run.readout("Balls on the floor")[i], 2, 0),
    "A cable is sized for the weight alone": (lambda run, i: np.isfinite(run.readout("Breaks at")).any(), 1, 0),
    "Rigid feet share a load in no unique way": (off_theory("Front left"), 5, 0.5),
    "A rigid impact lasts one step": (readout("Peak force"), 2000, 130),
    "A rope was modelled as a rod": (lambda run, i: -np.nanmin(run.curve("Tension", i)), 10, 0.01),
    "A scripted body has unlimited force": (readout("Turns at", 0), 1.19, 0),
    "The randomised motors do not include the real one": (readout("Log outside the band by", 0), 5, 0),
    "The mass was changed without the inertia": (
        lambda run, i: abs(run.readout("Period")[i] - run.readout("Period", theory=True)[1]),
        0.07,
        0.005,
    ),
    "The floor's random friction does not reach the foot": (
        lambda run, i: 1.5**2 / (2 * 0.15 * 9.81) - run.readout("Stopping distance")[i],
        0.5,
        0.01,
    ),
    "Joint friction was measured with no load": (readout("Table speed at 3 s", 0), 4.9, 0),
    "The inputs differ slightly": (readout("Difference at the end", 0), 10, 0),
    "The batch waits for its longest episode": (lambda run, i: 100 - run.readout("Steps that count")[i], 50, 5),
    "Objects at rest are solved in every step": (readout("Bodies awake, on average"), 7, 4),
}


# The cures that the text names beside the linked one: what to change in the faulty run, and the variant to watch then.
OTHER_CURES = [
    ("A spring is too stiff for the step", {"rate": 480}, None),
    ("Explicit damping acts on light links", {}, "implicit"),
    ("A light chain whips", {}, "heavy armature"),
    ("It starts outside a limit", {"outside": 0}, None),
    ("Damping is at its explicit limit", {}, "implicit"),
    ("The controller acts too late", {"rate": 500}, None),
    ("The loop is closed across backlash", {}, "both"),
    ("A heavy body rests on a light one", {"mass": 4}, None),
    ("A drive sags under its load", {}, "arm and load fed forward"),
    ("It twists out of a pinch", {"offset": 2}, None),
    ("The parts start inside each other", {"spacing": 12}, "no cure"),
    ("Friction grows with the load", {"effort_limit": 0.5}, None),
    ("The part slipped on the belt", {"speed": 0.25}, None),
    ("The world ran out of constraint rows", {}, "default room"),
]
# What the text says does not help.
NO_CURES = [
    ("Links turn far in one step", {"iterations": 100}),
    ("It starts outside a limit", {"rate": 480}),
    ("Explicit damping acts on light links", {"damping": 0.1}),
    ("The effort limit is under the load", {"target_ke": 30_000}),
    ("A linkage turns far in one step", {"iterations": 30}),
    ("A ball has no rolling friction", {"mu": 1}),
    ("Rigid feet share a load in no unique way", {"iterations": 200}),
    ("A rigid impact lasts one step", {"rate": 4000}),
]


def follow(link):
    """The experiment that a link opens, and the values that it sets. Each must be one that a control can take."""
    page, settings = re.fullmatch(r"\.\./(\w+/\w+)\.html#(.+)", link).groups()
    assert f"file: book/{page}\n" in (BOOK.parent / "_toc.yml").read_text()
    given = [(*key.split("."), text) for key, text in parse_qsl(settings, strict_parsing=True)]
    (name,) = {name for name, _, _ in given}
    (experiment,) = {x for x in vars(read(page)).values() if isinstance(x, Experiment) and x.name == name}
    values = {}
    for _, key, text in given:
        parameter = experiment.parameters[key]
        if isinstance(parameter, Slider):
            values[key] = float(text)
            assert parameter.low <= values[key] <= parameter.high
        else:
            values[key] = {str(value).lower(): value for value in parameter.values}[text]
    return experiment, values


def test_every_symptom_has_causes_and_every_link_is_checked():
    symptoms = dict(re.findall(r"^## (.+)\n\n(.+)", PAGE, re.MULTILINE))
    wanted = ["explodes", "gains energy", "jitters", "creeps or slips", "sinks", "cannot lift", "drops the object"]
    assert {f"It {words}" for words in [*wanted, "passes through"]} <= set(symptoms)
    assert set(symptoms.values()) <= {*ENTRIES, *dict(READ)} and set(ENTRIES) == set(FAULTS)
    assert PAGE.count("\n: ") == len(ENTRIES) + len(READ)
    assert PAGE.count("<a ") == sum(len({link for link, _ in entry}) for entry in ENTRIES.values())
    assert re.findall(r"\]\(#([\w-]+)\)", PAGE) == [symptom.lower().replace(" ", "-") for symptom in symptoms]


def test_some_symptom_leads_to_every_chapter():
    assert [chapter for chapter in CHAPTERS if f"../{chapter}." not in PAGE] == []


@pytest.mark.parametrize("cause", FAULTS)
def test_the_fault_shows_and_the_cure_works(cause):
    links, watched = zip(*ENTRIES[cause], strict=True)
    (experiment, faulty), (same, cured) = map(follow, links)
    assert same is experiment and experiment.obstacle is None
    assert all(watched) or len(experiment.variants) == 1
    bad, good = (experiment.index(label or 0) for label in watched)
    badness, fault, cure = FAULTS[cause]
    assert badness(experiment.run(faulty), bad) >= fault
    assert badness(experiment.run(cured), good) <= cure


def badness_with(cause, changes, watch=None):
    link, watched = ENTRIES[cause][0]
    experiment, faulty = follow(link)
    return FAULTS[cause][0](experiment.run(faulty | changes), experiment.index(watch or watched or 0))


@pytest.mark.parametrize(("cause", "changes", "watch"), OTHER_CURES)
def test_the_other_cures_work(cause, changes, watch):
    assert badness_with(cause, changes, watch) <= FAULTS[cause][2]


@pytest.mark.parametrize(("cause", "changes"), NO_CURES)
def test_what_is_said_not_to_help_does_not(cause, changes):
    assert badness_with(cause, changes) >= 0.98 * badness_with(cause, {})


def test_the_numbers_of_the_partial_cures():
    gain, finer = (badness_with("Links turn far in one step", {"rate": rate}) for rate in (240, 960))
    assert f"from {gain:.0f}% to about {round(finer, -1):.0f}%" in PAGE
    assert 1 < badness_with("Links turn far in one step", {}, "heavy armature") < gain / 10
    gap, finer = (badness_with("A linkage turns far in one step", {"rate": rate}) for rate in (240, 960))
    assert f"from {gap:.0f} mm to {finer:.1f} mm" in PAGE
    short, stiffer = (badness_with("Dry friction holds it short", {"target_ke": ke}) for ke in (10, 100))
    assert stiffer == pytest.approx(short / 10, rel=0.01)


def test_an_undamped_robot_bounces_a_few_times_a_second():
    experiment, faulty = follow(ENTRIES["The drives have too little damping"][0][0])
    height = experiment.run(faulty).curve("Hip height")[60:]
    assert 2 <= np.count_nonzero(np.diff(np.sign(np.diff(height))) < 0) / 2 <= 8
