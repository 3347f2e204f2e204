"""What a release has stored opens, whole, in every later one.

The files in `samples/format-N` are never changed or made again. A new format gets new ones.
They were made in `/srv/lab`, so every path in them has also moved.
"""

import json
import re
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
import yaml
from mcap.reader import make_reader
from mcap.records import Message
from mcap.stream_reader import StreamReader

from instructmove_ros.config import Config, load_config
from instructmove_ros.data.discards import Discards
from instructmove_ros.data.manifest import Manifest
from instructmove_ros.data.play_dates import read_dates
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.recording.recovery import recover
from instructmove_ros.data.recording.validation import inspect
from instructmove_ros.data.results_folder import ResultsFolder, read_results, read_settings
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.audit import Audit
from instructmove_ros.evaluation.collection_config import CollectionConfig
from instructmove_ros.evaluation.deploy.config import DeployConfig
from instructmove_ros.evaluation.plan.design import Plan
from instructmove_ros.evaluation.protocol import BenchmarkProtocol
from instructmove_ros.evaluation.run import Run
from instructmove_ros.evaluation.run_folder import RunFolder
from instructmove_ros.nodes.bringup.arguments import parse_run
from instructmove_ros.nodes.bringup.launches import LAUNCHES
from instructmove_ros.objects.library import load, open_library, sources_for_digest
from instructmove_ros.policies.remote.key_maps import load_layout, openpi_presets
from instructmove_ros.rig.tracking_check.report import read_findings
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.robot.scenery import SceneryFolder
from instructmove_ros.tasks.sampling import make_spec
from instructmove_ros.tasks.spec import Spec
from instructmove_ros.tasks.user_instructions import read_instructions
from support.built_in import built_in_figures
from support.commands import instructmove, results_in
from support.launches import arguments_of
from support.paths import ROOT, SAMPLES
from teleop.collection_folder import CollectionFolder

FIRST = "episodes/pick_category-000000.mcap"

STORED = {
    "cli/entropy.py": ["entropy.jsonl"],
    "config/__init__.py": ["typed/rig.yaml"],
    "config/poses.py": ["typed/poses.yaml"],
    "data/discards.py": ["reviewed/discarded/pick_category-000000-take2.json"],
    "data/export/recipes/writing.py": ["export/recipes/motus.json"],
    "data/manifest.py": ["export/meta/instructmove.json"],
    "data/play_dates.py": ["dates.json"],
    "data/recording/mcap_file.py": [f"demonstrations/{FIRST}"],
    "data/result.py": ["trials/results.jsonl"],
    "data/results_folder.py": ["trials/run.json"],
    "evaluation/audit.py": ["reviewed/audit.json"],
    "evaluation/collection_config.py": ["collection/run.json"],
    "evaluation/deploy/config.py": ["deployment/run.json"],
    "evaluation/plan/design.py": ["plan.json"],
    "evaluation/protocol.py": ["typed/protocol.yaml"],
    "evaluation/report/findings.py": ["trials/summary.json"],
    "evaluation/run.py": ["trials/run.json"],
    "objects/inventory/rows.py": ["typed/inventory.yaml"],
    "objects/inventory/twins.py": ["specs.jsonl"],
    "objects/store.py": ["library/assets/brick.npz"],
    "policies/remote/key_maps.py": ["typed/layout.yaml"],
    "rig/drivers/check_result.py": ["tracking-check/findings.jsonl"],
    "robot/scenery.py": ["scenery/scenery.json"],
    "tasks/spec.py": ["specs.jsonl"],
    "tasks/wording/model.py": ["typed/wording.yaml"],
    "utils/parallel/shards.py": ["sharded/shards/terms.json"],
}
"""A sample for each format number in the source, in order."""


@pytest.fixture
def lab(tmp_path):
    return shutil.copytree(SAMPLES, tmp_path / "lab")


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def leaves(data, *place):
    if hasattr(data, "model_dump_json"):
        data = json.loads(data.model_dump_json())
    if not isinstance(data, dict | list):
        return {place: data}
    parts = data.items() if isinstance(data, dict) else enumerate(data)
    return {k: v for key, part in parts for k, v in leaves(part, *place, key).items()}


