"""A policy is simulated with the lenses that trained it, and a run keeps those it began with."""

import json
import shutil
from contextlib import closing

import gymnasium
import numpy as np
import pytest

from instructmove_ros.cli.options import parse_run as parse_batch
from instructmove_ros.config import Config, robot_of
from instructmove_ros.config.poses import Lenses
from instructmove_ros.data.export.mcap_source import McapSource
from instructmove_ros.data.export.source import ImageStream, recorded_lenses
from instructmove_ros.data.legacy_lenses import legacy_lenses
from instructmove_ros.data.manifest import METADATA_KEY, Manifest
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.results_folder import read_settings
from instructmove_ros.data.run_settings import RunSettings
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.plan.design import Plan
from instructmove_ros.evaluation.policy_probe import PolicyProbe
from instructmove_ros.evaluation.run_folder import RunFolder
from instructmove_ros.nodes.bringup.arguments import parse_config, parse_run
from instructmove_ros.nodes.bringup.launches import LAUNCHES
from instructmove_ros.policies.framing import framed
from instructmove_ros.robot.cameras import LENSES, Intrinsics
from instructmove_ros.robot.snapshot import CameraImage
from instructmove_ros.robot.views import covers
from sim_bridge.renderer import Renderer
from sim_bridge.world import World
from support.commands import command, instructmove, results_in
from support.launches import arguments_of
from support.paths import SAMPLES
from support.policy_servers import hold, serving
from support.scenes import spec_for

NARROW, USUAL = (LENSES[model].at((64, 48)) for model in ("d435", "d455"))
WIDE = Intrinsics.centred(64, 48, 28)
RECORDING = "episodes/pick_category-000000.mcap"


def manifest_of(lens):
    size = lens.width, lens.height
    return Manifest(image_size=size, camera_sizes=[size], lenses=Lenses.of({"overhead": lens}))


def written(path, manifest):
    path.write_text(manifest.model_dump_json())
    return path


def simulated(run, out=None, sized=False):
    return PolicyProbe().pictures(run, out, sized=sized).applied_to(run)


def overhead(run):
    return robot_of(run.config).cameras["overhead"].intrinsics(run.resolution)


def rig_of(folder):
    return RunSettings.from_settings(read_settings(folder), folder).describe_rig()


@pytest.fixture(scope="module")
def server():
    """A policy whose protocol carries no manifest."""
    with serving("groot", hold) as url:
        yield url


@pytest.fixture
def with_manifest(server):
    return lambda path, **more: parse_batch("pick_category", policy=server, manifest=path, **more)


@pytest.fixture
def lab(tmp_path):
    return shutil.copytree(SAMPLES, tmp_path / "lab")


def test_an_export_of_the_last_release_is_simulated_with_its_own_pictures(with_manifest):
    source = McapSource(SAMPLES / "demonstrations" / RECORDING)
    episode = EpisodeReader(SAMPLES / "demonstrations" / RECORDING)
    trained = simulated(with_manifest(SAMPLES / "export", quality="fast"))
    today = parse_batch("pick_category", "32x24", quality="fast")
    assert recorded_lenses(source)["overhead"] == overhead(trained)
    for run in (trained, today):
        with closing(Renderer.of(episode.spec, run.resolution, run.config)) as renderer:
            images = renderer.draw(next(episode.snapshots()), episode.robot.cameras).images
        for camera, image in images.items():
            color, depth = (
                source.pixels(*next(source.frames([ImageStream(camera, kind)]))).astype(int)
                for kind in ("colour", "depth")
            )
            wrong, error = np.abs(image.depth - depth) > 2, np.abs(image.color - color).mean()
            # The colour was stored as JPEG.
            assert (wrong.mean() < 0.02 and error < 8) if run is trained else wrong.mean() > 0.5


