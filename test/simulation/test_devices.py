"""`doctor --drawing`, which names the device of each renderer."""

import pytest
from click.testing import CliRunner

from instructmove_ros.cli.doctor import doctor
from instructmove_ros.config import Config
from instructmove_ros.errors import InstructMoveError
from sim_bridge import devices, opengl
from sim_bridge.photo import process


@pytest.mark.parametrize(
    ("name", "has_nvidia", "level", "words"),
    [
        ("NVIDIA H100 80GB HBM3", True, "ok", "drawn on NVIDIA H100"),
        ("llvmpipe (LLVM 15.0.6, 256 bits)", False, "ok", "on the CPU"),
        ("llvmpipe (LLVM 15.0.6, 256 bits)", True, "warning", "libnvidia-gl"),
    ],
)
def test_a_gpu_that_does_not_draw_is_a_warning(
    monkeypatch, tmp_path, name, has_nvidia, level, words
):
    monkeypatch.setattr(devices, "NVIDIA_DRIVER", tmp_path if has_nvidia else tmp_path / "none")
    monkeypatch.setattr(process, "device", lambda: name)
    done = CliRunner().invoke(doctor, ["--drawing"], catch_exceptions=False)
    classic, photo = done.output.splitlines()
    assert opengl.device() in classic
    assert photo.startswith(level)
    assert words in photo


@pytest.mark.parametrize(("quality", "level"), [("smooth", "warning"), ("photo", "problem")])
def test_a_missing_renderer_is_a_problem_only_for_its_quality(monkeypatch, quality, level):
    def fail():
        raise InstructMoveError("no Vulkan")

    monkeypatch.setattr(process, "device", fail)
    _, photo = devices.check_drawing(Config().with_quality(quality))
    assert (photo.level, photo.text) == (level, "no Vulkan")