def assert_holds(found, stored):
    """A later release may add fields. Its arithmetic may differ in the last digits."""
    found, stored = leaves(found), {k: v for k, v in leaves(stored).items() if v is not None}
    assert stored
    assert {key: found.get(key) for key in stored} == pytest.approx(stored, abs=1e-5)


def test_every_format_number_has_a_sample():
    stated = re.compile(r'(?:\bformat: .* =|FORMAT =|"format":) (\d+)')
    for package in ("instructmove_ros", "sim_bridge", "teleop"):
        for source in (ROOT / package).rglob("*.py"):
            name, numbers = (
                str(source.relative_to(ROOT / package)),
                stated.findall(source.read_text()),
            )
            samples = STORED.get(name, [])
            assert len(samples) == len(numbers), f"store a sample of each format in {source}"
            for newest, sample in zip(numbers, samples, strict=True):
                for number in range(1, int(newest) + 1):
                    assert (SAMPLES.with_name(f"format-{number}") / sample).is_file()


def test_a_tracking_checks_findings_open():
    stored = lines(SAMPLES / "tracking-check/findings.jsonl")
    assert [{"format": 1, **vars(f)} for f in read_findings(SAMPLES / "tracking-check")] == stored


def test_specs_open_and_their_seeds_give_the_same_scenes():
    for stored in lines(SAMPLES / "specs.jsonl"):
        spec = Spec.from_json(json.dumps(stored))
        assert_holds(spec, stored)
        assert all(item.load().hulls for item in spec.objects)
        if spec.seed == 0:  # The others have options besides.
            assert_holds(make_spec(spec.task, 0), stored)
    printed = instructmove("entropy", SAMPLES / "specs.jsonl", "--json").stdout
    assert_holds(list(map(json.loads, printed.splitlines())), lines(SAMPLES / "entropy.jsonl"))


def test_a_wording_keeps_its_digest_and_its_sentences():
    """Or a run that began with it could not be resumed."""
    spec = make_spec("pick_category", 0, wording=SAMPLES / "typed/wording.yaml")
    assert (spec.wording, spec.instruction) == ("wording@4551948e", "I need the spatula")


def test_built_in_objects_keep_their_bodies():
    """Specs only name them, so another body needs another name."""
    today = built_in_figures()
    for name, *figures in lines(SAMPLES / "built-in.jsonl"):
        assert today[name] == pytest.approx(figures, rel=1e-3), name


def test_a_scene_refuses_an_object_that_has_changed():
    item = Spec.checked(lines(SAMPLES / "specs.jsonl")[0], "").objects[0]
    with pytest.raises(InstructMoveError, match="another size than when this scene was made"):
        item.model_copy(update={"size": tuple(np.add(item.size, 0.002))}).load()


def layout_in(path):
    robot = load_robot("dual_piperx")
    return load_layout(str(path), openpi_presets(robot), robot, nested=True)


def test_typed_files_mean_what_they_did():
    typed = SAMPLES / "typed"
    rig, poses, protocol = (
        yaml.safe_load((typed / f"{name}.yaml").read_text())
        for name in ("rig", "poses", "protocol")
    )
    rig["cameras"]["resolution"], rig["emulation"]["resolution"] = [640, 480], [320, 240]
    assert_holds(load_config(typed / "rig.yaml"), rig | {"poses": poses})
    assert_holds(BenchmarkProtocol.read(typed / "protocol.yaml"), protocol)
    assert Plan.read(typed / "plan.yaml") == Plan.read(SAMPLES / "plan.json")
    assert read_instructions(typed / "instructions.txt") == (
        "fold the towel",
        "stack red, then blue",
    )
    layout = layout_in(typed / "layout.yaml")
    assert layout.cameras == {"overhead": ("observation/image",), "left_wrist": ("images", "wrist")}
    assert (layout.state, layout.actions["right_gripper"], layout.instruction, layout.channels) == (
        {"all": ("observation/state",)}, ("right_grip",), ("words",), "last",
    )  # fmt: skip


