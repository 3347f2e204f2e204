"""The reference policy's labels, its training, and its committed weights in the simulator."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import instructmove_ros
from support.commands import instructmove
from support.scenes import spec_for

torch = pytest.importorskip("torch")

from examples.reference_policy import policy, prepare, train  # noqa: E402
from examples.reference_policy.controller import Leg  # noqa: E402
from examples.reference_policy.dataset import EXPORT_OPTIONS, episodes_of  # noqa: E402
from examples.reference_policy.encoder import WIDTH  # noqa: E402
from examples.reference_policy.hand_poses import ARMS, Hand, moved  # noqa: E402
from examples.reference_policy.labels import examples_of  # noqa: E402
from examples.reference_policy.networks import Networks  # noqa: E402
from examples.reference_policy.pose_scorer import PoseScorer  # noqa: E402
from examples.reference_policy.steps import Skill, Step, Turn  # noqa: E402

SEED = 900_001


class NoEncoder:
    """In place of SigLIP, which is most of a gigabyte to download."""

    def __init__(self, folder=None):
        pass

    def save(self, folder):
        pass

    def words(self, sentence):
        return torch.ones(1, WIDTH)

    def crops(self, crops):
        return torch.ones(len(crops), WIDTH)


class TrueSelector(torch.nn.Module):
    """Chooses the regions that are nearest to the goal's objects."""

    def __init__(self, spec):
        super().__init__()
        objects, goal = spec.by_id(), spec.goal
        self.places = [objects[name].position[:2] for name in (goal.pick, goal.place or goal.pick)]
        self.skill = Skill.PLACE if goal.place else Skill.HOLD

    def forward(self, scenes):
        source, destination = np.array(self.places)
        index = int(np.linalg.norm(scenes.centers[0].numpy() - source, axis=1).argmin())
        step = Step(self.skill, "left" if source[1] > 0 else "right", index, destination)
        return SimpleNamespace(steps=lambda: [step])


def succeeds(task, folder, monkeypatch):
    monkeypatch.setattr(policy, "Encoder", NoEncoder)
    told = policy.Policy()
    told._networks.selector = TrueSelector(spec_for(task, SEED))  # noqa: SLF001
    trials = instructmove_ros.evaluate(
        told, folder, task=task, seed=SEED, episodes=1, baseline=False, preflight="off"
    )
    return trials["success"].to_pylist() == [True]


def exported(task, seed, folder):
    demos, data = folder / "demos", folder / "data"
    instructmove_ros.generate(
        demos, task=task, seed=seed, episodes=1, quality="fast", camera_rate=10
    )
    instructmove("export", demos, "--out", data, *EXPORT_OPTIONS.split())
    return data


def labels_of(export):
    (episode,) = episodes_of(export)
    found = examples_of(episode, NoEncoder()).items()
    return {name[9:]: rows[0] for name, rows in found if name.startswith("selector.")}


def test_it_places_the_region_that_is_chosen(tmp_path, monkeypatch):
    assert succeeds("place_a2b", tmp_path, monkeypatch)


def test_after_closing_on_air_it_tries_again(tmp_path, monkeypatch):
    best, misses = PoseScorer.best, set()

    def too_high_at_first(scorer, patch, last=None, missed=()):
        pose = best(scorer, patch, last, missed)
        misses.add(len(missed))
        raised = moved(pose.frame, np.array([0, 0, 0.1, 0, 0, 0]))
        return pose if missed else pose._replace(frame=raised)

    monkeypatch.setattr(PoseScorer, "best", too_high_at_first)
    assert succeeds("pick_category", tmp_path, monkeypatch)
    assert misses == {0, 1}


def test_the_controller_brings_a_hand_to_any_goal_above_the_table(robot):
    controller, rng = Networks.load(policy.WEIGHTS).controller, np.random.default_rng(0)
    home = robot.arms["left"].grasp_frame(robot.arms["left"].home)
    for _ in range(20):
        down = np.diag([1.0, -1, -1, 1])
        down[:3, 3] = rng.uniform((0.25, 0, 0.01), (0.5, 0.35, 0.06))
        across = np.arctan2(home[1, 0], home[0, 0]) + rng.uniform(-1.2, 1.2)
        goal, frames = Hand(moved(down, np.array([0, 0, 0, 0, 0, across])), 0.08), [home]
        for _ in range(10):
            with torch.no_grad():
                frames += controller.frames(Hand(frames[-1], 0.08), Leg(None, goal), 0.08)
        assert frames[-1] == pytest.approx(goal.frame, abs=0.003)
        assert min(frame[2, 3] for frame in frames) > goal.position[2] - 0.005


def test_an_export_alone_gives_the_goals_objects_as_labels_and_then_weights(tmp_path, monkeypatch):
    spec, export = spec_for("place_a2b", SEED), exported("place_a2b", SEED, tmp_path)
    labels, objects = labels_of(export), spec.by_id()
    assert list(labels["skills"]) == [Skill.PLACE, Skill.NONE]
    source = labels["centers"][int(labels["sources"][0])]
    assert source == pytest.approx(objects[spec.goal.pick].position[:2], abs=0.02)
    assert labels["destinations"][0] == pytest.approx(
        objects[spec.goal.place].position[:2], abs=0.02
    )

    for module in (prepare, train):
        monkeypatch.setattr(module, "Encoder", NoEncoder)
        monkeypatch.setattr(module, "ProcessPoolExecutor", lambda *_: ThreadPoolExecutor(1))
    prepare.prepare(export, tmp_path / "examples.safetensors", workers=1)
    train.train([tmp_path / "examples.safetensors"], tmp_path, workers=1)
    assert all(each.isfinite().all() for each in Networks.load(tmp_path).parameters())
    assert (tmp_path / "instructmove.json").read_text() == (
        export / "meta/instructmove.json"
    ).read_text()


@pytest.mark.parametrize(("seed", "skill"), [(25, Skill.PUSH), (33, Skill.PLACE), (62, Skill.HOLD)])
def test_robofollows_pushes_routes_and_sequences_are_read_from_the_hands(seed, skill, tmp_path):
    spec = spec_for("robofollow/train", seed)
    labels, objects = labels_of(exported(spec.task, seed, tmp_path)), spec.by_id()

    def is_at(place, name):
        return place == pytest.approx(objects[name].position[:2], abs=0.02)

    assert (labels["skills"] != Skill.NONE).sum() == len(spec.goal.steps)
    for index, step in enumerate(spec.goal.steps):
        assert (labels["skills"][index], ARMS[int(labels["arms"][index])]) == (skill, step.arm)
        assert is_at(labels["centers"][int(labels["sources"][index])], step.source)
        assert not step.target or is_at(labels["destinations"][index], step.target)
        if step.over:
            assert is_at(labels["centers"][int(labels["vias"][index])], step.over)
            assert labels["turns"][index] == Turn.QUARTER


def test_the_weights_are_small():
    assert sum(path.stat().st_size for path in policy.WEIGHTS.rglob("*")) < 10_000_000
