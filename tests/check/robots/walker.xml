<mujoco model="walker">
  <compiler angle="radian"/>
  <option timestep="0.004"/>
  <default>
    <joint armature="0.01" damping="0.2"/>
    <geom type="capsule" size="0.04"/>
    <default class="telescope"><joint type="slide" axis="0 0 1" range="-0.05 0.05"/></default>
  </default>
  <worldbody>
    <geom type="plane" size="2 2 0.1"/>
    <body name="trunk" pos="0 0 1">
      <freejoint/>
      <geom type="box" size="0.15 0.1 0.1"/>
      <body name="thigh" pos="0 0 -0.1">
        <joint name="hip-roll" axis="1 0 0" range="-0.5 0.5"/>
        <joint name="hip/pitch" axis="0 1 0" range="-1 1"/>
        <geom fromto="0 0 0 0 0 -0.3"/>
        <body name="shin" pos="0 0 -0.3">
          <joint name="twist" axis="0 0 1" range="-1 1"/>
          <joint name="spring_leg" class="telescope" stiffness="2000"/>
          <geom fromto="0 0 0 0 0 -0.25"/>
        </body>
      </body>
      <body name="tail" pos="-0.15 0 0">
        <joint name="tail" type="ball"/>
        <geom fromto="0 0 0 -0.2 0 0" size="0.02"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="hip-roll" gear="30" ctrlrange="-1 1"/>
    <position joint="hip/pitch" kp="400" kv="20" forcerange="-50 50"/>
    <general joint="twist" biastype="affine" gainprm="20" biasprm="0 -20 -1" forcerange="-8 8"/>
  </actuator>
</mujoco>