def test_inventories_give_the_same_twins():
    mug, thread = open_library((str(SAMPLES / "typed/inventory.yaml"),)).assets
    assert load(mug.name, mug.folder).size == pytest.approx([0.105, 0.076, 0.085])
    assert (mug.color, load(thread.name, thread.folder).marker) == ("red", (3, 0.03))
    table = SAMPLES / "typed/inventory.csv"
    recipes = {labels.name: labels.folder for labels in open_library((str(table),)).assets}
    assert len(recipes) == len(table.read_text().splitlines()) - 1
    # Their digest is the one that runs stored while twins ignored the splits.
    begun = open_library(sources_for_digest((str(table),), "7656adad3e69fe74"))
    former = {labels.name: labels.folder for labels in begun.assets}
    for item in lines(SAMPLES / "specs.jsonl")[-1]["objects"]:
        assert former[item["asset"]] == item["library"]
    changed = {name for name in recipes if recipes[name] != former[name]}
    assert changed == {"duck", "lemon", "mouse", "salad_bowl", "soap"}


@pytest.mark.parametrize("folder", ["demonstrations", "collection", "deployment"])
def test_a_recording_is_whole_and_is_judged_as_it_was(folder):
    (stored,) = results_in(SAMPLES / folder)
    path = SAMPLES / folder / stored["episode"]
    assert_holds(json.loads(instructmove("judge", path, "--json").stdout), stored)
    assert f'"{stored["instruction"]}"' in instructmove("inspect", path).stdout
    with path.open("rb") as file:
        summary = make_reader(file).get_summary()
    counts = summary.statistics.channel_message_counts
    read = re.compile("joint_|image_raw|camera_info|pose|objects")
    sensed = {c.topic: counts[n] for n, c in summary.channels.items() if read.search(c.topic)}
    assert {f"/{topic}": n for topic, n in inspect(path).counts.items()}.items() >= sensed.items()


def test_recordings_export_as_they_did(tmp_path):
    options = "--format", "lerobot-v2.1", "--gripper", "open_fraction", "--out"
    instructmove("export", SAMPLES / "demonstrations", *options, tmp_path / "a")
    stored = json.loads((SAMPLES / "export/meta/instructmove.json").read_text())
    assert_holds(Manifest.read(SAMPLES / "export"), stored)
    assert_holds(Manifest.read(tmp_path / "a"), stored)
    later = SAMPLES / "export-with-lenses/instructmove.json"
    stated = json.loads(later.read_text())
    assert_holds(Manifest.read(later), stated)
    assert_holds(Manifest.read(tmp_path / "a"), stated)
    assert_holds(Manifest.read(SAMPLES / "export").lenses, stated["lenses"])
    instructmove("export", SAMPLES / "collection", *options, tmp_path / "b")
    for name, folder in (("a", "demonstrations"), ("b", "collection")):
        (table,) = (tmp_path / name).glob("data/*/*.parquet")
        frames = 30 * results_in(SAMPLES / folder)[0]["duration"]
        assert pq.read_metadata(table).num_rows == pytest.approx(frames, abs=2)


def messages_before_the_cut(path):
    with path.open("rb") as file:
        found = []
        with pytest.raises(Exception):  # noqa: B017, PT011  (It varies with where the cut is.)
            found.extend(r for r in StreamReader(file).records if isinstance(r, Message))
    return found


def test_a_recording_that_a_crash_cut_is_recovered(lab):
    before = messages_before_the_cut(lab / f"crashed/{FIRST}.partial")
    instructmove("recover", lab / "crashed")
    (mended,) = (lab / "crashed/episodes").iterdir()
    with mended.open("rb") as file:
        *after, verdict = (r.data for r in StreamReader(file).records if isinstance(r, Message))
    assert len(before) > 50
    assert after == [message.data for message in before]
    assert b'"stop_reason":"incomplete"' in verdict


