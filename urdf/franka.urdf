<?xml version="1.0"?>
<!--
  A Franka Panda with the Franka Hand, on a table whose top is z = 0.

  Joint origins, ranges, efforts, speeds and the fingers' sizes are the maker's figures
  (frankaemika/franka_ros). Masses and the arm's centres of mass are those of
  google-deepmind/mujoco_menagerie. The other shapes are simple stand-ins, and inertias are those
  of the shapes at each link's mass.
  Frames are the maker's, except that each finger's is turned so that it slides along its own z.
  panda_tool is panda_hand turned so that the fingers close along x.
-->
<robot name="franka">
  <mujoco><compiler fusestatic="false"/></mujoco>
  <material name="white"><color rgba="0.95 0.95 0.95 1"/></material>
  <material name="grey"><color rgba="0.74 0.75 0.77 1"/></material>
  <material name="dark"><color rgba="0.2 0.2 0.22 1"/></material>
  <link name="world"/>

  <joint name="panda_mount" type="fixed">
    <parent link="world"/><child link="panda_link0"/>
    <origin xyz="0 0 0" rpy="0 0 0"/>
  </joint>
  <link name="panda_link0">
    <inertial>
      <origin xyz="-0.041018 -0.00014 0.049974"/><mass value="0.629769"/>
      <inertia ixx="0.00151" iyy="0.00275" izz="0.00249" ixy="0" ixz="-0.000259" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0.07"/><geometry><cylinder radius="0.066" length="0.14"/></geometry><material name="white"/></visual>
    <visual><origin xyz="-0.085 0 0.05"/><geometry><box size="0.13 0.1 0.1"/></geometry><material name="white"/></visual>
    <visual><origin xyz="-0.02 0 0.008"/><geometry><box size="0.16 0.17 0.016"/></geometry><material name="grey"/></visual>
    <visual><origin xyz="0 0 0.14"/><geometry><cylinder radius="0.058" length="0.008"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 0.07"/><geometry><cylinder radius="0.066" length="0.14"/></geometry></collision>
    <collision><origin xyz="-0.085 0 0.05"/><geometry><box size="0.13 0.1 0.1"/></geometry></collision>
  </link>
  <joint name="panda_joint1" type="revolute">
    <parent link="panda_link0"/><child link="panda_link1"/>
    <origin xyz="0 0 0.333" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.8973" upper="2.8973" effort="87" velocity="2.175"/>
  </joint>
  <link name="panda_link1">
    <inertial>
      <origin xyz="0.003875 0.002081 -0.04762"/><mass value="4.970684"/>
      <inertia ixx="0.0276" iyy="0.0237" izz="0.0112" ixy="0" ixz="0" iyz="0.00717"/>
    </inertial>
    <visual><origin xyz="0 0 -0.135"/><geometry><cylinder radius="0.055" length="0.11"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.028 -0.055" rpy="0.55 0 0"/><geometry><cylinder radius="0.052" length="0.13"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.06 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.056" length="0.116"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.12 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.044" length="0.008"/></geometry><material name="grey"/></visual>
    <collision><origin xyz="0 0 -0.135"/><geometry><cylinder radius="0.055" length="0.11"/></geometry></collision>
    <collision><origin xyz="0 -0.028 -0.055" rpy="0.55 0 0"/><geometry><cylinder radius="0.052" length="0.13"/></geometry></collision>
    <collision><origin xyz="0 -0.06 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.056" length="0.116"/></geometry></collision>
  </link>
  <joint name="panda_joint2" type="revolute">
    <parent link="panda_link1"/><child link="panda_link2"/>
    <origin xyz="0 0 0" rpy="-1.5707963 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-1.7628" upper="1.7628" effort="87" velocity="2.175"/>
  </joint>
  <link name="panda_link2">
    <inertial>
      <origin xyz="-0.003141 -0.02872 0.003495"/><mass value="0.646926"/>
      <inertia ixx="0.00369" iyy="0.00147" izz="0.00318" ixy="0" ixz="0" iyz="-0.000954"/>
    </inertial>
    <visual><origin xyz="0 0 0.06"/><geometry><cylinder radius="0.056" length="0.116"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.055 0.028" rpy="-1.02 0 0"/><geometry><cylinder radius="0.052" length="0.13"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.137 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.055" length="0.114"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 0 0.06"/><geometry><cylinder radius="0.044" length="0.128"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 0.06"/><geometry><cylinder radius="0.056" length="0.116"/></geometry></collision>
    <collision><origin xyz="0 -0.055 0.028" rpy="-1.02 0 0"/><geometry><cylinder radius="0.052" length="0.13"/></geometry></collision>
    <collision><origin xyz="0 -0.137 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.055" length="0.114"/></geometry></collision>
  </link>
  <joint name="panda_joint3" type="revolute">
    <parent link="panda_link2"/><child link="panda_link3"/>
    <origin xyz="0 -0.316 0" rpy="1.5707963 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.8973" upper="2.8973" effort="87" velocity="2.175"/>
  </joint>
  <link name="panda_link3">
    <inertial>
      <origin xyz="0.027518 0.039252 -0.066502"/><mass value="3.228604"/>
      <inertia ixx="0.00959" iyy="0.0117" izz="0.00964" ixy="-0.00237" ixz="-0.00389" iyz="-0.00245"/>
    </inertial>
    <visual><origin xyz="0 0 -0.088"/><geometry><cylinder radius="0.055" length="0.06"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0.04 0.024 -0.038" rpy="0 0.9 0.54"/><geometry><cylinder radius="0.047" length="0.125"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0.0825 0.052 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.052" length="0.1"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 0 -0.12"/><geometry><cylinder radius="0.053" length="0.008"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0.0825 0.104 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.04" length="0.008"/></geometry><material name="grey"/></visual>
    <collision><origin xyz="0 0 -0.088"/><geometry><cylinder radius="0.055" length="0.06"/></geometry></collision>
    <collision><origin xyz="0.04 0.024 -0.038" rpy="0 0.9 0.54"/><geometry><cylinder radius="0.047" length="0.125"/></geometry></collision>
    <collision><origin xyz="0.0825 0.052 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.052" length="0.1"/></geometry></collision>
  </link>
  <joint name="panda_joint4" type="revolute">
    <parent link="panda_link3"/><child link="panda_link4"/>
    <origin xyz="0.0825 0 0" rpy="1.5707963 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-3.0718" upper="-0.0698" effort="87" velocity="2.175"/>
  </joint>
  <link name="panda_link4">
    <inertial>
      <origin xyz="-0.05317 0.104419 0.027454"/><mass value="3.587895"/>
      <inertia ixx="0.0109" iyy="0.0107" izz="0.0132" ixy="0.00445" ixz="-0.00209" iyz="0.0023"/>
    </inertial>
    <visual><origin xyz="0 0 0.052"/><geometry><cylinder radius="0.052" length="0.1"/></geometry><material name="white"/></visual>
    <visual><origin xyz="-0.04 0.038 0.024" rpy="0 -1.15 -0.75"/><geometry><cylinder radius="0.047" length="0.125"/></geometry><material name="white"/></visual>
    <visual><origin xyz="-0.0825 0.09 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.055" length="0.062"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 0 0.052"/><geometry><cylinder radius="0.04" length="0.112"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 0.052"/><geometry><cylinder radius="0.052" length="0.1"/></geometry></collision>
    <collision><origin xyz="-0.04 0.038 0.024" rpy="0 -1.15 -0.75"/><geometry><cylinder radius="0.047" length="0.125"/></geometry></collision>
    <collision><origin xyz="-0.0825 0.09 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.055" length="0.062"/></geometry></collision>
  </link>
  <joint name="panda_joint5" type="revolute">
    <parent link="panda_link4"/><child link="panda_link5"/>
    <origin xyz="-0.0825 0.384 0" rpy="-1.5707963 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.8973" upper="2.8973" effort="12" velocity="2.61"/>
  </joint>
  <link name="panda_link5">
    <inertial>
      <origin xyz="-0.011953 0.041065 -0.038437"/><mass value="1.225946"/>
      <inertia ixx="0.0142" iyy="0.0127" izz="0.00283" ixy="0" ixz="0" iyz="-0.00381"/>
    </inertial>
    <visual><origin xyz="0 0 -0.215"/><geometry><cylinder radius="0.055" length="0.088"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 0.058 -0.105" rpy="-0.3 0 0"/><geometry><box size="0.056 0.042 0.2"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 0.07 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.045" length="0.1"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 0 -0.261"/><geometry><cylinder radius="0.053" length="0.008"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0 0.122 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.035" length="0.008"/></geometry><material name="grey"/></visual>
    <collision><origin xyz="0 0 -0.215"/><geometry><cylinder radius="0.055" length="0.088"/></geometry></collision>
    <collision><origin xyz="0 0.058 -0.105" rpy="-0.3 0 0"/><geometry><box size="0.056 0.042 0.2"/></geometry></collision>
    <collision><origin xyz="0 0.07 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.045" length="0.1"/></geometry></collision>
  </link>
  <joint name="panda_joint6" type="revolute">
    <parent link="panda_link5"/><child link="panda_link6"/>
    <origin xyz="0 0 0" rpy="1.5707963 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-0.0175" upper="3.7525" effort="12" velocity="2.61"/>
  </joint>
  <link name="panda_link6">
    <inertial>
      <origin xyz="0.060149 -0.014117 -0.010517"/><mass value="1.666555"/>
      <inertia ixx="0.00223" iyy="0.00392" izz="0.00476" ixy="-0.000348" ixz="0.000304" iyz="4.78e-05"/>
    </inertial>
    <visual><origin xyz="0 0 0.011"/><geometry><cylinder radius="0.046" length="0.06"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0.045 0 0.008" rpy="0 1.5707963 0"/><geometry><cylinder radius="0.034" length="0.08"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0.088 0.012 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.044" length="0.125"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0.088 0.077 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.035" length="0.008"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 0.011"/><geometry><cylinder radius="0.046" length="0.06"/></geometry></collision>
    <collision><origin xyz="0.045 0 0.008" rpy="0 1.5707963 0"/><geometry><cylinder radius="0.034" length="0.08"/></geometry></collision>
    <collision><origin xyz="0.088 0.012 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.044" length="0.125"/></geometry></collision>
  </link>
  <joint name="panda_joint7" type="revolute">
    <parent link="panda_link6"/><child link="panda_link7"/>
    <origin xyz="0.088 0 0" rpy="1.5707963 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.8973" upper="2.8973" effort="12" velocity="2.61"/>
  </joint>
  <link name="panda_link7">
    <inertial>
      <origin xyz="0.010517 -0.004252 0.061597"/><mass value="0.735522"/>
      <inertia ixx="0.000645" iyy="0.000647" izz="0.00103" ixy="-0.000216" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0.08"/><geometry><cylinder radius="0.043" length="0.05"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0.042 0.042 0.08" rpy="0 0 0.7853982"/><geometry><box size="0.055 0.045 0.03"/></geometry><material name="grey"/></visual>
    <visual><origin xyz="0 0 0.053"/><geometry><cylinder radius="0.041" length="0.008"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 0.08"/><geometry><cylinder radius="0.043" length="0.05"/></geometry></collision>
    <collision><origin xyz="0.042 0.042 0.08" rpy="0 0 0.7853982"/><geometry><box size="0.055 0.045 0.03"/></geometry></collision>
  </link>
  <joint name="panda_joint8" type="fixed">
    <parent link="panda_link7"/><child link="panda_link8"/>
    <origin xyz="0 0 0.107" rpy="0 0 0"/>
  </joint>
  <link name="panda_link8"/>
  <joint name="panda_hand_joint" type="fixed">
    <parent link="panda_link8"/><child link="panda_hand"/>
    <origin xyz="0 0 0" rpy="0 0 -0.7853982"/>
  </joint>
  <link name="panda_hand">
    <inertial>
      <origin xyz="-0.01 0 0.03"/><mass value="0.73"/>
      <inertia ixx="0.00261" iyy="0.000434" izz="0.00254" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 0.021"/><geometry><box size="0.06 0.194 0.042"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 0 0.054"/><geometry><box size="0.04 0.204 0.024"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 0 0.066"/><geometry><box size="0.026 0.15 0.001"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0 0 0.042"/><geometry><box size="0.061 0.196 0.003"/></geometry><material name="grey"/></visual>
    <collision><origin xyz="0 0 0.021"/><geometry><box size="0.06 0.194 0.042"/></geometry></collision>
    <collision><origin xyz="0 0 0.054"/><geometry><box size="0.04 0.204 0.024"/></geometry></collision>
  </link>
  <joint name="panda_tool_joint" type="fixed">
    <parent link="panda_hand"/><child link="panda_tool"/>
    <origin xyz="0 0 0" rpy="0 0 1.5707963"/>
  </joint>
  <link name="panda_tool"/>
  <joint name="panda_finger_joint1" type="prismatic">
    <parent link="panda_hand"/><child link="panda_leftfinger"/>
    <origin xyz="0 0 0.0584" rpy="-1.5707963 0 0"/>
    <axis xyz="0 0 1"/><limit lower="0" upper="0.04" effort="100" velocity="0.2"/>
  </joint>
  <link name="panda_leftfinger">
    <inertial>
      <origin xyz="0 -0.022 0.015"/><mass value="0.015"/>
      <inertia ixx="4.59e-06" iyy="1.12e-06" izz="4.44e-06" ixy="0" ixz="0" iyz="-1.14e-06"/>
    </inertial>
    <visual><origin xyz="0 -0.04525 0.0076"/><geometry><box size="0.0175 0.0185 0.0152"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0 -0.02835 0.0159" rpy="0.5235988 0 0"/><geometry><box size="0.0175 0.0235 0.007"/></geometry><material name="grey"/></visual>
    <visual><origin xyz="0 -0.011 0.0185"/><geometry><box size="0.022 0.02 0.015"/></geometry><material name="grey"/></visual>
    <collision><origin xyz="0 -0.04525 0.0076"/><geometry><box size="0.0175 0.0185 0.0152"/></geometry></collision>
    <collision><origin xyz="0 -0.02835 0.0159" rpy="0.5235988 0 0"/><geometry><box size="0.0175 0.0235 0.007"/></geometry></collision>
    <collision><origin xyz="0 -0.011 0.0185"/><geometry><box size="0.022 0.02 0.015"/></geometry></collision>
  </link>
  <joint name="panda_finger_joint2" type="prismatic">
    <parent link="panda_hand"/><child link="panda_rightfinger"/>
    <origin xyz="0 0 0.0584" rpy="-1.5707963 0 3.1415927"/>
    <axis xyz="0 0 1"/><limit lower="0" upper="0.04" effort="100" velocity="0.2"/>
    <mimic joint="panda_finger_joint1"/>
  </joint>
  <link name="panda_rightfinger">
    <inertial>
      <origin xyz="0 -0.022 0.015"/><mass value="0.015"/>
      <inertia ixx="4.59e-06" iyy="1.12e-06" izz="4.44e-06" ixy="0" ixz="0" iyz="-1.14e-06"/>
    </inertial>
    <visual><origin xyz="0 -0.04525 0.0076"/><geometry><box size="0.0175 0.0185 0.0152"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0 -0.02835 0.0159" rpy="0.5235988 0 0"/><geometry><box size="0.0175 0.0235 0.007"/></geometry><material name="grey"/></visual>
    <visual><origin xyz="0 -0.011 0.0185"/><geometry><box size="0.022 0.02 0.015"/></geometry><material name="grey"/></visual>
    <collision><origin xyz="0 -0.04525 0.0076"/><geometry><box size="0.0175 0.0185 0.0152"/></geometry></collision>
    <collision><origin xyz="0 -0.02835 0.0159" rpy="0.5235988 0 0"/><geometry><box size="0.0175 0.0235 0.007"/></geometry></collision>
    <collision><origin xyz="0 -0.011 0.0185"/><geometry><box size="0.022 0.02 0.015"/></geometry></collision>
  </link>
</robot>
