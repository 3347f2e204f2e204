"""Each limit that docs/formats.md states, by its figure there."""

import json
import os
import re
import struct
import tracemalloc

import cv2
import numpy as np
import pytest
import zstandard
from mcap.writer import Writer

from instructmove_ros import interface
from instructmove_ros.config import load_config
from instructmove_ros.data import messages
from instructmove_ros.data.export import instructions
from instructmove_ros.data.manifest import Manifest
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.recording.recovery import recover
from instructmove_ros.data.results_folder import read_results, read_settings
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.plan.design import Plan
from instructmove_ros.objects import store
from instructmove_ros.objects.importers import files, labeller, limits, meshes, sources, tables
from instructmove_ros.objects.importers.files import SourceTree
from instructmove_ros.objects.inventory.inventory import read_inventory
from instructmove_ros.planning.execution import trajectory_goal
from instructmove_ros.policies import policy
from instructmove_ros.policies.remote import codec, errors, server
from instructmove_ros.policies.remote.errors import WireError
from instructmove_ros.rig.console import auth
from instructmove_ros.tasks.spec import Spec
from instructmove_ros.tasks.typed_text import checked_instruction
from instructmove_ros.tasks.user_instructions import read_instructions
from instructmove_ros.utils import yaml_file
from support.paths import ROOT, SAMPLES

HEAD = "name,category,length (mm),width (mm),height (mm)"


def stated(row):
    """The numbers in the table's row that begins with these words."""
    page = (ROOT / "docs/formats.md").read_text().partition("## Size limits")[2]
    (cell,) = re.findall(rf"^\| {row}[^|]*\|(.*)\|$", page, re.MULTILINE)
    units = {"": 1, "kB": 10**3, "MB": 10**6, "GB": 10**9, "MiB": 2**20, "GiB": 2**30}
    found = re.findall(r"\b(\d[\d,]*)\b(?: ([kMG]i?B))?", cell)
    return [int(number.replace(",", "")) * units[unit] for number, unit in found]


def written(path, data):
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def skin(path):
    return meshes.read_visuals([sources.PlacedMesh(path)], SourceTree(path.parent))


def results(path):
    return read_results(path.parent)


def settings(path):
    return read_settings(path.parent)


FILES = {
    "rig.yaml": ("A config", load_config),
    "results.jsonl": ("A spec", results),
    "run.json": ("A spec", settings),
    "instructmove.json": ("A spec", Manifest.read),
    "plan.json": ("A plan", Plan.read),
    "instructions.txt": ("A list of instructions", read_instructions),
    "inventory.csv": ("An inventory, ", read_inventory),
    "inventory.yaml": ("An inventory, ", read_inventory),
    "labels.csv": ("An inventory, ", tables.read_table),
    "words.json": ("`export --instructions`", instructions.read_instructions),
    "cup.stl": ("A mesh or texture", skin),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_past_its_limit_is_refused_unread(tmp_path, name):
    row, read = FILES[name]
    limit = stated(row)[0]
    os.truncate(written(tmp_path / name, ""), 10**10)
    tracemalloc.start()
    try:
        with pytest.raises(InstructMoveError, match=f"{name} may be {limit:,} bytes at most"):
            read(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < 5 * limit
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["results.jsonl", "run.json", "instructmove.json", "rig.yaml"])
def test_a_file_at_its_limit_is_read(tmp_path, name):
    row, read = FILES[name]
    text = "#" if name == "rig.yaml" else next(SAMPLES.glob(f"[de]*/**/{name}")).read_text().strip()
    assert read(written(tmp_path / name, text.ljust(stated(row)[0])))
    with pytest.raises(InstructMoveError, match="bytes at most"):
        read(written(tmp_path / name, text.ljust(stated(row)[0] + 1)))


@pytest.mark.parametrize("make", [os.mkfifo, lambda path: path.symlink_to("/dev/zero")])
def test_a_pipe_or_a_device_is_refused(tmp_path, make):
    readers = {name: read for name, (_, read) in FILES.items() if name != "cup.stl"}
    for name, read in (readers | {"a.mcap": EpisodeReader, "a.mcap.partial": recover}).items():
        make(tmp_path / name)
        with pytest.raises(InstructMoveError, match="is a pipe or a device"):
            read(tmp_path / name)


@pytest.mark.parametrize("name", [name for name in FILES if name != "cup.stl"])
def test_deep_nesting_is_one_line(tmp_path, name):
    with pytest.raises(InstructMoveError, match=r"\A.{1,400}\Z"):
        FILES[name][1](written(tmp_path / name, "[" * 3000 + "\n"))


@pytest.mark.parametrize("read", [load_config, read_inventory, tables.read_splits])
def test_yaml_cannot_expand(tmp_path, read):
    depth = stated("Any YAML")[0]
    for text in ("a: &a [x]\nb: [*a, *a]", "a: " + "[" * depth + "]" * depth):
        with pytest.raises(InstructMoveError, match=f"aliases, and nesting deeper than {depth}"):
            read(written(tmp_path / "a.yaml", text))


@pytest.mark.parametrize("read", [load_config, read_inventory, tables.read_splits])
def test_yaml_is_read_no_further_than_its_limit_of_values(tmp_path, monkeypatch, read):
    monkeypatch.setattr(yaml_file, "_MAX_VALUES", 10)
    with pytest.raises(InstructMoveError, match="line 10: there are over 10 keys and values"):
        read(written(tmp_path / "a.yaml", "a:\n" + "- x\n" * 20))


@pytest.mark.parametrize("value", ["2026-13-45", "9" * 5000, "!!int x"], ids=range(3))
def test_a_value_that_yaml_cannot_build_is_named(tmp_path, value):
    with pytest.raises(InstructMoveError, match="line 2: planner cannot be read"):
        load_config(written(tmp_path / "a.yaml", f"format: 1\nplanner: {value}"))


def spec_with(count):
    spec = json.loads((SAMPLES / "specs.jsonl").read_text().splitlines()[0])
    more = [spec["objects"][0] | {"id": str(n)} for n in range(count - len(spec["objects"]))]
    return json.dumps(spec | {"objects": spec["objects"] + more})


def plan_with(policies, episodes=1):
    named = [f"{number}=idle" for number in range(policies)]
    return json.dumps({"policies": named, "tasks": ["pick_category"], "episodes": episodes})


def inventory(rows=1, columns=5, cell=0):
    lines = (f"{f'm{number}':!<{cell}},peg,50,20,20" for number in range(rows))
    return "\n".join([HEAD + ",x" * (columns - 5), *lines])


def reply(path):
    return codec.parse_json(path.read_bytes())


def glb(vertices=3, copies=1, nodes=1):
    """Its array is all zeros, and so takes no bytes."""
    header = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": list(range(copies))}],
        "nodes": [{"mesh": 0}] * copies + [{}] * (nodes - copies),
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "accessors": [{"componentType": 5126, "type": "VEC3", "count": vertices}],
    }
    text = json.dumps(header).encode()
    return struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text), len(text), b"JSON") + text


