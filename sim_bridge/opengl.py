"""The process's one OpenGL context, lent to one thread at a time.

Making a context costs far more than a scene does. OpenGL acts on whichever context is current in
the calling thread, and says nothing if that is another library's or none.
"""

import ctypes
import os
import sys
import threading
import warnings
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import Any

import mujoco

from instructmove_ros.errors import InstructMoveError

_TIMEOUT = 120.0  # Seconds to wait for other threads' images.
_WINDOWED = ("glfw", "glx")
_EGL_DRAW, _EGL_READ, _EGL_PLATFORM_SURFACELESS_MESA = 0x3059, 0x305A, 0x31DD

_lock = threading.RLock()
_abandoned: deque[tuple[int, mujoco.MjrContext]] = deque()  # Each with its process's id.
_inherited: list[Any] = []  # The parent's, from a fork. Neither to be used nor to be freed.


@contextmanager
def current() -> Iterator[None]:
    """Make the context current, and afterwards the one that was."""
    if not _lock.acquire(timeout=_TIMEOUT):
        raise InstructMoveError(
            f"other threads have been drawing for {_TIMEOUT:.0f} s; use processes to draw at once"
        )
    try:
        with _release_other_contexts(), _context().as_current():
            _free_abandoned()
            yield
    finally:
        _lock.release()


def device() -> str:
    """The name of the OpenGL device that draws."""
    with current():
        from OpenGL import GL  # On the platform that MuJoCo has chosen by now.

        return str(GL.glGetString(GL.GL_RENDERER).decode())


class Resources:
    """A model's meshes, textures and buffers in the context. Use it inside `current`."""

    def __init__(self, model: mujoco.MjModel, prepare: Callable[[mujoco.MjrContext], None]) -> None:
        """`prepare` is called after each upload, of which a fork needs its own."""
        self._model, self._prepare = model, prepare
        self._upload()

    def get(self) -> mujoco.MjrContext:
        if not self._abandon.alive:
            raise RuntimeError("the renderer is closed")
        if self._process != os.getpid():
            self._abandon()
            self._upload()
        return self._uploaded

    def free(self) -> None:
        self._abandon()
        _free_abandoned()

    def _upload(self) -> None:
        self._uploaded = mujoco.MjrContext(self._model, mujoco.mjtFontScale.mjFONTSCALE_50)
        self._uploaded.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR
        self._process = os.getpid()
        # The garbage collector may run in the middle of anybody's image, where MuJoCo would
        # delete whatever has the same numbers in the context of that moment.
        self._abandon = weakref.finalize(self, _abandoned.append, (self._process, self._uploaded))
        self._abandon.atexit = False
        self._prepare(self._uploaded)


class _ContextAfterFork:
    """A forked child's context, on its own EGL display. The parent's would wait for ever for its
    threads, which a fork does not copy, as soon as it had a new shader to store."""

    def __init__(self, parents_display: Any) -> None:
        from mujoco.egl import EGL, EGL_ATTRIBUTES

        if b"Mesa" not in EGL.eglQueryString(parents_display, EGL.EGL_VENDOR):
            raise RuntimeError("only Mesa is known to start afresh after a fork")
        self._egl = EGL
        self._display = EGL.eglGetPlatformDisplayEXT(_EGL_PLATFORM_SURFACELESS_MESA, None, None)
        EGL.eglInitialize(self._display, None, None)
        configs = (EGL.EGLConfig * 1)()
        EGL.eglChooseConfig(self._display, EGL_ATTRIBUTES, configs, 1, ctypes.c_long())
        EGL.eglBindAPI(EGL.EGL_OPENGL_API)
        self._context = EGL.eglCreateContext(self._display, configs[0], EGL.EGL_NO_CONTEXT, None)
        if not self._context:
            raise RuntimeError("EGL made no context")

    @contextmanager
    def as_current(self) -> Iterator[None]:
        egl, nothing = self._egl, self._egl.EGL_NO_SURFACE
        egl.eglMakeCurrent(self._display, nothing, nothing, self._context)
        try:
            yield
        finally:
            egl.eglMakeCurrent(self._display, nothing, nothing, egl.EGL_NO_CONTEXT)


def _free_abandoned() -> None:
    while _abandoned:
        process, uploaded = _abandoned.pop()
        if process == os.getpid():
            uploaded.free()
        else:
            _inherited.append(uploaded)


def _after_fork() -> None:
    if _context.cache_info().currsize:
        _inherited.append(_context())
        _context.cache_clear()
    if display := _egl_display():  # Another library may have drawn, if this one has not.
        _inherited.append(display)
    _lock.release()


def _egl_display() -> Any:
    return getattr(sys.modules.get("mujoco.egl"), "EGL_DISPLAY", None)


@cache
def _context() -> Any:
    """The shared context. `mujoco.GLContext` would need a display if MuJoCo was imported first."""
    if _inherited:
        return _context_after_fork()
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
        raise InstructMoveError(_explain_failure(backend)) from error


def _context_after_fork() -> _ContextAfterFork:
    refusal = InstructMoveError(
        "cannot draw in a fork of a process that has drawn; fork before the first image, or "
        'start processes with "spawn", as in vector_kwargs={"context": "spawn"}'
    )
    display = _egl_display()
    if not display or any(isinstance(item, _ContextAfterFork) for item in _inherited):
        raise refusal
    try:
        return _ContextAfterFork(display)
    except Exception as error:
        raise refusal from error


def _hidden_window() -> Any:
    from mujoco.glfw import GLContext

    with warnings.catch_warnings(action="ignore"):  # GLFW only warns when it fails.
        context = GLContext(1, 1)
    if not context._context:  # noqa: SLF001
        raise RuntimeError("GLFW opened no window")
    return context


def _explain_failure(backend: str) -> str:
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


def _release_other_contexts() -> ExitStack:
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


_before_fork = partial(_lock.acquire, timeout=_TIMEOUT)
os.register_at_fork(before=_before_fork, after_in_parent=_lock.release, after_in_child=_after_fork)
