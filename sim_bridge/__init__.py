"""MuJoCo behind the same interface as the hardware.

Read `world.py` first (the physics), then `rollout.py` (one trial) and `node.py` (the ROS node).
"""

import os

import gymnasium

# On Linux, MuJoCo cannot even be imported with any other value of MUJOCO_GL.
_BACKENDS = {"egl", "osmesa", "glfw", "glx"}
_SWITCHES = {"enable", "enabled", "on", "true", "1", "disable", "disabled", "off", "false", "0"}

# MuJoCo and Mesa read these when they are first imported. One render thread for each process
# costs less in total than several, so work is spread over processes instead.
if os.environ.get("MUJOCO_GL", "").strip().lower() not in _BACKENDS | _SWITCHES:
    os.environ["MUJOCO_GL"] = "egl"
os.environ.setdefault("LP_NUM_THREADS", "0")

gymnasium.register("InstructMove-v0", "sim_bridge.gym.env:InstructMoveEnv")
# lerobot imports what stands before the slash. It reads the instruction from the outermost object,
# so no wrapper may go around this one.
gymnasium.register(
    "sim_bridge/Lerobot-v0",
    "sim_bridge.gym.lerobot_env:LerobotEnv",
    order_enforce=False,
    disable_env_checker=True,
)