def scanned(count):
    geoms = '<geom mesh="a"/>' * count
    return f'<m><asset><mesh name="a"/></asset><worldbody><body>{geoms}</body></worldbody></m>'


def image(suffix):
    return lambda width: cv2.imencode(suffix, np.zeros((8, width), np.uint8))[1].tobytes()


def decoded(path):
    return messages.decode_color(np.frombuffer(path.read_bytes(), np.uint8), "an image")


def on(topic):
    return lambda path: messages.decode(topic, path.read_bytes())


# The row, which of its numbers, a file with that many, and what reads it.
COUNTS = [
    ("A spec", 1, "a", spec_with, lambda path: Spec.from_json(path.read_text())),
    ("A plan", 2, "a", plan_with, Plan.read),
    ("An instruction", 0, "a", lambda n: "x" * n, read_instructions),
    ("An instruction", 0, "a", lambda n: "x" * n, lambda p: checked_instruction(p.read_bytes())),
    ("An inventory, ", 1, "a.csv", lambda n: inventory(columns=n), read_inventory),
    ("An inventory's", 0, "a.csv", inventory, read_inventory),
    ("An inventory's", 1, "a.csv", lambda n: inventory(cell=n), read_inventory),
    ("An imported asset", 1, "model.xml", scanned, lambda p: sources.read(p, SourceTree(p.parent))),
    ("A JPEG or PNG", 0, "a", image(".png"), decoded),
    ("A JPEG or PNG", 0, "a", image(".jpg"), decoded),
    ("A message", 2, "a", lambda n: messages.text("x" * (n - 9)), on(interface.KEYS)),
    ("A policy's reply", 3, "a", lambda n: "[" * n + "]" * n, reply),
    ("A policy's reply", 2, "a", lambda n: str([0] * n), reply),
]


@pytest.mark.parametrize(("row", "index", "name", "make", "read"), COUNTS, ids=range(len(COUNTS)))
def test_a_count_may_reach_its_limit_and_not_pass_it(tmp_path, row, index, name, make, read):
    limit = stated(row)[index]
    read(written(tmp_path / f"just-{name}", make(limit)))
    with pytest.raises((InstructMoveError, WireError), match=f"{limit:,}"):
        read(written(tmp_path / name, make(limit + 1)))


