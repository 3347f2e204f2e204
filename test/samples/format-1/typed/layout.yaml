format: 1
cameras:
  overhead: observation/image
  left_wrist: [images, wrist]
state: observation/state
actions: {left_arm: left_q, left_gripper: left_grip, right_arm: right_q, right_gripper: right_grip}
instruction: words
channels: last
