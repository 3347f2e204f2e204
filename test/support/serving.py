"""`instructmove serve` as a process, with a policy that counts its calls."""

import os
import subprocess
import threading
from contextlib import contextmanager

from support.commands import COMMAND

POLICY = """
import time
import numpy as np

class Counter:
    cameras = ("left_wrist",)
    made = 0

    def __init__(self):
        Counter.made += 1

    def reset(self):
        self.calls = 0

    def act(self, observation):
        self.calls += 1
        if observation.instruction == "fail":
            raise RuntimeError("no luck")
        if observation.instruction == "hang":
            print("hanging", flush=True)
            time.sleep(600)
        [image] = observation.images.values()
        depth = sum(depth.sum() for depth in observation.depths.values())
        facts = self.calls, Counter.made, *image.shape, image[..., 0].sum(), depth
        return [observation.state, np.resize(facts, 14)]
"""


@contextmanager
def served(folder, *options, policy="counter:Counter", **environment):
    (folder / "counter.py").write_text(POLICY)
    with subprocess.Popen(
        [*COMMAND, "serve", policy, "--port", "0", *options],
        cwd=folder,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        timer = threading.Timer(300, process.kill)
        timer.start()
        try:
            yield process, process.stdout.readline().split()[-1]
        finally:
            timer.cancel()
            process.kill()