@pytest.mark.parametrize(
    ("backends", "focal", "is_uncertain"),
    [(["sim"], 320, False), (["emulated"], 320, False), (["real"], 380, False), ([], 320, True)],
)
def test_such_an_exports_sources_say_whose_lenses_it_has(
    lab, with_manifest, backends, focal, is_uncertain
):
    file = lab / "export/meta/instructmove.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"camera_sizes": [[640, 480]]}))
    lines = (json.dumps({"backend": backend}) + "\n" for backend in backends)
    file.with_name("sources.jsonl").write_text("".join(lines))
    assert overhead(simulated(with_manifest(lab / "export"))).fx == pytest.approx(focal, abs=0.1)
    assert Manifest.read(file).has_uncertain_views == is_uncertain


def test_the_usual_lens_changes_no_setting(tmp_path, with_manifest):
    run = with_manifest(written(tmp_path / "a.json", manifest_of(USUAL.at((320, 240)))))
    assert simulated(run) == run


def test_another_shape_that_is_typed_holds_the_whole_view(tmp_path, with_manifest):
    run = with_manifest(written(tmp_path / "a.json", manifest_of(USUAL)), resolution="32x32")
    assert not covers(overhead(run), USUAL)
    assert covers(overhead(simulated(run, sized=True)), USUAL)


def test_a_lens_that_the_config_states_is_drawn_as_on_that_rig(tmp_path, with_manifest):
    (config := tmp_path / "rig.yaml").write_text("cameras: {overhead: d435}\n")
    for lens, size, image_size in ((NARROW, (64, 48), None), (USUAL, (640, 480), (320, 240))):
        path = written(tmp_path / "a.json", manifest_of(lens))
        run = simulated(with_manifest(path, config=config))
        assert (overhead(run), run.image_size) == (LENSES["d435"].at(size), image_size)


@pytest.fixture
def planned(tmp_path, server):
    def planned(*manifests):
        policies = [
            {
                "name": f"p{n}",
                "policy": server,
                "manifest": each and written(tmp_path / str(n), each),
            }
            for n, each in enumerate(manifests)
        ]
        plan = Plan(policies=policies, tasks="pick_category", episodes=1).with_order()
        return simulated(parse_batch("pick_category").under(plan))

    return planned


def exported(image_size, *camera_sizes):
    manifest = manifest_of(USUAL.at(camera_sizes[0]))
    return manifest.model_copy(update={"image_size": image_size, "camera_sizes": camera_sizes})


SMALL, LARGE = (320, 240), (640, 480)
SIM_ONLY, RIG_ONLY = exported(SMALL, SMALL), exported(SMALL, LARGE)


@pytest.mark.parametrize(
    "manifests",
    [
        (None, RIG_ONLY),
        (SIM_ONLY, RIG_ONLY),
        (exported(LARGE, SMALL, LARGE),),
        (None, manifest_of(USUAL)),
        (None, manifest_of(USUAL.at((224, 224)))),
    ],
)
def test_each_policy_gets_the_sizes_in_simulation_that_it_gets_on_a_rig(planned, manifests):
    def shown(run, manifest):
        shape = run.resolution[::-1]
        image = CameraImage(np.zeros((*shape, 3), np.uint8), np.ones(shape, np.uint16))
        seen, lens = framed(image, overhead(run), "overhead", manifest, run.image_size)
        return seen.color.shape, seen.depth.shape, round(lens.fx)

    sim, rig = planned(*manifests), parse_run({"backend": "real"})
    for each in manifests:
        assert shown(sim, each or Manifest()) == shown(rig, each or Manifest())


def test_runs_with_the_usual_cameras_are_compared_whatever_the_data(tmp_path, with_manifest):
    (config := tmp_path / "rig.yaml").write_text("cameras: {overhead: d455}\n")
    for manifest, rig in ((SIM_ONLY, None), (RIG_ONLY, None), (SIM_ONLY, config)):
        run = simulated(with_manifest(written(tmp_path / "a.json", manifest), config=rig))
        settings = RunFolder(tmp_path / "run", run).settings
        assert RunSettings.from_settings(settings, tmp_path).describe_rig() == ""


