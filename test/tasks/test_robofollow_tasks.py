import json
import math
from collections import Counter
from functools import cache
from itertools import combinations

import gymnasium
import pytest

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.trial import Trial
from instructmove_ros.nodes.bringup.arguments import parse_run
from instructmove_ros.objects.library import open_library
from instructmove_ros.planning.obstacles import Body
from instructmove_ros.policies.scripted.agents import SCRIPTS, ScriptedAgent
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.tasks.entropy import EpisodeKey, scene_entropy
from instructmove_ros.tasks.judge.score import judge
from instructmove_ros.tasks.judge.world_state import world_state_of
from instructmove_ros.tasks.robofollow.cells import CELLS, TRAIN, WIDE, round_size, tasks_of
from instructmove_ros.tasks.robofollow.constant import GoalCase, best_constant, scores_of
from instructmove_ros.tasks.robofollow.grounding import AmbiguityError, goal_of
from instructmove_ros.tasks.robofollow.meaning import Act, Facing, Route, pick_up, the
from instructmove_ros.tasks.sampling import TaskSet, make_spec
from instructmove_ros.tasks.spec import Spec
from instructmove_ros.tasks.visibility import visible_fractions
from sim_bridge.rollout import play
from sim_bridge.world import FIRST_STAMP
from support.commands import instructmove
from support.robofollow_reader import readings
from support.scenes import spec_for

PUBLISHED_SIZES = [16, 8, 16, 76, 16, 24, 68, 24, 16, 40, 64, 96, 27, 14, 25, 24]


@cache
def one_round(task, lap=0):
    size = round_size(task)
    return [make_spec(task, lap * size + seed) for seed in range(size)]


def assert_reads_as_its_goal(spec):
    steps = tuple(step.model_dump(exclude_none=True) for step in spec.goal.steps)
    assert readings(spec.instruction, spec.objects) == [steps], (spec.name, spec.instruction)


@pytest.mark.slow
def test_a_round_asks_each_of_the_published_number_of_tasks_once():
    assert [len({spec.label for spec in one_round(cell)}) for cell in CELLS] == PUBLISHED_SIZES
    for cell in CELLS:
        asked = {(spec.label[:3], spec.instruction) for spec in one_round(cell)}
        assert len(asked) == round_size(cell)


@pytest.mark.parametrize("task", [*CELLS, TRAIN])
def test_every_instruction_has_exactly_one_reading(task):
    for lap in range(5 if task == TRAIN else 2):
        for spec in one_round(task, lap):
            assert_reads_as_its_goal(spec)


def test_jitter_is_within_the_published_range_and_changes_no_motion():
    for cell in CELLS:
        for first, second in zip(one_round(cell), one_round(cell, 1), strict=True):
            assert first.label == second.label
            assert first.goal.pick == second.goal.pick
            pairs = zip(first.objects, second.objects, strict=True)
            assert 0 < max(math.dist(a.position, b.position) for a, b in pairs) < 0.034


def test_training_has_the_published_wordings_and_none_of_l2_or_l3():
    trained = [spec for lap in range(5) for spec in one_round(TRAIN, lap)]
    wordings = {(spec.label, spec.instruction) for spec in trained}
    assert Counter(label[0] for label, _ in wordings) == {"1": 48, "2": 52, "3": 48, "4": 81}
    sentences = {sentence for _, sentence in wordings}
    for cell, (_, level) in CELLS.items():
        for spec in one_round(cell):
            if level == "L0":
                assert (spec.label, spec.instruction) in wordings
            elif level != "L1":
                assert spec.instruction not in sentences
            assert (spec.label[:3] in {label[:3] for label, _ in wordings}) == (level in "L0 L2")


