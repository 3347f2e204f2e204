"""An export's dataset card: its commands make the data again, and it gives nothing private away."""

import getpass
import json
import re
import shlex
import subprocess
from dataclasses import fields

import pytest
import yaml
from markdown_it import MarkdownIt

from instructmove_ros.cli import main
from instructmove_ros.cli.options import parse_run
from instructmove_ros.config import load_config
from instructmove_ros.data.export.card.arguments import NOT_OPTIONS, run_arguments
from instructmove_ros.data.export.card.inputs import Inputs
from instructmove_ros.data.export.exporter import ExportOptions
from instructmove_ros.data.export.selection import EpisodeFilter
from instructmove_ros.data.results_folder import ResultsFolder
from instructmove_ros.evaluation.collection_config import CollectionConfig
from instructmove_ros.evaluation.run import Run
from instructmove_ros.nodes.bringup.launches import LAUNCHES
from support.commands import command, contents, instructmove
from support.export_sources import record
from support.exports import run

TAKE = {"policy": "teleop/piper", "backend": "real", "success": None, "stop_reason": "kept"}
INVENTORY = """name,category,colour,length (cm),width (cm),height (cm),bought by
a,apple,red,7,7,7,Marguerite
b,sponge,yellow,9,6,3,Marguerite
c,can,blue,6,6,11,
d,lemon,yellow,7,5,5,
e,soap,white,8,5,3,
f,block,green,4,4,4,
"""
RIG = """arms: {buses: {left_leader: can_marguerite}, gripper_effort: 2}
cameras:
  left_wrist: {serial: "31415926535"}
  right_wrist: none
poses: {left_base: {position: [0, 0.31, 0]}}
limits: {joint_speed: 2.2}
operator: {port: 27182}
"""
WORDS = 'language: English  # By Marguerite.\ntemplates: {pick: ["hand me {object}"]}'
PRIVATE = (b"arguerite", b"31415926535", b"27182")


def tokens(out):
    text = (out / "README.md").read_text().split("---\n", 2)[2]
    return MarkdownIt("commonmark").enable("table").parse(text)


def blocks(out, language):
    """The code blocks of the card's own sections."""
    found = tokens(out)
    start = next(n for n, token in enumerate(found) if token.content == "Sources")
    return [token.content for token in found[start:] if token.info == language]


def follow(out, folder, run_instructmove):
    """Runs the card's commands in a new folder. Bash reads them, and we run ours for it."""
    folder.mkdir()
    (block,) = blocks(out, "bash")
    for line in block.replace("\\\n", "").splitlines():
        script = 'instructmove() { printf "%s\\0" "$@"; }; DATA=$1; ' + line
        said = subprocess.check_output(["bash", "-ec", script, "-", out], cwd=folder, timeout=30)
        if said:
            run_instructmove(*said.decode().split("\0")[:-1], cwd=folder)


def assert_is_public(out, lab):
    everything = b"".join(contents(out).values())
    for private in (*PRIVATE, str(lab.parent).encode()):
        assert private not in everything


def test_the_cards_commands_make_the_same_dataset_in_an_empty_folder(tmp_path):
    (lab := tmp_path / "lab").mkdir()
    (lab / "things.csv").write_text(INVENTORY)
    (lab / "rig.yaml").write_text(RIG)
    scenes = "--task pick_category --episodes 1 --seed 7 --objects things.csv --time-limit 18"
    (lab / "words.yaml").write_text(WORDS)
    scenes += " --wording words.yaml"
    drawing = "--randomize light,mass --config rig.yaml --resolution 64x48 --quality fast"
    instructmove("generate", *scenes.split(), *drawing.split(), "--out", "demos", cwd=lab)
    (lab / "things.csv").write_text(INVENTORY.replace("red", "green"))
    options = "--action-space hand_deltas --rate 10 --gripper open_fraction"
    options += " --cameras overhead --keep-idle"
    run(out := lab / "data", lab / "demos", *options.split(), format="lerobot-v2.1")
    assert_is_public(out, lab)
    for gone in ("things.csv", "rig.yaml", "words.yaml"):
        (lab / gone).unlink()

    follow(out, tmp_path / "elsewhere", instructmove)
    first, second = contents(out), contents(tmp_path / "elsewhere/data")
    assert first.keys() == second.keys()
    assert {name for name in first if first[name] != second[name]} == {
        "README.md",
        "meta/sources.jsonl",
    }
    assert first["README.md"].replace(b"`demos`", b"`1`") == second["README.md"]
    for fact in (
        "`pick_category` (1; seed 7)",
        "`light,mass`",
        "`fast`",
        "`64x48`",
        "--motion varied",
    ):
        assert fact in first["README.md"].decode()
    assert re.search("Recorded with.*`code .*`mujoco .*`graphics ", first["README.md"].decode())


