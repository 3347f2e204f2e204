"""No statistic that a trainer divides by is near zero, though an arm rests."""

import json
import runpy
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest
from pyarrow import parquet

from instructmove_ros.data.manifest import Manifest
from instructmove_ros.data.ranges import widened
from support.export_sources import lines_in, pose, record
from support.exports import run, written

RESTING = {"mean": [0.5, 1], "std": [0, 0.3], "q01": [0.5, 0], "q99": [0.5, 2]}
WIDENED = {"mean": [0.5, 1], "std": [0.01, 0.3], "q01": [0.48, 0], "q99": [0.52, 2]}


def episodes_statistics(out, format, feature):
    if format == "lerobot-v2.1":
        return [line["stats"][feature] for line in lines_in(out / "meta/episodes_stats.jsonl")]
    lines = parquet.read_table(out / "meta/episodes").to_pylist()
    return [{k: line[f"stats/{feature}/{k}"] for k in ("min", "max", "std")} for line in lines]


@pytest.mark.parametrize("format", ["lerobot-v2.1", "lerobot-v3.0"])
def test_any_episodes_aggregate_to_divisible_statistics(tmp_path, format):
    record(tmp_path / "run", 0, state=lambda arm, t: pose(arm, 20 * t))
    record(tmp_path / "run", 1, state=lambda arm, _: pose(arm, 0) + np.eye(7)[1] / 100)
    run(out := tmp_path / "out", tmp_path / "run", format=format)
    manifest, whole = Manifest.read(out), json.loads((out / "meta/stats.json").read_text())
    for feature, span in (("observation.state", manifest.state), ("action", manifest.action)):
        each = episodes_statistics(out, format, feature)
        lows, highs, deviations = (np.array([e[k] for e in each]) for k in ("min", "max", "std"))
        assert (highs - lows).min() == pytest.approx(0.04)
        assert deviations.min() == pytest.approx(0.01)
        # That is the range by which a checkpoint's export is recognised.
        expected = np.array(widened(np.array(span.low), np.array(span.high)))
        assert np.array([lows.min(0), highs.max(0)]) == pytest.approx(expected)
        assert np.array([whole[feature]["min"], whole[feature]["max"]]) == pytest.approx(expected)


def test_the_pi05_recipe_widens_what_lerobot_recomputed(tmp_path):
    readme = written(tmp_path, format="lerobot-v3.0")["README.md"]
    steps = (
        "lerobot-edit-dataset",
        'widen_statistics.py" "$DATA-relative/meta',
        "--policy.type=pi05",
    )
    assert sorted(steps, key=readme.index) == list(steps)
    file = tmp_path / "stats.json"
    file.write_text(json.dumps({"action": RESTING, "observation.images.cam_high": RESTING}))
    for _ in range(2):
        subprocess.run([sys.executable, tmp_path / "recipes/widen_statistics.py", file], check=True)
        found = json.loads(file.read_text())
        assert found == {"action": WIDENED, "observation.images.cam_high": RESTING}


def stand_in(monkeypatch, *names):
    modules = {name: MagicMock() for name in names}
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    return modules


def test_the_openpi_recipe_widens_what_openpi_computed(tmp_path, monkeypatch):
    written(tmp_path)
    stand_in(monkeypatch, "openpi", "openpi.models", "openpi.policies", "openpi.training")
    stand_in(monkeypatch, "openpi.shared")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["recipe"])
    monkeypatch.setenv("HF_LEROBOT_HOME", "")
    computed = json.dumps({"norm_stats": {"state": RESTING, "actions": RESTING}})
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts/compute_norm_stats.py").write_text(
        f"import pathlib; pathlib.Path('norm_stats.json').write_text({computed!r})"
    )
    recipe = runpy.run_path("recipes/openpi_recipe.py")
    recipe["run_script"]("stats", SimpleNamespace(name="pi05", assets_dirs=tmp_path), [])
    found = json.loads((tmp_path / "norm_stats.json").read_text())
    assert found == {"norm_stats": {"state": WIDENED, "actions": WIDENED}}


def test_the_groot_recipe_widens_what_groot_computed_and_keeps_its_cache(tmp_path, monkeypatch):
    assert 'python "$DATA/recipes/groot_config.py"' in written(tmp_path)["README.md"]
    names = "configs.data.embodiment_configs", "data.embodiment_tags", "data.types", "data.stats"
    groot = stand_in(monkeypatch, *(f"gr00t.{name}" for name in names))["gr00t.data.stats"]
    cache = {"__fingerprints__": {"left_arm": "abc"}}
    by_step = {"min": [[0, 0], [0, -1]], "max": [[0, 0], [0, 1]], "std": [[0, 0], [0, 0.5]]}

    def writing(name, statistics):
        return lambda data, *_: (data / "meta" / name).write_text(json.dumps(statistics | cache))

    groot.generate_stats = writing("stats.json", {"observation.state": RESTING})
    groot.generate_rel_stats = writing("relative_stats.json", {"left_arm": by_step})
    runpy.run_path(str(tmp_path / "recipes/groot_config.py"), run_name="__main__")
    absolute, relative = (
        json.loads((tmp_path / f"meta/{name}.json").read_text())
        for name in ("stats", "relative_stats")
    )
    assert absolute == {"observation.state": WIDENED} | cache
    assert relative.pop("left_arm")["max"] == [[0.02, 0.02], [0.02, 1]]
    assert relative == cache