@pytest.mark.parametrize(
    ("cell", "layout", "order"),
    [
        ("1/L0", "1.0", pick_up("left", the("cube"))),
        ("2/L0", "2.0", pick_up("left", the("green cube"))),
        ("2/L1", "2.2", pick_up("left", the("leftmost cylinder"))),
        ("4/L0", "4.1", pick_up("left", the("blue cube"))),
        (
            "3/L1",
            "3.3",
            Act(
                *("carry", "right", the("green slab"), the("blue square")),
                route=Route("avoid", the("yellow slab")),
                facing=Facing("long", "right"),
            ),
        ),
    ],
)
def test_an_order_without_one_reading_has_no_goal(cell, layout, order):
    tasks = tasks_of(f"robofollow/{cell}").values()
    with pytest.raises(AmbiguityError):
        goal_of(order, next(t.layout for t in tasks if t.layout.name == layout).nominal)


@pytest.mark.parametrize(
    ("task", "seed"), [*((cell, 5) for cell in CELLS), ("robofollow/4/wide", 4)]
)
def test_language_conditions_change_the_words_and_not_the_scene(task, seed):
    given = spec_for(task, seed)
    swapped, generic, empty, absent = specs = [
        make_spec(task, seed, language=name) for name in ("swapped", "generic", "empty", "absent")
    ]
    assert all(spec.objects == given.objects for spec in specs)
    assert swapped.original == given.goal != swapped.goal
    assert_reads_as_its_goal(swapped)
    assert generic.goal == empty.goal == absent.goal == given.goal
    assert (generic.instruction, empty.instruction) == ("move one of the objects", "")
    assert readings(absent.instruction, absent.objects) == []


@pytest.mark.parametrize("task", WIDE)
def test_wide_scenes_are_new_roomy_and_read_one_way(task, robot):
    specs = [make_spec(task, seed, wording=("seen", "unseen")[seed % 2]) for seed in range(4)]
    assert len({spec.layout_digest for spec in specs}) == len(specs)
    for spec in specs:
        assert_reads_as_its_goal(spec)
        assert ("hand" in spec.instruction) == (spec.wording == "unseen")
        assert {goal.steps[0].arm for goal in spec.candidates} == {"left", "right"}
        for a, b in combinations(spec.objects, 2):
            apart = math.dist(a.position[:2], b.position[:2])
            assert apart == 0 or apart > (a.size[0] + b.size[0]) / 2 + 0.01
        for item in spec.objects:
            alone = {item.id: Body(item.load(), item.pose.matrix)}
            assert visible_fractions(robot, spec.state, alone)[item.id] > 0.9


def test_the_constant_action_has_the_known_scores_in_scene_4():
    for level, completed in (("L1", 5 / 14), ("L2", 10 / 25), ("L3", 6 / 24)):
        best = best_constant(f"robofollow/4/{level}")
        assert best.words == "with your left arm, pick up the blue ball"
        assert best.scores.completion == pytest.approx(completed, abs=1e-6)
    # Two tasks that differ in yaw alone: full marks for one, and select and route for the other.
    assert best_constant("robofollow/3/L0", ["3.0/L0/01", "3.0/L0/02"]).scores == (0.8, 0.8, 0.5)
    assert best_constant("pick_category") is None


def test_a_constant_action_that_is_played_scores_as_worked_out(robot):
    spec = spec_for("robofollow/4/L0", 6)
    trial = Trial(spec, ScriptedAgent(SCRIPTS["expert"], Limits()), FIRST_STAMP)
    moments = [world_state_of(robot, s.snapshot, FIRST_STAMP) for s in play(trial, Limits(), None)]
    scores = set()
    for goal in spec.candidates:
        verdict = judge(spec.model_copy(update={"goal": goal}), moments)
        scores.add(expected := scores_of(spec.goal.steps[0], GoalCase(4, spec.objects, goal)))
        assert (verdict.intent, verdict.execution, verdict.complete) == expected
    assert len(scores) == 4


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        ({"robot": "franka"}, "names a left or a right arm"),
        ({"split": "unseen_category"}, "objects of its own"),
        ({"wording": "unseen"}, "use L2 or L3"),
        ({"tasks": "robofollow/wide", "wording": "caption"}, "has no captions"),
        ({"tasks": "robofollow/5/L0"}, "unknown task .* robofollow/<1-4>/<L0-L3>"),
    ],
)
def test_what_means_nothing_here_is_refused(conditions, message):
    with pytest.raises(InstructMoveError, match=message):
        TaskSet.checked({"tasks": "pick_category,robofollow/1"} | conditions, "")