def test_a_crashed_live_run_takes_up_its_void_trial(lab):
    pending = json.loads((lab / "crashed/pending.json").read_text())
    given = {"policy": "idle", "episodes": "1", "lockstep": "false", "baseline": "false"}
    processes = LAUNCHES["evaluate"].processes(given | {"out": str(lab / "crashed")})
    (run,) = (parse_run(arguments_of(each)) for each in processes if each.name == "evaluator")
    assert run.resolution == (32, 24)
    with RunFolder(lab / "crashed", run).opened() as folder:
        (result,) = folder.results.values()
        assert [each.take for each in folder.remaining()] == [2]
    assert_holds(result, pending | {"damaged": True})


def test_a_collection_and_a_deployment_can_be_added_to(lab):
    asked = {"backend": "sim", "tasks": ["pick_category"], "seed": 0}
    collection = CollectionConfig(leader="keyboard", episodes=3, **asked)
    deployment = DeployConfig(policy="hold:Policy", **asked)
    for folder in (
        CollectionFolder(lab / "collection", collection.settings),
        ResultsFolder(lab / "deployment", deployment.settings),
    ):
        with folder.opened():
            assert_holds(list(folder.results.values()), results_in(SAMPLES / folder.path.name))
    instructmove("restore", lab / "collection", "pick_category-000000")
    assert [result["take"] for result in results_in(lab / "collection")] == [1, 2]


def test_a_run_is_reported_as_it_was_and_goes_on_with_its_library(lab):
    (stored,) = results_in(lab / "trials")
    instructmove("report", lab / "trials", "--out", lab / "report")
    summaries = (
        json.loads((lab / name / "summary.json").read_text()) for name in ("report", "trials")
    )
    assert_holds(*(summary["tasks"] for summary in summaries))
    assert stored["override"]["reason"] in (lab / "report/report.html").read_text()

    options = "--policy", "expert", "--objects", lab / "library", "--episodes", 2
    instructmove("evaluate", *options, "--out", lab / "trials")
    first, second = results_in(lab / "trials")
    assert_holds(first, stored)
    assert second["success"]
    brick = load("brick", str(lab / "library"))
    assert (brick.color, len(brick.surfaces()[0].faces)) == ("green", 12)
    assert brick.size == pytest.approx([0.058, 0.03, 0.03], abs=1e-4)


def test_a_plan_makes_up_its_void_trial_on_the_same_scene(lab):
    instructmove("evaluate", "--plan", lab / "plan.json", "--no-baseline", "--out", lab / "study")
    *earlier, again = results_in(lab / "study/sim")
    assert_holds(earlier, results_in(SAMPLES / "study/sim"))
    same = "trial", "policy", "scene", "instruction", "success"
    assert [again[key] for key in same] == [earlier[0][key] for key in same]


def test_a_run_and_a_plan_keep_the_twins_that_they_began_with(lab):
    table = str(lab / "typed/inventory.csv")
    loose = table + "@any-split"
    options = "--policy", "idle", "--time-limit", 1, "--no-baseline", "--out", lab / "twins"
    instructmove("evaluate", *options, "--objects", loose, "--episodes", 1)
    instructmove("evaluate", *options, "--objects", table, "--episodes", 2)
    assert read_settings(lab / "twins")["objects"] == [loose]
    plan = Plan(policies="idle", tasks="pick_category", objects=loose).with_order()
    (lab / "twins.json").write_text(plan.as_text().replace(loose, table))
    assert Plan.read(lab / "twins.json") == plan


def test_a_plan_is_the_same_wherever_its_objects_lie(lab):
    here, there, other = (
        Plan(policies="idle", tasks="pick_category", objects=str(objects)).with_order().digest
        for objects in (SAMPLES / "library", lab / "library", "built-in")
    )
    assert here == there != other


