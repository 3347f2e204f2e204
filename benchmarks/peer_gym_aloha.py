"""Control steps per CPU second of gym-aloha, with shadows, reflections and MSAA off.

Runs in gym-aloha's own environment, which needs an older MuJoCo. Arguments: WIDTH HEIGHT STEPS.
"""

import json
import sys
import time

import gymnasium
import numpy as np


def main(width: int, height: int, steps: int) -> None:
    env = gymnasium.make(
        "gym_aloha:gym_aloha/AlohaTransferCube-v0",
        obs_type="pixels_agent_pos",
        disable_env_checker=True,
    )
    physics = env.unwrapped._env.physics  # noqa: SLF001
    physics.model.vis.quality.offsamples = 0
    draw, drawn = physics.render, []

    def draw_without_effects(camera_id: str, **_: int) -> np.ndarray:
        """gym-aloha asks for 640x480 whatever size it is given."""
        effects = {"shadow": False, "reflection": False}
        drawn.append(draw(height, width, camera_id, render_flag_overrides=effects))
        return drawn[-1]

    physics.render = draw_without_effects
    start = env.reset(seed=0)[0]["agent_pos"]
    env.step(start)
    drawn.clear()
    began = time.process_time()
    for index in range(steps):
        env.step(start + 0.05 * np.sin(index / 5))
    rate = steps / (time.process_time() - began)
    images = np.array(drawn[-3:], float)
    roughness = np.abs(np.diff(images, axis=2)).mean()
    if len(drawn) != 3 * steps or images.std() < 5 or roughness > 10:
        sys.exit("gym-aloha did not draw three real images for each step")
    print(json.dumps(rate))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
