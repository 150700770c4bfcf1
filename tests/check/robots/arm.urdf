<?xml version="1.0"?>
<robot name="arm">
  <link name="base">
    <inertial><origin xyz="0 0 0.2"/><mass value="6"/><inertia ixx="0.085" iyy="0.085" izz="0.011" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.2"/><geometry><cylinder radius="0.06" length="0.4"/></geometry></visual>
  </link>
  <link name="upper_arm">
    <inertial><origin xyz="0.2 0 0"/><mass value="2"/><inertia ixx="0.0012" iyy="0.027" izz="0.027" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.2 0 0"/><geometry><box size="0.4 0.06 0.06"/></geometry></visual>
  </link>
  <link name="forearm">
    <inertial><origin xyz="0.15 0 0"/><mass value="1"/><inertia ixx="0.0004" iyy="0.0077" izz="0.0077" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.15 0 0"/><geometry><box size="0.3 0.05 0.05"/></geometry></visual>
  </link>
  <link name="hand">
    <inertial><origin xyz="0.05 0 0"/><mass value="0.5"/><inertia ixx="0.0005" iyy="0.0008" izz="0.0009" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.05 0 0"/><geometry><box size="0.1 0.08 0.06"/></geometry></visual>
  </link>
  <joint name="shoulder" type="revolute">
    <parent link="base"/><child link="upper_arm"/><origin xyz="0 0 0.4"/><axis xyz="0 1 0"/>
    <limit lower="-1.5" upper="1.5" effort="40" velocity="3"/><dynamics damping="0.5" friction="0.2"/>
  </joint>
  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/><child link="forearm"/><origin xyz="0.4 0 0"/><axis xyz="0 1 0"/>
    <limit lower="-2" upper="2" effort="15" velocity="3"/><dynamics damping="0.2"/>
  </joint>
  <joint name="wrist" type="revolute">
    <parent link="forearm"/><child link="hand"/><origin xyz="0.3 0 0"/><axis xyz="0 1 0"/>
    <limit lower="-1.5" upper="1.5" effort="4" velocity="5"/><dynamics damping="0.05"/>
  </joint>
</robot>