def test_shards_are_gathered(lab):
    (parcel,) = lab.glob("sharded/shards/parcels/*/result.json")
    stored = json.loads(parcel.read_text()) | {"attempts": 7}  # So that a rerun would show.
    parcel.write_text(json.dumps(stored))
    options = "--policy", "idle", "--episodes", 2, "--time-limit", 1, "--no-baseline"
    instructmove("evaluate", *options, "--out", lab / "sharded")
    first, second = results_in(lab / "sharded")
    assert_holds(first, stored)
    assert second["seed"] == 1


def test_a_setting_that_an_earlier_release_lacked_had_its_default(tmp_path):
    run = Run(tasks="pick_category")
    with RunFolder(tmp_path, run).opened():
        stored = read_settings(tmp_path)
    del stored["config"]["limits"]["joint_speed"], stored["options"]["latency"], stored["wording"]
    (tmp_path / "run.json").write_text(json.dumps(stored))
    RunFolder(tmp_path, run)
    slow = run.config.model_dump() | {"limits": {"joint_speed": 1}}
    for change in ({"config": slow}, {"options": {"latency": 1}}, {"wording": "unseen"}):
        with pytest.raises(InstructMoveError, match="holds another run"):
            RunFolder(tmp_path, Run(tasks="pick_category", **change))


@pytest.mark.parametrize(("then", "now"), [(False, True), (False, False), (True, False)])
def test_a_rigs_run_resumes_whether_or_not_it_compressed_depth(tmp_path, then, now):
    config = Config(cameras={"compress_depth": now})
    run = Run(tasks="pick_category", backend="real", config=config).as_stored()
    with RunFolder(tmp_path, run).opened():
        stored = read_settings(tmp_path)
    stored["config"]["cameras"]["compress_depth"] = then
    (tmp_path / "run.json").write_text(json.dumps(stored))
    assert RunFolder(tmp_path, run).remaining()


def test_an_audit_and_a_discarded_takes_edits_open():
    folder, name = SAMPLES / "reviewed", "pick_category-000000-take2"
    assert_holds(Audit.read(folder), lines(folder / "audit.json")[0])
    assert_holds(Discards(folder).note(name), lines(folder / f"discarded/{name}.json")[0])
    # Another order would leave the stored verdicts outside the sample.
    assert Audit.read(folder).alias(name) == "9596d95844efe0a236b02eb59f53c058"


READERS = {
    "specs.jsonl": lambda path: Spec.from_json(path.read_text().splitlines()[0]),
    "plan.json": Plan.read,
    "dates.json": lambda path: read_dates(path.parent),
    "typed/plan.yaml": Plan.read,
    "typed/rig.yaml": load_config,
    "typed/poses.yaml": lambda path: load_config(path.with_name("rig.yaml")),
    "scenery/scenery.json": lambda path: SceneryFolder(folder=path.parent).load(),
    "typed/protocol.yaml": BenchmarkProtocol.read,
    "typed/layout.yaml": layout_in,
    "typed/inventory.yaml": lambda path: open_library((str(path),)),
    "export/meta/instructmove.json": Manifest.read,
    "trials/results.jsonl": lambda path: read_results(path.parent),
    "reviewed/audit.json": lambda path: Audit.read(path.parent),
    "reviewed/discarded/pick_category-000000-take2.json": (
        lambda path: Discards(path.parents[1]).result(path.stem)
    ),
    "trials/run.json": lambda path: read_settings(path.parent),
    "sharded/shards/terms.json": lambda path: ResultsFolder(path.parents[1], {}),
    f"demonstrations/{FIRST}": EpisodeReader,
    f"crashed/{FIRST}.partial": recover,
}


@pytest.mark.parametrize("name", READERS)
def test_a_newer_format_asks_for_an_upgrade_and_is_left_alone(lab, name):
    path = lab / name
    newer = re.sub(rb'(format(": ?|: |\x01\0\0\0))1', rb"\g<1>2", path.read_bytes(), count=1)
    path.write_bytes(newer.replace(b'"format":2,', b'"novelty":1,"format":2,'))
    beside = set(path.parent.iterdir())
    with pytest.raises(InstructMoveError, match=r"has format 2.*upgrade instructmove_ros"):
        READERS[name](path)
    assert set(path.parent.iterdir()) == beside