def generated(folder, seeds, episodes):
    """A run as `generate` leaves it, with recordings that take no time to make."""
    settings = Run(tasks="pick_category", mode="demonstrations", episodes=episodes)
    folder.mkdir(parents=True)
    (folder / "run.json").write_text(settings.model_dump_json())
    for seed in seeds:
        record(folder, seed, instruction=f"pick up thing {seed} of {episodes}")
    return json.loads(settings.model_dump_json())


def test_the_commands_repeat_caps_weights_and_what_a_person_changed_afterwards(
    tmp_path, monkeypatch
):
    settings = generated(reviewed := tmp_path / "sim/b", range(4), episodes=5)
    generated(tmp_path / "sim/a", range(3), episodes=3)
    generated(other := tmp_path / "other", range(2), episodes=2)
    (reviewed / "episodes/pick_category-000000.mcap").unlink()
    command("override", reviewed, "pick_category-000001", "failure", "--reason", "clumsy")
    ResultsFolder(reviewed, settings).correct("pick_category-000002", "it's $(this) `one`")
    record(tmp_path / "real", 9, **TAKE)
    mixing = "--cap", tmp_path / "sim", 4, "--weight", other, 2
    run(out := tmp_path / "data", tmp_path / "sim", other, tmp_path / "real", *mixing)
    run(simulated := tmp_path / "simulated", tmp_path / "sim", other, *mixing)

    def stand_in(verb, *words, cwd):
        monkeypatch.chdir(cwd)
        if verb == "export":
            return command(verb, *words)
        given = main.instructmove.commands[verb].make_context(verb, list(words)).params
        return generated(cwd / given["out"], range(given["episodes"]), given["episodes"])

    follow(out, tmp_path / "elsewhere", stand_in)
    first, second = (
        {name: data for name, data in contents(each).items() if name.endswith(".hdf5")}
        for each in (simulated, tmp_path / "elsewhere/data")
    )
    assert len(first) == 8
    assert blocks(out, "bash")[0].count("--motion plain") == 3  # Their settings have none.
    assert first == second
    assert sum(b"it's $(this) `one`" in data for data in second.values()) == 1
    digests = [
        re.findall(r"`(\w{16})` \|", (x / "README.md").read_text()) for x in (out, simulated)
    ]
    assert digests[0][:2] == digests[1]
    assert len(set(digests[0])) == 3
    assert "export runs/1 runs/2 runs/3 " in blocks(out, "sh")[-1]