def test_a_lens_that_cuts_the_scenes_off_needs_its_rigs_config(tmp_path, with_manifest):
    path = written(tmp_path / "a.json", manifest_of(NARROW))
    refusal = r"55x43 degrees, .* out of view .* that rig's --config"
    with pytest.raises(InstructMoveError, match=refusal):
        simulated(with_manifest(path))
    env = gymnasium.make("sim_bridge:InstructMove-v0", manifest=path)
    with env, pytest.raises(InstructMoveError, match=refusal):
        env.reset(seed=0)


@pytest.mark.parametrize("size", [(224, 224), (640, 480), (1280, 720)])
def test_no_lens_of_this_release_or_the_last_is_refused(tmp_path, with_manifest, size):
    for lens in (legacy_lenses("dual_piperx", size)["overhead"], LENSES["d455"].at(size)):
        run = with_manifest(written(tmp_path / "a.json", manifest_of(lens)), episodes=1000)
        assert overhead(simulated(run)).fx == pytest.approx(lens.fx)


def test_a_plan_refuses_a_config_for_another_robot(tmp_path):
    (config := tmp_path / "rig.yaml").write_text("robot: piperx\n")
    given = "--plan", SAMPLES / "plan.json", "--config", config, "--out", tmp_path / "run"
    with pytest.raises(InstructMoveError, match="describes piperx, and not dual_piperx"):
        command("evaluate", *given)


def test_a_plan_draws_a_view_that_holds_each_policys_own(planned):
    former = Manifest(image_size=(224, 224), camera_sizes=[(224, 224)])
    lens = overhead(planned(former, manifest_of(USUAL.at((320, 240)))))
    assert (lens.width, lens.height, round(lens.fx)) == (380, 380, 190)
    with pytest.raises(InstructMoveError, match="90x90 degrees, and nothing says what p1 was"):
        planned(former, None)


@pytest.mark.parametrize("launch", ["evaluate", "deploy"])
def test_every_node_of_a_launch_on_sim_has_the_servers_lens(tmp_path, launch):
    metadata = {METADATA_KEY: manifest_of(WIDE).model_dump_json()}
    with serving("openpi", hold, metadata=metadata) as url:
        given = {"policy": url, "out": str(tmp_path)}
        on_sim, emulated = (
            LAUNCHES[launch].processes(given | {"backend": name}) for name in ("sim", "emulated")
        )
    for process in on_sim:
        config = parse_config(arguments_of(process))
        assert robot_of(config).cameras["overhead"].intrinsics(config.cameras.resolution) == WIDE
    config = parse_config(arguments_of(emulated[0]))
    assert not config.poses.lenses.entries | config.emulation.poses.lenses.entries


def test_a_study_stores_and_reports_the_lens_and_the_built_in_shares_it(tmp_path):
    metadata = {METADATA_KEY: manifest_of(WIDE).model_dump_json()}
    short = "--time-limit", 1, "--no-baseline", "--episodes", 1, "--record", "--quality", "fast"
    with serving("openpi", hold, metadata=metadata) as url:
        instructmove("evaluate", "--policy", f"{url},idle", *short, "--out", tmp_path)
    folders = [path.parent for path in tmp_path.rglob("run.json")]
    assert [rig_of(each) for each in folders] == [
        "64x48 cameras, overhead 98x81 degrees, simulation.quality fast"
    ] * 2
    for folder in folders:
        (result,) = results_in(folder)
        assert recorded_lenses(McapSource(folder / result["episode"]))["overhead"] == WIDE


