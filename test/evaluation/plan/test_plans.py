"""What a plan lists, what it says it can detect, and what it refuses."""

import json
from collections import Counter
from itertools import groupby, islice, pairwise

import numpy as np
import pytest
from scipy.stats import binomtest

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.plan.design import Plan, balanced_orders
from instructmove_ros.evaluation.plan.estimates import (
    detectable_difference,
    independent,
    nested,
    power,
)
from instructmove_ros.evaluation.run import Run
from support.commands import command

TYPED = """\
Policies:
  - Old=openpi://localhost:9
  - name: π <b>0.5</b>, a=b
    policy: openpi://localhost:9
    manifest: exports/new
    preflight: warn
Task: pick_category, place_a2b
backends: [sim, Real]
episodes: 4
time limit: 10
"""


@pytest.fixture
def typed(tmp_path):
    (tmp_path / "typed.yaml").write_text(TYPED)
    return tmp_path / "typed.yaml"


@pytest.mark.parametrize("count", range(1, 8))
def test_no_place_and_no_predecessor_favours_anyone(count):
    orders = list(islice(balanced_orders(range(count), np.random.default_rng(0)), 2 * count))
    for place in zip(*orders[:count], strict=True):
        assert sorted(place) == list(range(count))
    neighbours = Counter(pair for order in orders for pair in pairwise(order))
    assert list(neighbours.values()) == [2] * count * (count - 1)


def test_every_policy_meets_every_scene_together_on_every_backend(typed):
    typed.write_text(TYPED + "language: given, empty")
    plan = Plan.read(typed)
    shares = {
        backend: list(
            Run(tasks="pick_spatial", episodes=1, backend=backend).under(plan).assignments()
        )
        for backend in plan.backends
    }
    layouts = {}
    for share in shares.values():
        assert [each.number for each in share] == list(range(1, 33))
        assert len({each.spec.name for each in share}) == 32
        blocks = [list(block) for _, block in groupby(share, lambda each: (each.task, each.seed))]
        assert [len({(a.policy, a.spec.language) for a in b}) for b in blocks] == [4] * 8
        assert {block[0].task for block in blocks[:2]} == {"pick_category", "place_a2b"}
        assert set(Counter((a.task, a.policy, a.take) for a in share).values()) == {2}
        for each in share:
            assert (
                layouts.setdefault((each.task, each.seed), each.spec.objects) == each.spec.objects
            )
    assert [each.policy for each in shares["sim"]] != [each.policy for each in shares["real"]]


def test_a_typed_plan_is_the_same_as_its_list_and_gives_each_policy_its_options(typed, tmp_path):
    listed = tmp_path / "elsewhere" / "plan.json"
    printed = command("plan", "--file", typed, "--out", listed)
    assert "too few to detect any difference" in printed
    assert "roughly 0 h 25 min" in printed  # 8 x 90 s and 16 x 35 s.
    assert Plan.read(listed).digest == Plan.read(typed).digest

    run = Run(tasks="pick_spatial", episodes=1, options={"preflight": "strict", "horizon": 3})
    options = {name: r.options for name, r in run.under(Plan.read(listed)).by_policy().items()}
    assert {name: (o.manifest, o.preflight, o.horizon) for name, o in options.items()} == {
        "Old": (None, "strict", None),
        "π <b>0.5</b>, a=b": (tmp_path / "exports/new", "warn", None),
    }
    with pytest.raises(InstructMoveError, match="a run may depend on it"):
        command("plan", "--policy", "idle", "--out", listed)


def test_repeated_options_and_commas_make_the_same_plan(tmp_path):
    common = ["plan", "--episodes", 1, "--horizon", 5, "--out"]
    command(
        *common, tmp_path / "a", "--policy", "A=a.b:C,expert", "--task", "pick_category,place_a2b"
    )
    repeated = "--policy A=a.b:C --policy expert --task pick_category --task place_a2b"
    command(*common, tmp_path / "b", *repeated.split())
    assert (tmp_path / "a").read_text() == (tmp_path / "b").read_text()
    policies = Plan.read(tmp_path / "a").policies
    assert [(each.label, each.horizon) for each in policies] == [("A", 5), ("expert", 5)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"episodes": 5}, "does not fit the rest"),
        ({"library": "0" * 16}, "objects have changed"),
        ({"policies": ["idle", "Idle"]}, "two policies are called 'idle'"),
        ({"policies": ["a\nb=idle"]}, "one line of printable text"),
        ({"policies": ["openpi://localhost?key=secret"]}, "takes no user, key or query"),
        ({"randomize": "light"}, "only a plan for sim alone"),
        ({"episodes": 999_999}, "100,000 trials at most"),
        ({"task": "place_a2b"}, "set twice"),
        ({"languages": "french"}, "unknown language 'french'"),
    ],
)
def test_a_faulty_plan_is_refused(typed, change, message):
    typed.write_text(json.dumps(json.loads(Plan.read(typed).as_text()) | change))
    with pytest.raises(InstructMoveError, match=message):
        Plan.read(typed)


@pytest.mark.parametrize(("pairs", "comparisons"), [(20, 1), (50, 6)])
def test_the_detectable_difference_is_detected_four_times_in_five(pairs, comparisons):
    rng, level = np.random.default_rng(0), 0.05 / comparisons

    def simulated(points, *, same_luck):
        luck = rng.random((2, 20_000, pairs))
        better = luck[0] < 0.5 + points / 200
        worse = luck[0 if same_luck else 1] < 0.5 - points / 200
        tables = Counter(zip((better & ~worse).sum(1), (worse & ~better).sum(1), strict=True))
        found = (n for (b, w), n in tables.items() if b > w and binomtest(b, b + w).pvalue <= level)
        return sum(found) / 20_000

    for split in (independent, nested):
        points = detectable_difference(pairs, comparisons, split)
        rate = simulated(points, same_luck=split is nested)
        assert rate == pytest.approx(power(pairs, *split(points / 100), level), abs=0.01)
        assert rate > 0.79 > simulated(points - 2, same_luck=split is nested)


def test_five_pairs_can_never_reach_the_level():
    # Five of five gives p = 2/32, and six of six 2/64.
    assert detectable_difference(5, 1, nested) is None
    assert detectable_difference(6, 1, nested) == 97  # 0.97 ** 6 = 0.83


def test_rounds_give_robofollows_published_numbers_of_episodes(tmp_path):
    assert len(Run(tasks="robofollow/train", rounds=50).scenes()) == 3750
    (tmp_path / "plan.yaml").write_text("policy: idle\ntask: robofollow\nrounds: 10")
    (tmp_path / "plan.json").write_text(Plan.read(tmp_path / "plan.yaml").as_text())
    assert len(Plan.read(tmp_path / "plan.json").order) == 5540
    with pytest.raises(InstructMoveError, match="has no rounds"):
        command("generate", "--rounds", 1, "--out", tmp_path)