def test_a_real_source_says_what_cannot_be_made_again_and_how_to_ask_for_the_like(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(getpass, "getuser", lambda: "Marguerite")
    (lab := tmp_path / "lab").mkdir()
    (lab / "marguerites.csv").write_text(INVENTORY)
    scenery = f"scenery: {{folder: marguerites-room, digest: {'ab' * 8}}}, left_base"
    (lab / "rig.yaml").write_text(RIG.replace("left_base", scenery))
    config, objects = load_config(lab / "rig.yaml"), str(lab / "marguerites.csv")
    settings = CollectionConfig(
        backend="real", tasks=("pick_category",), leader="piper", episodes=2, objects=objects
    ).settings
    with ResultsFolder(takes := lab / "marguerite-monday", settings).opened():
        record(takes, 3, config=config, **TAKE)
    (lab / "marguerites.csv").unlink()
    run(out := tmp_path / "data", takes, format="lerobot-v3.0")
    assert_is_public(out, lab)
    card = (out / "README.md").read_text()
    assert "Teleoperated. The motions, their timing and any real objects" in card
    assert "ask the authors: the rig's `scenery`, as `inputs/own-scenery-1`" in card
    assert not blocks(out, "bash")

    monkeypatch.chdir(out / "meta")
    words = shlex.split(blocks(out, "sh")[0].replace("\\\n", ""))
    assert words[:3] == ["instructmove", "launch", "teleop"]
    values = dict(word.split(":=") for word in words[3:])
    assert values.keys() <= {each.name for each in LAUNCHES["teleop"].arguments}
    assert values["config"] == "my_rig.yaml"
    assert "- Config: `inputs/rig-1.yaml`" in card
    shared = load_config(out / "meta/inputs/rig-1.yaml")
    assert (shared.limits, shared.poses.entries) == (config.limits, config.poses.entries)
    assert (shared.arms.gripper_effort, [*shared.cameras.sources]) == (
        2,
        ["overhead", "left_wrist"],
    )
    assert (values["backend"], values["leader"], values["task"]) == (
        "real",
        "piper",
        "pick_category",
    )
    assert len(yaml.safe_load((out / "meta" / values["objects"]).read_text())["objects"]) == 6


@pytest.mark.parametrize(
    "text", ["a` <b>[c](d) | *e*", "a\n```\n# b", "$(touch x); 'b\" `touch x`"]
)
def test_users_text_stays_text(tmp_path, text):
    settings = generated(tmp_path / text, [0], episodes=1)
    (tmp_path / text / "run.json").write_text(json.dumps(settings | {"randomize": [text]}))
    run(out := tmp_path / "data", tmp_path / text)
    inline = [child for token in tokens(out) for child in token.children or ()]
    marked = [
        (c.type, c.attrs) for c in inline if c.type not in ("text", "code_inline", "softbreak")
    ]
    assert marked == [("link_open", {"href": "#sources"}), ("link_close", {})]
    assert sum(child.content == text.replace("\n", "\\n") for child in inline) == 2
    given = []
    follow(out, tmp_path / "elsewhere", lambda *words, cwd: given.append(words))
    assert given[0][given[0].index("--randomize") + 1] == text
    assert not (tmp_path / "elsewhere/x").exists()


@pytest.mark.parametrize("settings", ["", "{", '{"mode": "demonstrations", "config": 3}'])
def test_recordings_without_usable_settings_are_exported_and_the_card_says_so(tmp_path, settings):
    record(tmp_path / "run")
    if settings:
        (tmp_path / "run/run.json").write_text(settings)
    run(out := tmp_path / "data", tmp_path / "run")
    assert "came without a readable `run.json`" in (out / "README.md").read_text()
    assert not blocks(out, "bash")


@pytest.mark.parametrize("format", ["lerobot-v3.0", "aloha-hdf5"])
def test_the_front_matter_is_the_hubs(tmp_path, format):
    run(out := tmp_path / "data", record(tmp_path / "run"), format=format)
    before, matter, rest = (out / "README.md").read_text().split("---\n", 2)
    matter = yaml.safe_load(matter)
    assert (before, matter["task_categories"]) == ("", ["robotics"])
    assert "instructmove evaluate" in rest
    assert ("LeRobot" in matter["tags"]) == ("configs" in matter) == (format != "aloha-hdf5")
    assert all(list(out.glob(each["data_files"])) for each in matter.get("configs", ()))


def options_of(verb):
    flags = (each.opts[0] for each in main.instructmove.commands[verb].params)
    return {flag[2:].replace("-", "_") for flag in flags if flag.startswith("--")}


def test_every_setting_of_generate_and_export_reaches_the_card():
    """A new setting must be stored under its option's name, or else the card must be taught it."""
    of_the_machine = {"out", "workers", "shard", "ray", "gpus", "patience"}
    in_the_config = {"quality", "camera_rate"}
    stored = Run.model_fields.keys() - NOT_OPTIONS - {"tasks"} | {"task"} | in_the_config
    assert stored == options_of("generate") - of_the_machine
    filters = {field.name.removesuffix("s") for field in fields(EpisodeFilter)}
    exported = {field.name for field in fields(ExportOptions)} - {"wanted", "workers"} | filters
    assert exported == options_of("export") - of_the_machine


def test_a_run_at_its_rigs_default_size_is_not_given_a_size_that_would_move_its_scenes(tmp_path):
    (tmp_path / "rig.yaml").write_text("cameras: {resolution: 848x480, overhead: d435}")
    stored = parse_run("pick_category", config=tmp_path / "rig.yaml").model_dump(mode="json")
    stored |= {"mode": "demonstrations", "resolution": [320, 180]}
    assert "resolution" not in run_arguments(tmp_path, stored, Inputs())
    typed = parse_run("pick_category", "320x180", tmp_path / "rig.yaml").model_dump(mode="json")
    assert typed["workspace"] != stored["workspace"]
    assert run_arguments(tmp_path, typed | {"mode": "demonstrations"}, Inputs())["resolution"]
