"""The motion that would settle what a log leaves open."""

from collections.abc import Sequence

from steel.fit.parameters import Key

_ALONE = {
    "armature": "Accelerate the joint hard in both directions, as in a chirp up to several hertz.",
    "damping": "Move the joint fast, at several different speeds.",
    "friction": "Move the joint slowly in both directions, with many reversals.",
    "stiffness": "Move the joint slowly through its whole range.",
    "bias": "Move the joint slowly in both directions through the same poses.",
    "delay": "Give the joint steps, or a chirp up to several hertz.",
    "gain": "Drive the joint with large efforts against a known weight.",
    "kp": "Give the joint steps of its target.",
    "kd": "Give the joint steps of its target, large enough for it to overshoot.",
    "mass": "Hold the link out against gravity in several poses, and accelerate it.",
    "com": "Turn the link about another axis than this one, so that gravity pulls on it from other sides.",
}
# The first entry whose kinds are all in a group is its advice.
_TOGETHER = (
    ({"damping", "kd"}, "Both resist speed in the same way. Add a log with the servo off, or with efforts."),
    ({"stiffness", "kp"}, "Hold the target at several values far apart."),
    ({"gain", "kp"}, "They only act as a product, in any motion. Fit one of them."),
    ({"gain", "kd"}, "They only act as a product, in any motion. Fit one of them."),
    ({"gain", "mass"}, "A motion shows only their ratio. Weigh the link and give its mass, or measure the effort."),
    ({"mass", "com"}, "Gravity shows only their product. Weigh the link and give its mass."),
    ({"gain", "armature"}, "A motion shows only their ratio, unless the joint lifts a known weight. Give it one."),
    ({"kp", "armature"}, "A motion shows only their ratio. Add a log with efforts, or give kp."),
    ({"mass", "armature"}, "Add slow motion against gravity, which shows the mass alone, and fast reversals."),
    ({"com", "armature"}, "Add slow motion against gravity, which shows the centre of mass alone, and fast reversals."),
    ({"damping", "friction"}, "Move at both very low and high speeds, in both directions."),
    ({"friction", "bias"}, "Move in both directions."),
    ({"mass", "friction"}, "Move slowly up and down through the same poses: friction changes sign, weight does not."),
    ({"mass", "stiffness"}, "Swing through large angles, where gravity is no longer like a spring."),
    ({"bias"}, "Move through a wider range of poses, in both directions."),
    ({"delay"}, "Add steps, and a chirp over a wider range of frequencies."),
)
_LINKS = "Move each joint by itself, in many poses. Links that move as one cannot be told apart: fit only one."
_OTHER = "Move each joint by itself, slowly and fast, over its whole range. Or fit fewer of these."


def motion_for(keys: Sequence[Key]) -> str:
    """For one parameter that is not excited, or for several that cannot be told apart."""
    kinds = {kind.partition("_")[0] for _, kind in keys}
    if len(keys) == 1:
        return _ALONE[kinds.pop()]
    found = next((text for needed, text in _TOGETHER if needed <= kinds), None)
    return found or (_LINKS if kinds <= {"mass", "com"} else _OTHER)
