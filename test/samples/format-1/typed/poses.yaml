# From `instructmove calibrate` on the emulated rig. Name it as `poses: FILE`.
format: 1
left_base:
  position: [0.0, 0.3, 0.0]
  quaternion: [0.0, 0.0, 0.01, 0.99995]
right_base:
  position: [0.004, -0.302, 0.001]
  quaternion: [0.0, 0.0, 0.01, 0.99995]
overhead:
  position: [0.1, 0.0, 0.9]
  quaternion: [0.0, 0.0, 0.01, 0.99995]
left_wrist:
  position: [-0.05, 0.0, 0.04]
  quaternion: [0.0, 0.0, 0.01, 0.99995]
right_wrist:
  position: [-0.051, 0.001, 0.04]
  quaternion: [0.0, 0.0, 0.01, 0.99995]
residual: 0.21
