# Every key, with its default. Copy this file, keep what you change, and name the copy with
# `--config FILE` or `config:=FILE`. `instructmove doctor --config FILE` checks it against the rig.
format: 1
robot: dual_piperx          # or piperx, a single arm; or on sim also franka

# Of the real or emulated arms, and of leaders. The simulation's arms are ideal, and have no driver.
arms:
  interface: socketcan      # the python-can interface
  buses:                    # for piperx, `piper: can_piper` and `piper_leader: can_piper_lead`
    left: can_left
    right: can_right
    left_leader: can_left_lead
    right_leader: can_right_lead
  # teach_button: a bus for each arm; press each leader's button to drag it.
  # leader_role:  a bus for each arm; the leaders' firmware has the leader role.
  # shared_bus:   the maker's kit, each pair on the follower's bus. The host only listens, and
  #               can neither limit nor stop the arms.
  wiring: teach_button
  leaders: true             # false if the rig has no PiperX leader arms
  control: follow           # or position, which the firmware smooths, and which lags a hand
  rate: 200                 # Hz, of commands and of feedback
  feedback_timeout: 0.08    # s of silence after which an arm is faulted
  gripper_effort: 1.0       # N m, from 0.5 to 3
  leader_opening: 0.1       # m that a leader's handle reads when it is fully open

cameras:
  resolution: 640x480       # of colour and depth, on every camera
  rate: 30                  # Hz
  compress_depth: true      # without loss; false saves some CPU, and takes four times the disk.
                            # The simulation always compresses.
  allow_unwatched: false    # true lets arms move by themselves though no fixed camera has depth, so
                            # that nothing stops them for a hand or steers them round an obstacle
  # Each camera takes these keys. `right_wrist: none` leaves one out, and a new name adds one.
  #   model:          d405, d415, d435, d455 or webcam. By default, a D455 overhead and D405s.
  #   serial:         of a RealSense, which `doctor` lists.
  #   topics:         or the namespace of a running realsense-ros node, such as /camera/overhead.
  #   depth:          false reads only a RealSense's colour.
  #   device:         of a webcam, such as /dev/v4l/by-id/usb-NAME-video-index0.
  #   topic:          or any image topic, such as /usb_cam/image_raw or .../image_raw/compressed.
  #   field_of_view:  of a webcam, in degrees from the left edge of our image to the right; 70.
  #   arm:            that carries an added camera, which is otherwise fixed. Give it `poses` too.
  overhead: {serial: "", topics: ""}
  left_wrist: {serial: "", topics: ""}
  right_wrist: {serial: "", topics: ""}

# The rig as it really is, for the drivers and the simulation alike: the name of the file that
# `instructmove calibrate` wrote, or entries in metres, such as
# `right_base: {position: [0, -0.32, 0], quaternion: [0, 0, 0, 1]}`. Bases and fixed cameras are in
# `world`; wrist cameras are in link 6. What is left out is as the benchmark has it.
poses:
  left_base:
  right_base:
  overhead:
  left_wrist:
  right_wrist:
  lenses:                   # by camera: {width, height, fx, fy, cx, cy, distortion}, as in OpenCV
  delays:                   # by camera: seconds by which its pictures are older than their stamps
  scenery:                  # the folder with the table and surroundings that the simulation draws

# The safety limiter, which every command passes.
limits:
  joint_speed: 2.5          # rad/s, at most 3
  joint_acceleration: 15.0  # rad/s^2
  gripper_speed: 0.25       # m/s of opening
  table_margin: 0.001       # m between any part of an arm and the table
  arm_margin: 0.01          # m between the spheres that cover the two arms
  command_timeout: 0.5      # s; a joint whose target is older than this brakes and holds

planner: builtin            # or moveit, for homing, calibration and the expert on a live graph

operator:
  port: 0                   # of the operator page, on this machine only; 0 takes a free one
  next_keys: [space, b]     # start, then keep; add whatever your foot pedal types
  redo_keys: [backspace]
  discard_keys: [delete]
  gestures: true            # quick squeezes of a leader's gripper: two for next, three redo, four discard

simulation:
  quality: smooth           # anti-aliased; or fast, which is not; or shadowed, or photo for a GPU
  sensors: ideal            # or modelled: a real camera's errors, and as late as `poses.delays` says
  vendor_meshes:            # a folder of the maker's STL files, to draw in place of our shapes
  planner:                  # builtin lets generate and evaluate, which have no ROS, do without moveit
  camera_rate:              # 30 accepts a picture at every step, though the rig's cameras are slower

# backend:=emulated runs slower than the real rig, so that it fits on two cores.
emulation:
  arm_rate:                 # Hz; by default the rig's, up to 50
  feedback_timeout: 2.0     # s; the emulator shares its cores with the drivers
  image_timeout: 2.0        # s for which the watcher awaits an image; its reports may be 3 times as old
  camera_rate:              # Hz; by default the rig's, up to 15
  resolution:               # by default the rig's, halved until it is at most 240 high
  quality:                  # by default the simulation's, with fast in place of smooth
  firmware: 1.8-6
  poses:                    # as above: the emulated rig as it truly is, which `poses` may have wrong
