"""Control steps per CPU second of robosuite's TwoArmLift, with shadows, reflections and MSAA off.

Runs in robosuite's own environment, which needs an older MuJoCo. Arguments: WIDTH HEIGHT STEPS.
"""

import json
import sys
import time

import mujoco
import numpy as np
import robosuite

CAMERAS = ("agentview", "robot0_eye_in_hand", "robot1_eye_in_hand")


def main(width: int, height: int, steps: int) -> None:
    # After a hard reset, collecting the old render context leaves frames fast and undrawn.
    env = robosuite.make(
        "TwoArmLift",
        ["Panda"] * 2,
        camera_names=list(CAMERAS),
        camera_widths=width,
        camera_heights=height,
        hard_reset=False,
        ignore_done=True,
    )
    env.reset()
    drawing = env.sim._render_context_offscreen  # noqa: SLF001
    env.sim.model.vis.quality.offsamples = 0
    drawing.con.free()
    drawing._set_mujoco_context_and_buffers()  # noqa: SLF001
    for effect in (mujoco.mjtRndFlag.mjRND_SHADOW, mujoco.mjtRndFlag.mjRND_REFLECTION):
        drawing.scn.flags[effect] = 0
    for _ in range(3):  # Its controllers are compiled on first use.
        env.step(np.zeros(env.action_dim))
    began = time.process_time()
    for index in range(steps):
        seen = env.step(np.full(env.action_dim, 0.1 * np.sin(index / 5)))[0]
    rate = steps / (time.process_time() - began)
    images = np.array([seen[f"{camera}_image"] for camera in CAMERAS], float)
    roughness = np.abs(np.diff(images, axis=2)).mean()
    if images.std(axis=(1, 2, 3)).min() < 5 or roughness > 10 or drawing.con.offSamples:
        sys.exit("robosuite did not draw three real images without effects")
    print(json.dumps(rate))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
