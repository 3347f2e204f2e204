"""The process's one OpenGL context, lent to one thread at a time.

Making a context costs far more than a scene does. OpenGL acts on whichever context is current in
the calling thread, and says nothing if that is another library's or none.
"""

import ctypes
import os
import threading
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import mujoco

from instructmove_ros.errors import InstructMoveError

_PATIENCE = 120.0  # Seconds to wait for other threads' pictures.
_WINDOWED = ("glfw", "glx")
_EGL_DRAW, _EGL_READ = 0x3059, 0x305A

_lock = threading.RLock()
_abandoned: deque[mujoco.MjrContext] = deque()


@contextmanager
def current() -> Iterator[None]:
    """Make the context current, and afterwards the one that was."""
    if not _lock.acquire(timeout=_PATIENCE):
        raise InstructMoveError(
            f"other threads have been drawing for {_PATIENCE:.0f} s; use processes to draw at once"
        )
    try:
        with _others_set_aside(), _context().as_current():
            while _abandoned:
                _abandoned.pop().free()
            yield
    finally:
        _lock.release()


def free_later(resources: mujoco.MjrContext) -> None:
    """For the garbage collector, which may run in the middle of anybody's picture. Left to
    itself, MuJoCo would delete whatever has the same numbers in the context of that moment."""
    _abandoned.append(resources)


@cache
def _context() -> Any:
    """Not `mujoco.GLContext`, which needs a display if MuJoCo was imported before this package."""
    backend = os.environ.get("MUJOCO_GL", "").strip().lower()
    try:
        if backend in _WINDOWED:
            return _hidden_window()
        if backend == "osmesa":
            from mujoco.osmesa import GLContext
        else:
            from mujoco.egl import GLContext
        return GLContext(1, 1)
    except Exception as error:  # Each backend, and each missing library, fails in its own way.
        raise InstructMoveError(_why_not(backend)) from error


def _hidden_window() -> Any:
    from mujoco.glfw import GLContext

    with warnings.catch_warnings(action="ignore"):  # GLFW only warns when it fails.
        context = GLContext(1, 1)
    if not context._context:  # noqa: SLF001
        raise RuntimeError("GLFW opened no window")
    return context


def _why_not(backend: str) -> str:
    if backend in _WINDOWED:
        return (
            f"MUJOCO_GL={backend} needs a display, and DISPLAY={os.environ.get('DISPLAY', '')!r} "
            "gives none; unset MUJOCO_GL to draw without one"
        )
    needed = "osmesa" if backend == "osmesa" else "egl"
    if (platform := os.environ.get("PYOPENGL_PLATFORM") or needed).lower() != needed:
        return f"cannot draw through {needed} with PYOPENGL_PLATFORM={platform!r}; unset it"
    if backend == "osmesa":
        return "cannot draw with MUJOCO_GL=osmesa; unset it, or: sudo apt install libosmesa6"
    if (device := os.environ.get("MUJOCO_EGL_DEVICE_ID")) is not None:
        return f"MUJOCO_EGL_DEVICE_ID={device!r} names no device that can draw; unset it"
    return (
        "cannot draw without OpenGL; install it with: "
        "sudo apt install libegl1 libegl-mesa0 libgl1-mesa-dri libopengl0"
    )


def _others_set_aside() -> ExitStack:
    """Release this thread's context until the exit. EGL and GLX each refuse a thread that the
    other holds, and MuJoCo drops the thread's EGL context when it makes a new one."""
    stack = ExitStack()
    if (egl := _library("libEGL.so.1")) and (context := _handle(egl.eglGetCurrentContext)):
        display = _handle(egl.eglGetCurrentDisplay)
        draw, read = (_handle(egl.eglGetCurrentSurface, side) for side in (_EGL_DRAW, _EGL_READ))
        egl.eglMakeCurrent(display, None, None, None)
        stack.callback(egl.eglMakeCurrent, display, draw, read, context)
    if (glx := _library("libGLX.so.0")) and (context := _handle(glx.glXGetCurrentContext)):
        display = _handle(glx.glXGetCurrentDisplay)
        draw, read = _handle(glx.glXGetCurrentDrawable), _handle(glx.glXGetCurrentReadDrawable)
        glx.glXMakeContextCurrent(display, None, None, None)
        stack.callback(glx.glXMakeContextCurrent, display, draw, read, context)
    return stack


@cache
def _library(name: str) -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL(name)
    except OSError:
        return None


def _handle(function: Any, *arguments: int) -> ctypes.c_void_p:
    function.restype = ctypes.c_void_p
    return ctypes.c_void_p(function(*arguments))
