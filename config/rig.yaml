# Every key, with its default. Copy this file, keep what you change, and name the copy with
# `--config FILE` or `config:=FILE`.
format: 1

# The safety limiter, which every command passes.
limits:
  joint_speed: 2.5          # rad/s, at most 3
  joint_acceleration: 15.0  # rad/s^2
  gripper_speed: 0.25       # m/s of opening
  table_margin: 0.001       # m between any part of an arm and the table
  arm_margin: 0.01          # m between the spheres that cover the two arms
  command_timeout: 0.5      # s; a joint whose target is older than this brakes and holds

simulation:
  quality: fast             # or shadowed, which also smooths edges and is several times slower
  vendor_meshes:            # a folder of the maker's STL files, to draw in place of our shapes
