# The simulated world that stands in for a real rig in `benchmarks/transfer.py`. It is no real rig:
# its arms, physics and calibration are the simulation's. Use it with `--objects config/inventory.csv`.
format: 1

simulation:
  quality: photo
  sensors: modelled

poses:
  # Made up, and as far from the usual lenses as real units are: up to 2% in focal length, and 1% of
  # the width in centre. The overhead camera's distortion is one real D455's.
  lenses:
    overhead: {width: 1280, height: 800, fx: 644.6, fy: 643.8, cx: 648.9, cy: 407.2,
               distortion: [-0.0565, 0.0682, 0.00037, 0.00069, -0.0218]}
    left_wrist: {width: 1280, height: 800, fx: 644.9, fy: 644.0, cx: 651.3, cy: 392.4,
                 distortion: [-0.053, 0.059, -0.0004, 0.0008, -0.019]}
    right_wrist: {width: 1280, height: 800, fx: 661.7, fy: 660.5, cx: 630.6, cy: 404.8,
                  distortion: [-0.055, 0.062, 0.0006, -0.0003, -0.021]}
  delays: {overhead: 0.1, left_wrist: 0.03, right_wrist: 0.06}
