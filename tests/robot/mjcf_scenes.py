"""Small MJCF models, a few features to each."""
# ruff: noqa: E501

import mujoco
import numpy as np

from steel.robot.from_mujoco.convert import convert

SITES = '<site name="hook" pos="0 0 .3"/><site name="eye" pos=".1 .1 .3"/>'


def arm(options="", shoulder="", elbow="", rest="", body="", tip="", flags="", world=""):
    return f"""<mujoco><option {options}><flag {flags}/></option><worldbody>{SITES}{world}
    <body name="upper" {body}><joint name="shoulder" axis="0 1 0" damping=".05" {shoulder}/>
      <geom name="upper" type="capsule" fromto="0 0 0 .3 0 0" size=".02"/><site name="mid" pos=".15 0 .03"/>
      <body name="lower" pos=".3 0 0" euler="20 0 10"><joint name="elbow" axis="0 1 0" damping=".02" {elbow}/>
        <geom name="lower" type="box" pos=".1 0 0" size=".1 .02 .01"/><site name="tip" pos=".2 0 0" euler="0 30 40"/>
        {tip}</body></body></worldbody>{rest}</mujoco>"""


def actuators(*items):
    return f"<actuator>{''.join(items)}</actuator>"


def block(floor="", box="", options="", rest=""):
    """Thrown along a floor."""
    return f"""<mujoco><option timestep=".001" cone="elliptic" {options}/><worldbody>
    <geom name="floor" type="plane" size="1 1 1" {floor}/><body pos="0 0 .02"><joint name="x" type="slide" axis="1 0 0"/>
    <joint name="z" type="slide" axis="0 0 1"/><geom name="ball" size=".02" {box}/></body></worldbody>{rest}
    <keyframe><key qvel="1 0"/></keyframe></mujoco>"""


SERVOS = actuators('<position joint="shoulder" kp="40" kv="3"/><position joint="elbow" kp="20" kv="1.5"/>')
CABLE = '<tendon><fixed name="cable" {}><joint joint="shoulder" coef=".5"/><joint joint="elbow" coef="-1"/></fixed></tendon>'
CORD = '<tendon><spatial name="cord" {}><site site="hook"/><site site="mid"/><site site="tip"/></spatial></tendon>'
PULLEY = """<tendon><spatial name="cord" stiffness="40"><site site="hook"/><site site="mid"/><pulley divisor="2"/>
<site site="eye"/><site site="tip"/></spatial></tendon>"""
BALL = '<body pos=".2 0 0"><joint name="wrist" type="ball" {}/><geom type="box" pos=".05 0 .02" size=".05 .03 .02"/></body>'
DRONE = f"""<mujoco><option density="1.2" viscosity=".02" wind="2 0 1"/><worldbody><body pos="0 0 1"><freejoint/>
<geom type="box" pos=".02 .01 0" size=".1 .08 .02" euler="0 10 20"/><site name="rotor" pos=".03 0 0" euler="5 0 0"/></body>
</worldbody>{actuators('<motor site="rotor" gear="0 0 2 0 0 .02"/>')}
<keyframe><key qpos="0 0 1 .8 .6 0 0" qvel="1 0 0 1 2 3"/></keyframe></mujoco>"""