# These take seconds at their limits.
LARGE = [
    ("A plan", 1, "a", lambda n: plan_with(1, episodes=n), Plan.read),
    ("A plan", 3, "a", lambda n: "[" + "0," * n + "0]", Plan.read),
    ("A mesh or texture", 1, "a.obj", lambda n: "v 0 0 0" + "\nf 1 1 1" * n, skin),
    ("A mesh or texture", 1, "a.ply", lambda n: f"ply\nelement face {n}\n", skin),
    ("A mesh or texture", 2, "a.obj", lambda n: "".join(f"usemtl {i}\n" for i in range(n)), skin),
    ("A mesh or texture", 2, "a.glb", lambda n: glb(copies=n), skin),
    ("A GLB", 0, "a.glb", lambda n: glb(nodes=n), skin),
    ("A GLB", 1, "a.glb", glb, skin),
    ("A GLB", 1, "a.glb", lambda n: glb(n // 1000 + 1, copies=1000), skin),
    ("A message", 0, "a", bytes, on(interface.joint_command("left"))),
    ("A message", 1, "a", bytes, on(interface.color("overhead"))),
]


@pytest.mark.parametrize(("row", "index", "name", "make", "read"), LARGE, ids=range(len(LARGE)))
def test_a_large_count_is_refused_past_its_limit(tmp_path, row, index, name, make, read):
    limit = stated(row)[index]
    with pytest.raises(InstructMoveError, match=f"{limit:,}"):
        read(written(tmp_path / name, make(limit + 1)))


def test_an_asset_may_not_read_one_file_without_end(tmp_path, monkeypatch):
    assert stated("An imported asset")[0] == files._MAX_TOTAL_BYTES  # noqa: SLF001
    monkeypatch.setattr(files, "_MAX_TOTAL_BYTES", 10)
    tree, path = SourceTree(tmp_path), written(tmp_path / "a.png", "sixsix")
    tree.read(path, "texture")
    with pytest.raises(InstructMoveError, match=r"the asset that uses .* 10 bytes at most"):
        tree.read(path, "texture")


def test_collision_meshes_are_counted_together(tmp_path, monkeypatch):
    assert stated("An imported asset")[2:] == [store.MAX_SURFACES, limits.MAX_TRIANGLES]
    monkeypatch.setattr(limits, "MAX_TRIANGLES", 2)
    placed = sources.PlacedMesh(written(tmp_path / "a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3"))
    assert len(meshes.read_collisions([placed] * 2, SourceTree(tmp_path))) == 2
    with pytest.raises(InstructMoveError, match="has 3 triangles"):
        meshes.read_collisions([placed] * 3, SourceTree(tmp_path))


def recording(path, chunks, says=0, frame_says=0):
    """Its chunks cover the same time, and only claim their sizes."""
    frame = zstandard.FRAME_HEADER + struct.pack("<BQ", 0xE0, frame_says) + bytes(32)
    body = struct.pack("<QQQII4sQ", 0, 1, says, 0, 4, b"zstd", len(frame)) + frame
    with path.open("wb") as file:
        writer = Writer(file)
        writer.start()
        file.write((struct.pack("<BQ", 6, len(body)) + body) * chunks)
        writer.finish()
    return path


def test_a_recording_is_refused_before_it_unpacks_to_too_much(tmp_path):
    chunk, together = stated("A recording")
    path = tmp_path / "a.mcap"
    for limit, count, claim in (
        (chunk, 1, {"says": chunk + 1}),
        (chunk, 1, {"frame_says": chunk + 1}),
        (together, together // chunk + 1, {"says": chunk}),
    ):
        with pytest.raises(InstructMoveError, match=f"{limit:,} bytes at most"):
            EpisodeReader(recording(path, count, **claim))
    with pytest.raises(InstructMoveError, match="not an instructmove episode"):
        EpisodeReader(recording(path, together // chunk, says=chunk))


@pytest.mark.parametrize(
    ("row", "figures"),
    [
        ("A policy's reply", [errors.MAX_REPLY_BYTES, policy.MAX_CHUNK]),
        ("A request to", [server.MAX_REQUEST_BYTES]),
        ("The operator page", [auth.MAX_BYTES]),
        ("A trajectory", [trajectory_goal.MAX_POINTS, trajectory_goal.MAX_DURATION]),
        ("A texture", [meshes.MAX_TEXTURE_PIXELS**0.5] * 2),
        ("A library's", [store.MAX_BYTES]),
        ("A labeller's", [labeller.MAX_REPLY_BYTES]),
    ],
)
def test_limits_that_other_tests_meet_are_stated_truly(row, figures):
    assert stated(row)[: len(figures)] == figures
