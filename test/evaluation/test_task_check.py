"""`scenes --check` finds what gives a goal away."""

import pytest

from instructmove_ros.cli import scenes
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.task_check import TaskCheck, draw_sample
from instructmove_ros.tasks.families import TASKS
from instructmove_ros.tasks.sampling import Conditions
from support.commands import instructmove
from support.lab_modules import HEAD, manual_example, work_in, write_family, write_module

# A few small things, so that few assets are built.
THINGS = """
few = ("apple", "battery", "eraser", "egg", "lemon")
things = pool.draw(3, like=lambda t: t.category in few and t.name.endswith("001"))
"""
DISHES = """
dishes = pool.draw(2, containers=True, like=lambda c: c.name in ("bowl_000", "plate_000"))
"""
TWO_VERBS = """
from instructmove_ros.tasks.stages import lifted
from instructmove_ros.tasks.verbs import verb

@verb(seen="lift {thing}")
def lift(thing):
    return {"lift": lifted(thing)}

@verb(seen="lift {thing}")
def hoist(thing):
    return {"hoist": lifted(thing)}

@family(needs="things", verbs=[lift, hoist])
def task(pool):
    while True:
        things = pool.draw(2, like=lambda t: t.name in ("apple_001", "eraser_001"))
        yield Cast(things, [v.instruction(thing=t) for t in things for v in (lift, hoist)])
"""
VERB = """
from itertools import combinations, permutations
from instructmove_ros.tasks.stages import beside, inside
from instructmove_ros.tasks.verbs import verb

@verb("{{a}} {{b}} {{c}}")
def do(a, b, c):
    return {{"do": {predicates}}}

@family(needs="things", verbs=[do])
def task(pool):
    while True:
        things = pool.draw(3, like=lambda t: t.name in ("egg_001", "eraser_001", "battery_001"))
        bowls = pool.draw(1, containers=True, like=lambda c: c.name == "bowl_000")
        yield Cast({objects}, [do.instruction(a=a, b=b, c=c) for a, b, c in {roles}])
"""


@pytest.fixture
def lab(tmp_path, monkeypatch):
    return work_in(tmp_path, monkeypatch)


def checked(task, count=12):
    check = TaskCheck([draw_sample(Conditions(), task, seed) for seed in range(count)])
    return check.faults, "\n".join(check.lines())


@pytest.mark.parametrize("task", TASKS)
def test_our_tasks_pass(task):
    faults, text = checked(task, 2)
    assert not faults
    assert "No cue was found" in text


@pytest.mark.parametrize(
    ("body", "cue"),
    [
        ("yield Cast(things, [ask(max(things, key=height))])", "the tallest"),
        (
            "areas = {t.name: ((0.3, -0.3), (0.5, 0.05)) for t in things}\n"
            "areas[things[0].name] = (0.3, 0.15), (0.5, 0.3)\n"
            "yield Cast(things, [ask(things[0])], areas)",
            "the leftmost",
        ),
        (
            "eggs = [t for t in things if t.category == 'egg']\n"
            "yield Cast(things, [ask(eggs[0])]) if eggs else None",
            "the one whose category is egg",
        ),
    ],
)
def test_a_single_goal_fails_and_its_cue_is_named(lab, body, cue):
    faults, text = checked(write_family(lab, THINGS + body))
    assert "only one goal in 100% (76-100%) of scenes" in faults[0]
    assert f"What gives it away: {cue} is the object to pick" in text


@pytest.mark.parametrize(
    ("pairs", "fault"),
    [
        ([(0, 0), (0, 1)], "Every goal picks the same object"),
        ([(0, 0), (0, 1), (1, 0)], "a guess is right in 67% and not 50%"),
    ],
)
def test_a_likelier_object_fails(lab, pairs, fault):
    body = f"yield Cast(dishes + things[:2], [ask(things[a], dishes[b]) for a, b in {pairs}])"
    faults, _ = checked(write_family(lab, THINGS + DISHES + body), 1)
    assert fault in faults[0]


def test_an_instruction_that_is_listed_twice_is_no_likelier(lab):
    task = write_family(lab, THINGS + "yield Cast(things, [*map(ask, things + things[:1] * 20)])")
    assert not checked(task)[0]
    specs = [Conditions().spec_of(task, seed) for seed in range(12)]
    assert sum(spec.goal.pick == spec.objects[0].id for spec in specs) < 9


def test_goals_that_are_one_in_effect_and_in_words_fail(lab):
    faults, _ = checked(write_module(lab, HEAD + TWO_VERBS) + ":task", 1)
    assert "One motion meets several goals" in faults[0]
    assert "Two goals get one sentence" in faults[1]


def test_any_thing_may_go_beside_any_other(lab):
    text = VERB.format(predicates="beside(a, b)", objects="things", roles="permutations(things)")
    assert not checked(write_module(lab, HEAD + text) + ":task", 3)[0]


def test_two_things_may_go_in_one_bowl_though_the_expert_cannot_do_it(lab):
    roles = "[(*pair, *bowls) for pair in combinations(things, 2)]"
    text = VERB.format(
        predicates="[inside(a, c), inside(b, c)]", objects="bowls + things", roles=roles
    )
    task = write_module(lab, HEAD + text) + ":task"
    faults, said = checked(task, 1)
    assert not faults
    assert "goal 33% (chance 33%), object 67% (chance 67%)" in said
    assert not Conditions().spec_of(task, 0).goal.has_expert


def test_a_family_that_can_never_be_laid_out_is_soon_refused(lab, monkeypatch):
    layouts = []
    monkeypatch.setattr(
        "instructmove_ros.tasks.scenes.sample_layout", lambda *_, **__: layouts.append(1)
    )
    with pytest.raises(InstructMoveError, match="cannot all be laid out"):
        checked(write_family(lab, THINGS + "yield Cast(things, [*map(ask, things)])"), 1)
    assert len(layouts) <= 40


def test_things_that_are_never_asked_for_draw_a_warning(lab):
    body = """
    things = pool.draw(3, like=lambda t: t.name in ("apple_001", "egg_001", "eraser_001"))
    yield Cast(things, [ask(t) for t in sorted(things, key=height)[1:]])
    """
    faults, text = checked(write_family(lab, body))
    assert not faults
    assert "Warning: the scene narrows the choice" in text


def test_the_manuals_task_passes(lab):
    assert not checked(write_module(lab, manual_example("A task")) + ":pick_alike", 2)[0]


@pytest.mark.parametrize(("asked", "status"), [("things", 0), ("things[:1]", 1)])
def test_the_status_is_1_for_a_leak(lab, monkeypatch, asked, status):
    monkeypatch.setattr(scenes, "_unrepeatable", lambda *_: None)  # It starts a process.
    task = write_family(lab, THINGS + f"yield Cast(things, [*map(ask, {asked})])")
    words = ["--check", "--episodes", "2", "--task", task]
    assert scenes.scenes(words, standalone_mode=False) == status


@pytest.mark.long
def test_the_command_fails_a_task_that_differs_from_process_to_process(lab):
    things = "pool.draw(2, like=lambda t: t.category in FEW)"
    text = manual_example("A task").replace('pool.lookalikes(3, "color")', things)
    few = "import random\nfrom instructmove_ros.objects.catalog import CATALOG\n"
    few += "FEW = random.Random().sample(list(CATALOG), 20)\n"
    task = write_module(lab, few + text) + ":pick_alike"
    words = "scenes", "--check", "--episodes", 2, "--task", task
    said = instructmove(*words, status=1, cwd=lab).stdout
    assert f"{task}: FAILED, on 2 scenes\n  Another process gives seed" in said
