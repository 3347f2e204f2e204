"""The reference policy's labels, and its committed weights in the simulator."""

import pytest

import instructmove_ros
from support.commands import instructmove
from support.scenes import spec_for

torch = pytest.importorskip("torch")

from examples.reference_policy import policy  # noqa: E402
from examples.reference_policy.dataset import EXPORT_OPTIONS, episodes_of  # noqa: E402
from examples.reference_policy.encoder import WIDTH  # noqa: E402
from examples.reference_policy.labels import Examples  # noqa: E402
from examples.reference_policy.selector import Choice  # noqa: E402


class NoEncoder:
    """In place of SigLIP, which is most of a gigabyte to download."""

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
        self.is_placed = goal.place is not None

    def forward(self, scenes):
        pick, place = (-(scenes.centers - torch.tensor(at)).norm(dim=-1) for at in self.places)
        return Choice(pick, place, torch.tensor([float(self.is_placed)]), -scenes.centers[..., 1])


@pytest.mark.parametrize("task", ["pick_category", "place_a2b"])
def test_it_grasps_and_places_the_regions_that_are_chosen(task, tmp_path, monkeypatch):
    monkeypatch.setattr(policy, "Encoder", NoEncoder)
    told = policy.Policy()
    told._networks.selector = TrueSelector(spec_for(task, 900_001))  # noqa: SLF001
    trials = instructmove_ros.evaluate(
        told, tmp_path, task=task, seed=900_001, episodes=1, baseline=False, preflight="off"
    )
    assert trials["success"].to_pylist() == [True]


def test_an_export_alone_gives_the_goals_objects_as_labels(tmp_path):
    demos, data, spec = tmp_path / "demos", tmp_path / "data", spec_for("place_a2b", 900_001)
    instructmove_ros.generate(demos, task=spec.task, seed=spec.seed, episodes=1, quality="fast")
    instructmove("export", demos, "--out", data, *EXPORT_OPTIONS.split())
    examples, (episode,) = Examples(), episodes_of(data)
    assert examples.add(episode, NoEncoder())
    ((scene, chosen),), objects = examples.choices, spec.by_id()
    for index, name in ((chosen.pick, spec.goal.pick), (chosen.place, spec.goal.place)):
        assert scene.centers[0, index].tolist() == pytest.approx(
            objects[name].position[:2], abs=0.02
        )
    assert len(examples.grasps) == len(examples.releases) > 1


def test_the_weights_are_small():
    assert sum(path.stat().st_size for path in policy.WEIGHTS.iterdir()) < 10_000_000