SMOOTH = {
    "implicit servos": arm('integrator="implicitfast"', rest=SERVOS),
    "saturating implicit servo": arm(
        'integrator="implicitfast"', rest=actuators('<position joint="elbow" kp="20" kv="2" forcerange="-.2 .4"/>')
    ),
    "a joint's own force range": arm(
        shoulder='actuatorfrcrange="-1 1"', rest=actuators('<motor joint="shoulder" gear="3"/>' * 2)
    ),
    "an implicit servo that its joint clamps": arm(
        'integrator="implicitfast"', elbow='actuatorfrcrange="-.3 .3"', rest=SERVOS
    ),
    "RK4": arm('integrator="RK4" timestep=".005"', rest=actuators('<motor joint="elbow" gear=".1"/>')),
    "flags": arm(
        shoulder='stiffness="3" range="-5 5"', flags='gravity="disable" limit="disable" eulerdamp="disable"'
    ).replace("</mujoco>", actuators('<motor joint="shoulder"/>') + "</mujoco>"),
    "no springs, no clamp": arm(
        shoulder='stiffness="3"',
        flags='spring="disable" clampctrl="disable"',
        rest=actuators('<motor joint="shoulder" ctrlrange="-.1 .1"/>'),
    ),
    "a disabled group": arm('actuatorgroupdisable="2"', rest=actuators('<position joint="elbow" kp="1" group="2"/>')),
    "activations": arm(
        rest=actuators(
            '<intvelocity joint="shoulder" kp="9" kv=".3" actrange="-.1 .2"/>',
            '<general joint="elbow" dyntype="filter" dynprm=".05" actearly="true" gainprm=".2"/>',
            '<position joint="elbow" kp="1" timeconst=".01"/>',
        )
        + '<keyframe><key act=".1 .5 -.2" qpos=".3 .2"/></keyframe>'
    ),
    "affine gain and reflected armature": arm(
        rest=actuators(
            '<damper joint="elbow" kv=".1" ctrlrange="0 1"/><motor joint="shoulder" gear="2" armature=".01" damping=".03"/>'
        )
    ),
    "ref and two joints on a body": arm(shoulder='ref="20" stiffness="2" springref="-10"').replace(
        '<geom name="upper"',
        '<joint type="slide" axis="1 1 0" ref=".1" stiffness="90" pos=".1 0 0"/><geom name="upper"',
    ),
    "gravity compensation": arm('gravity="1 0 -3"', body='gravcomp="1.5"'),
    "a ball's motors": arm(
        tip=BALL.format('damping=".01" stiffness=".3" armature=".001"'),
        rest=actuators('<motor joint="wrist" gear=".05 0 .02"/><position joint="wrist" gear="0 1 0" kp=".1"/>'),
    ),
    "a thruster in a wind": DRONE,
    "an implicit servo on a tendon": arm(
        'integrator="implicitfast"',
        rest=CABLE.format('damping=".5" armature=".02"') + actuators('<position tendon="cable" kp="30" kv="4"/>'),
    ),
    "a slack spring and a motor on a cord": arm(
        rest=CORD.format('stiffness="60" damping="1" springlength=".3 .7"')
        + actuators('<motor tendon="cord" gear="2"/>')
    ),
    "a pulley": arm(rest=PULLEY),
}
CONSTRAINED = {
    "limits and friction": arm(shoulder='range="-20 40" margin=".02" solimplimit=".5 .9 .1 .3 3"', elbow='frictionloss=".05"'),
    "a limit by stiffness": arm(shoulder='range="-20 40" solreflimit="-4000 -30"'),
    "a ball's limit": arm(tip=BALL.format('range="0 20" damping=".01"')),
    "a cord's range": arm(rest=CORD.format('range="0 .75"')),
    "a cable's range and friction": arm(rest=CABLE.format('range="-.2 .3" frictionloss=".03"')),
    "linear equality": arm(shoulder='ref="10"', rest='<equality><joint joint1="elbow" joint2="shoulder" polycoef=".1 -.5"/></equality>'),
    "cubic equality": arm(rest='<equality><joint joint1="elbow" joint2="shoulder" polycoef="0 .2 0 -.1"/></equality>'),
    "one joint held": arm(rest='<equality><joint joint1="elbow" polycoef=".3"/></equality>'),
    "a cable held": arm(rest=CABLE.format("") + '<equality><tendon tendon1="cable" polycoef=".1"/></equality>'),
    "a cable tied to a cord": arm(rest=CABLE.format("") + CORD.format("") + '<equality><tendon tendon1="cable" tendon2="cord" polycoef=".02 -2"/></equality>'),
    "connect": arm(
        world='<body name="load" pos=".5 0 -.1"><freejoint/><geom size=".03" pos=".01 0 0" contype="0" conaffinity="0"/></body>',
        rest='<equality><connect body1="load" body2="lower" anchor="0 0 .1"/></equality>',
    ),
    "weld": arm(
        world='<body name="load" pos=".5 0 -.1" euler="10 20 30"><freejoint/><geom size=".03"/></body>',
        rest='<equality><weld body1="lower" body2="load" anchor=".01 0 .02" torquescale="1.5"/></equality>',
    ),
    "weld of sites": arm(
        world='<body mocap="true" pos="1 1 1"><site name="a" euler="0 0 9"/></body><body pos="1 1 1.01"><freejoint/><geom size=".1"/><site name="b"/></body>',
        rest='<equality><weld site1="a" site2="b"/></equality>',
    ),
    "a link on a post": arm(world='<geom size=".05" pos=".2 0 -.15" condim="1"/>').replace('size=".02"', 'size=".02" condim="1"'),
    "an excluded post": arm(world='<body name="post"><geom size=".05" pos=".2 0 -.15"/></body>', shoulder='range="-90 90"', rest='<contact><exclude body1="post" body2="upper"/><exclude body1="post" body2="lower"/></contact>'),
    "the larger friction": block('friction=".05"', 'friction=".3"'),
    "the smaller friction": block('friction=".2"', 'friction=".9"', 'fricmix="min"'),
    "priority": block('friction=".9"', 'friction=".2" priority="1"'),
    "a frictionless pair": block(box='contype="0" conaffinity="0"', rest='<contact><pair geom1="floor" geom2="ball" condim="1"/></contact>'),
    "a pair's friction": block(rest='<contact><pair geom1="floor" geom2="ball" friction=".2 .2"/></contact>'),
}  # fmt: skip


def robot(xml):
    return convert(mujoco.MjModel.from_xml_string(xml))


def moving_controls(m, steps):
    t = m.opt.timestep * np.arange(steps)[:, None]
    return 0.6 * np.sin(2 * np.pi * (1 + 0.4 * np.arange(m.nu)) * t) + 0.2
