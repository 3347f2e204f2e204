"""The rclpy nodes, which only translate messages. Start at `base.py`.

`bringup/` says which nodes each launch starts. The collector and the deployer are in
`teleop/nodes/`.
"""