def test_demonstrations_of_the_last_release_go_on_with_their_size_lenses_and_quality(lab):
    folder, described = lab / "demonstrations", rig_of(lab / "demonstrations")
    assert "32x24 cameras, overhead 90x74 degrees, left_wrist 84x68 degrees" in described
    (config := lab / "rig.yaml").write_text("poses: {overhead: {position: [0, 0, 1]}}\n")
    options = "--task", "pick_category", "--config", config, "--episodes", 2
    assert (
        "without the config's poses" in instructmove("generate", *options, "--out", folder).stderr
    )
    first, second = (McapSource(folder / each["episode"]) for each in results_in(folder))
    assert recorded_lenses(second) == recorded_lenses(first)
    assert rig_of(folder) == described
    again = simulated(parse_batch("pick_category", mode="demonstrations", record=True), folder)
    assert (overhead(again), again.config.simulation.quality) == (
        Intrinsics.centred(32, 24, 16),
        "fast",
    )
    run = parse_batch("pick_category", mode="demonstrations", record=True, quality="smooth")
    with pytest.raises(InstructMoveError, match="holds another run, with another config"):
        RunFolder(folder, simulated(run, folder))


@pytest.mark.parametrize("backend", ["sim", "emulated", "real"])
def test_a_launch_of_the_last_release_goes_on_with_its_pictures(tmp_path, backend):
    given = {"backend": backend, "policy": "idle", "out": str(tmp_path)}
    run = parse_run(given | ({} if backend == "emulated" else {"resolution": "640x480"}))
    stored = RunFolder(tmp_path, run.as_stored()).settings
    del stored["config"]["robot"]
    stored["config"]["simulation"]["quality"] = "fast"
    (tmp_path / "run.json").write_text(json.dumps(stored))
    processes = {each.name: each for each in LAUNCHES["evaluate"].processes(given)}
    resumed = parse_run(arguments_of(processes["evaluator"]))
    assert (resumed.resolution, resumed.image_size) == (run.resolution, None)
    config = resumed.config
    drawn = robot_of(config, config.emulation.poses if backend == "emulated" else None)
    focal = drawn.cameras["overhead"].intrinsics((640, 480)).fx
    assert (round(focal), config.simulation.quality) == (380 if backend == "real" else 320, "fast")


def test_a_franka_run_of_the_last_release_goes_on_though_it_lists_the_piperxs_devices(lab):
    file = lab / "demonstrations/run.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"robot": "franka"}))
    run = parse_batch("pick_category", robot="franka", mode="demonstrations", record=True)
    run = RunFolder(file.parent, simulated(run, file.parent)).run
    assert robot_of(run.config).cameras["ext1"].intrinsics(run.resolution).fx == 12.5


def test_gymnasium_shows_an_exports_cameras_lenses_and_size(tmp_path):
    path = written(tmp_path / "a.json", manifest_of(WIDE))
    with gymnasium.make("sim_bridge:InstructMove-v0", quality="fast", manifest=path) as env:
        seen = env.reset(seed=0)[0]["images"]
    spec = spec_for("pick_category", 0)
    config = Config(poses={"lenses": Lenses.of({"overhead": WIDE})})
    start = World(robot_of(config), config.limits, spec.objects, spec.state).snapshot()
    with closing(Renderer.of(spec, (64, 48), config.with_quality("fast"))) as renderer:
        drawn = renderer.draw(start, ["overhead"]).images["overhead"]
    assert list(seen) == ["overhead"]
    assert np.array_equal(seen["overhead"], drawn.color)


def test_a_collection_of_the_last_release_goes_on_with_its_lenses(lab):
    given = {"out": str(lab / "collection"), "task": "pick_category"}
    run = parse_run(arguments_of(LAUNCHES["teleop"].processes(given)[0]))
    assert (overhead(run).fx, run.config.simulation.quality) == (320, "fast")
    run = parse_run(
        arguments_of(LAUNCHES["teleop"].processes(given | {"out": str(lab / "new")})[0])
    )
    assert round(overhead(run).fx) == 380
