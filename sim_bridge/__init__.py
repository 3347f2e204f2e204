"""MuJoCo behind the same interface as the hardware."""

import os

import gymnasium

# MuJoCo and Mesa read these when they are first imported. One render thread for each process
# costs less in total than several, so work is spread over processes instead.
os.environ.setdefault("MUJOCO_GL", "egl")
os.environ.setdefault("LP_NUM_THREADS", "0")

gymnasium.register("InstructMove-v0", "sim_bridge.environment:InstructMoveEnv")
