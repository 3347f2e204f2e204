format: 1
arms:
  interface: socketcan
  buses:
    left: can_left
    right: can_right
    left_leader: can_left_lead
    right_leader: can_right_lead
  wiring: leader_role
  control: follow
  rate: 200
  feedback_timeout: 0.08
  gripper_effort: 1.0
cameras:
  resolution: 640x480
  rate: 30
  compress_depth: false
  overhead:
    serial: 012345678901
    topics: ''
  left_wrist:
    serial: ''
    topics: ''
  right_wrist:
    serial: ''
    topics: ''
poses: poses.yaml
limits:
  joint_speed: 2.0
  joint_acceleration: 15.0
  gripper_speed: 0.25
  table_margin: 0.001
  arm_margin: 0.01
  command_timeout: 0.5
planner: builtin
operator:
  port: 0
  next_keys:
  - space
  - b
  redo_keys:
  - backspace
  discard_keys:
  - delete
  gestures: true
simulation:
  quality: fast
  vendor_meshes: null
emulation:
  arm_rate: 50
  feedback_timeout: 2.0
  camera_rate: 15
  resolution: 320x240
  firmware: 1.8-6
  poses:
    right_base:
      position:
      - 0.0
      - -0.31
      - 0.0
