"""A video's bytes depend on its images alone."""

import os
import subprocess
import sys

_ENCODE = """
import sys
from contextlib import closing
from pathlib import Path
import numpy as np
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.recording.video import write_video
from instructmove_ros.data.export.videos import VideoEncoder

recording, out = map(Path, sys.argv[1:])
write_video(EpisodeReader(recording), out / "preview.mp4")
wide = np.random.default_rng(0).integers(0, 256, (50, 50, 3), np.uint8).repeat(8, 0).repeat(8, 1)
for width, height in (64, 48), (150, 38), (224, 224):
    with closing(VideoEncoder(out / f"export-{width}.mp4", (width, height), 30)) as encoder:
        for shift in range(30):
            encoder.add(wide[shift:, shift:][:height, :width].copy())
        encoder.finish()
"""


def test_what_the_memory_held_before_changes_no_preview_and_no_export(demonstration, tmp_path):
    made = []
    for filling in ("1", "77", "200"):  # The C library fills what it hands out with this.
        (out := tmp_path / filling).mkdir()
        command = [sys.executable, "-c", _ENCODE, demonstration[1], out]
        subprocess.run(
            command, env=os.environ | {"MALLOC_PERTURB_": filling}, check=True, timeout=120
        )
        made.append({file.name: file.read_bytes() for file in out.glob("*.mp4")})
    assert len(made[0]) == 4
    assert [name for name in made[0] if len({each[name] for each in made}) > 1] == []