@pytest.mark.parametrize(
    ("task", "given", "limit"),
    [("robofollow/1", "", 30), ("robofollow/1", "9", 9), ("place_a2b", "", 20)],
)
def test_a_launch_allows_the_published_time(task, given, limit):
    values = {"task": task} | ({"time_limit": given} if given else {})
    assert parse_run(values).time_limit == limit


@pytest.mark.parametrize(
    ("task", "old", "new", "message"),
    [
        ("1/L0", '"arm":"left"', '"arm":"third"', "which dual_piperx lacks"),
        ("1/L0", '"side":"behind"', '"side":"near"', "not a side"),
        ("2/L0", '"source":"red_cube"', '"source":"green_bowl"', "only ever a target"),
        ("2/L0", '"action":"push"', '"action":"carry"', "needs target, over, avoid, yaw"),
        ("2/L0", '"target":"blue_cube"', '"target":"blue_cylinder"', "names one object twice"),
        ("2/L0", '"action":"stack"', '"action":"put_in"', "not a container"),
        ("2/L0", '"pick":"red_cube"', '"pick":"blue_cube"', "its first step moves another"),
        ("4/L0", '},{"action":"pick_up"', '},{"action":"push"', "must be two pickups"),
    ],
)
def test_an_edited_spec_with_an_impossible_step_is_refused(task, old, new, message):
    text = spec_for(f"robofollow/{task}", 5).model_dump_json()
    with pytest.raises(InstructMoveError, match=message):
        Spec.from_json(text.replace(old, new))


def test_shorthands_and_time_limits():
    chosen = TaskSet.checked({"tasks": "RoboFollow/l1, robofollow/2"}, "")
    assert len(chosen.tasks) == 7
    assert chosen.time_limit == 30
    assert TaskSet.checked({"tasks": "robofollow"}, "").tasks == tuple(CELLS)
    assert TaskSet.checked({"tasks": "robofollow,place_a2b"}, "").time_limit == 20
    assert make_spec("robofollow/1/L0", 0, time_limit=9).time_limit == 9
    with pytest.raises(InstructMoveError, match="several tasks"):
        gymnasium.make("sim_bridge:InstructMove-v0", task="robofollow")
    assert not any("robofollow" in labels.name for labels in open_library().assets)


def entropy_rows(*arguments):
    lines = instructmove("entropy", "--json", *arguments).stdout.splitlines()
    return {row["task"]: row for row in map(json.loads, lines)}


def test_the_training_tasks_have_the_published_entropy():
    row = entropy_rows("--task", "robofollow/L0")["all"]
    assert (row["labels"], row["scenes"]) == (75, 6)
    assert (round(row["by_label"], 3), round(row["by_motion"], 3)) == (3.782, 3.522)


def test_entropy_follows_how_often_each_task_is_asked():
    first, second = one_round("robofollow/1/L0")[:2]
    found = scene_entropy([EpisodeKey.of(spec) for spec in (first, first, first, second)])
    assert found.by_label == pytest.approx(2 - 0.75 * math.log2(3))
    assert found.by_candidate == 4


def test_entropy_of_files_and_run_folders(tmp_path, demonstration):
    specs = tmp_path / "specs.jsonl"
    lines = [spec.model_dump_json() for spec in one_round("robofollow/3/L0")]
    specs.write_text("\r\n".join([*lines, "", ""]), encoding="utf-8-sig")
    folder, recording = demonstration
    rows = entropy_rows(specs, folder, recording)
    assert rows["robofollow/3/L0"]["by_label"] == 4
    assert (rows["place_a2b"]["scenes"], rows["place_a2b"]["by_label"]) == (1, 0)
    assert rows["place_a2b"]["by_candidate"] == pytest.approx(math.log2(6))
    instructmove(
        "export", folder, "--format", "aloha-hdf5", "--size", "16x16", "--out", tmp_path / "a"
    )
    assert entropy_rows(tmp_path / "a") == entropy_rows(folder)
    specs.write_text(lines[0][:-9])
    assert "line 1 is not a spec" in instructmove("entropy", specs, status=2).stderr
