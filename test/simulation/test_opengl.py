"""Drawing from threads, beside other libraries, after a fork, and under leftover variables."""

import gc
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache

import mujoco
import numpy as np
import pytest
from mujoco.egl import EGL

from instructmove_ros.config import Config
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.limiter import Limits
from sim_bridge import opengl
from sim_bridge.renderer import Renderer
from sim_bridge.world import World
from support.commands import instructmove
from support.scenes import spec_for

pytestmark = pytest.mark.slow

TIMEOUT = 120
VARIABLES = ("MUJOCO_GL", "PYOPENGL_PLATFORM", "MUJOCO_EGL_DEVICE_ID", "DISPLAY", "WAYLAND_DISPLAY")
BALL = """<mujoco>
  <asset><texture name="t" builtin="checker" width="8" height="8" rgb1="1 0 0" rgb2="0 1 0"/>
    <material name="m" texture="t"/></asset>
  <worldbody><light pos="0 0 1"/><geom size=".1" material="m"/></worldbody>
</mujoco>"""

DRAW = """
import gymnasium
env = gymnasium.make("sim_bridge:InstructMove-v0", resolution=(32, 24))
try:
    print(env.reset(seed=0)[0]["images"]["overhead"].tobytes().hex())
except ValueError as error:
    print(type(error).__name__, error)
"""

FORK = """
import multiprocessing, gymnasium

def image(env):
    return env.render().tobytes()

def shadowed():
    env = gymnasium.make(name, quality="shadowed", **options)
    env.reset(seed=0)
    return env

def child():
    return image(env), image(shadowed())

name, options = "sim_bridge:InstructMove-v0", {"resolution": (32, 24), "render_mode": "rgb_array"}
env = gymnasium.make(name, **options)
env.reset(seed=0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    try:
        assert pool.apply_async(child).get(90) == child()
    except ValueError as error:
        print(error)
"""


@cache
def scene(seed):
    spec = spec_for("pick_category", seed)
    return spec, World(load_robot(spec.robot), Limits(), spec.objects, spec.state).snapshot()


def renderer_of(seed):
    return Renderer.of(scene(seed)[0], (32, 24), Config())


def drawn(renderer, seed):
    images = renderer.draw(scene(seed)[1], ["overhead", "left_wrist"]).images.values()
    return [(image.color.tobytes(), image.depth.tobytes()) for image in images]


@cache
def alone(seed):
    with closing(renderer_of(seed)) as renderer:
        return drawn(renderer, seed)


def environment(**variables):
    return {key: value for key, value in os.environ.items() if key not in VARIABLES} | variables


def python(program, **variables):
    command, env = [sys.executable, "-c", program], environment(**variables)
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=TIMEOUT)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def test_eight_threads_at_once_each_draw_their_own_scene():
    def draw_often(seed):
        with closing(renderer_of(seed)) as renderer:
            return [drawn(renderer, seed) for _ in range(5)]

    seeds = [0, 1] * 4
    truths = [[alone(seed)] * 5 for seed in seeds]
    assert alone(0) != alone(1)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(draw_often, seeds, timeout=TIMEOUT)) == truths


def test_a_renderer_outlives_its_thread_and_refuses_to_draw_once_closed():
    with ThreadPoolExecutor(1) as pool:
        renderer = pool.submit(renderer_of, 0).result(TIMEOUT)
    assert drawn(renderer, 0) == alone(0)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(renderer.close).result(TIMEOUT)
    renderer.close()
    with pytest.raises(RuntimeError, match="closed"):
        drawn(renderer, 0)


def test_mujocos_own_renderer_and_ours_leave_each_other_alone():
    truth, forgotten = alone(0), renderer_of(1)
    model = mujoco.MjModel.from_xml_string(BALL)
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    with closing(renderer_of(0)) as ours:
        with mujoco.Renderer(model, 24, 32) as other:
            other.update_scene(data)
            ball, context = other.render(), EGL.eglGetCurrentContext().address
            assert ball.std() > 5
            del forgotten
            gc.collect()
            renderer_of(1).close()
            assert drawn(ours, 0) == truth
            assert EGL.eglGetCurrentContext().address == context
            assert np.array_equal(other.render(), ball)
        assert drawn(ours, 0) == truth


def test_a_fork_draws_with_old_and_new_renderers_and_shaders_that_were_never_stored(tmp_path):
    refusal = python(FORK, MESA_SHADER_CACHE_DIR=str(tmp_path), LP_NUM_THREADS="2")
    if "NVIDIA" in opengl.device():  # Only Mesa can start afresh in a fork.
        assert 'start processes with "spawn"' in refusal
    else:
        assert not refusal


@pytest.mark.parametrize(
    ("first", "variables"),
    [("import mujoco", {}), ("", {"MUJOCO_GL": "nonsense"}), ("", {"MUJOCO_GL": "disable"})],
)
def test_it_draws_whatever_mujoco_itself_would_have_chosen(first, variables, tmp_path):
    image = python(first + DRAW, DISPLAY=str(tmp_path / "gone:0"), **variables)
    assert bytes.fromhex(image) == alone(0)[0][0]


@pytest.mark.parametrize(
    "variables",
    [
        {"PYOPENGL_PLATFORM": "glx"},
        {"MUJOCO_EGL_DEVICE_ID": "99"},
        {"MUJOCO_GL": "osmesa", "PYOPENGL_PLATFORM": "egl"},
    ],
)
def test_a_variable_that_prevents_drawing_is_named(variables):
    message = python(DRAW, **variables)
    assert message.startswith("InstructMoveError")
    assert f"{list(variables)[-1]}=" in message
    assert "libegl1" not in message


def test_a_window_without_a_display_is_refused_in_one_line(tmp_path):
    env = environment(MUJOCO_GL="glfw", XDG_RUNTIME_DIR=str(tmp_path))
    done = instructmove("generate", "--episodes", 1, "--out", tmp_path / "run", status=2, env=env)
    (line,) = done.stderr.splitlines()
    assert "unset MUJOCO_GL" in line
