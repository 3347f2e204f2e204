"""Tasks and categories from a lab's own modules, and what a mistake in them says."""

import re
import sys
import threading

import pytest

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.plan.design import Plan
from instructmove_ros.evaluation.run import Run
from instructmove_ros.evaluation.run_folder import RunFolder
from instructmove_ros.nodes.bringup.launches import LAUNCHES
from instructmove_ros.objects.library import open_library
from instructmove_ros.tasks.own_families import errors_of_task
from instructmove_ros.tasks.sampling import Conditions, make_spec
from instructmove_ros.tasks.spec import Spec, episode_name
from instructmove_ros.utils import user_modules
from sim_bridge.gym.env import InstructMoveEnv
from support.lab_modules import HEAD, manual_example, work_in, write_family, write_module

PAIR = "things = pool.draw(2)\nyield Cast(things, [ask(t) for t in things])"
SPOOL = manual_example("An object category")
WITH_A_SPOOL = """
@family(needs="a spool")
def task(pool):
    while True:
        things = pool.draw(1, like=lambda t: t.category == "spool")
        things += pool.draw(1, beside=things)
        yield Cast(things, [ask(t) for t in things]) if len(things) == 2 else None
"""
TOPPLING = """
from instructmove_ros.tasks.stages import toppled
from instructmove_ros.tasks.verbs import verb

@verb(seen="knock over {thing}")
def knock_over(thing):
    return {"topple": toppled(thing)}

@family(needs="tall things", verbs=[knock_over])
def task(pool):
    while True:
        things = pool.draw(2, suits=lambda a: a.size[2] > a.size[0] + 0.03)
        yield Cast(things, [knock_over.instruction(thing=t) for t in things])
"""


@pytest.fixture
def lab(tmp_path, monkeypatch):
    return work_in(tmp_path, monkeypatch)


def test_families_of_one_name_are_told_apart(lab):
    text = HEAD + WITH_A_SPOOL.replace("def task", "def pick_category").replace("spool", "apple")
    tasks = ["pick_category", *(f"{write_module(lab, text)}:pick_category" for _ in range(2))]
    specs = [make_spec(task, 0) for task in tasks]
    assert [spec.task for spec in specs] == tasks
    assert len({spec.name for spec in specs}) == 3
    assert [Spec.from_json(spec.model_dump_json()) for spec in specs] == specs
    assert "task_code" not in specs[0].model_dump_json()
    assert episode_name("a.b:c", 7, 2) == "a-b-c-000007-take2" != episode_name("a_b:c", 7, 2)


def test_a_module_named_after_robofollow_keeps_the_usual_limit(lab):
    task = write_family(lab, PAIR)
    (lab / f"{task.partition(':')[0]}.py").rename(lab / "my_robofollow.py")
    assert make_spec("my_robofollow:task", 0).time_limit == Conditions().time_limit


def test_a_tasks_categories_are_for_it_alone(lab):
    before = make_spec("pick_category", 0).model_dump_json(), open_library().digest
    objects = write_module(lab, SPOOL)
    task = write_module(lab, f"{HEAD}from {objects} import spool\n{WITH_A_SPOOL}") + ":task"
    assert make_spec(task, 0).objects[0].load().category == "spool"
    run = Run.checked({"tasks": f"{task},pick_category"}, "")
    assert run.library_of("pick_category").digest == before[1]
    after = run.spec_of("pick_category", 0).model_dump_json(), open_library.__wrapped__().digest
    assert after == before

    both = Conditions(objects=f"built-in,{objects}")
    spools = both.library_of(task).by_category("seen", containers=False)["spool"]
    assert len(spools) == 13
    (lab / "mine.csv").write_text("name,category,length mm,width mm,height mm\na,cup,50,50,60\n")
    real = Conditions(objects="mine.csv")
    assert "spool" not in real.library_of(task).nouns  # The lab does not own what a category makes.


def test_a_spec_cannot_import_its_objects_module(lab):
    item = make_spec("pick_category", 0).objects[0]
    module = write_module(lab, SPOOL)
    sys.path.append(str(lab))
    with pytest.raises(InstructMoveError, match=f"made by the module {module}.*--objects"):
        item.model_copy(update={"asset": "spool_000", "library": f"module:{module}"}).load()
    assert module not in sys.modules


@pytest.mark.parametrize(
    ("body", "cause", "line"),
    [
        ("yield Cast(", "SyntaxError", 8),
        ("x = 1\nyield x / 0", "ZeroDivisionError", 9),
        ("import sys\nyield sys.exit()", "SystemExit", 9),
        ("yield pool.draw('two')", "TypeError", 8),
        ("x = 1\nyield pool.draw(2)", "yielded a list; yield a Cast", 9),
        ("return Cast([], [])", "it returns; yield", 5),
        ("yield Cast(pool.draw(2), [])", "no instruction", 8),
        ("yield Cast(['mug'], [1])", "something else among its objects", 8),
        ("t = pool.draw(1)\nyield Cast(t, [ask(t[0])[::-1]])", "pair of Meaning and Goal", 9),
        ("t = pool.draw(2)\nyield Cast(t[:1], [ask(t[1])])", "not among its objects", 9),
        ("t = pool.draw(1)\nyield Cast(t, [ask(t[0])], {t[0].name: (1, 2)})", "the area", 9),
        ("t = pool.draw(9)\nx = random.choice(t)\nyield Cast(t, [ask(x)])", "pool.rng alone", 9),
        ("t = pool.draw(2)\nyield Cast(t, [ask(*t)])", "which is no container", 9),
        (
            "a, b = t = pool.draw(2)\nyield Cast(t, [ask(a)], {}, {b.name: [('by', a.name)]})",
            "unknown relation 'by'",
            9,
        ),
    ],
)
def test_a_mistake_in_a_family_names_its_line(lab, body, cause, line):
    task = write_family(lab, body)
    file = lab / f"{task.partition(':')[0]}.py"
    with pytest.raises(InstructMoveError, match=rf"{cause}.* \({file}, line {line}\)$"):
        make_spec(task, 0)


def test_a_fault_that_a_cast_causes_in_our_code_names_its_family(lab):
    task = write_family(lab, PAIR)
    said = r"yields a cast that cannot be used: KeyError"
    with pytest.raises(InstructMoveError, match=said), errors_of_task(task):
        Conditions().code_digests([task]).pop("absent")


def test_an_endless_family_is_stopped_in_any_thread(lab, monkeypatch):
    monkeypatch.setattr(user_modules, "CPU_LIMIT", 0.05)
    task = write_family(lab, "try: sum(range(99))\nexcept Exception: yield None")
    errors = []

    def draw():
        with pytest.raises(InstructMoveError) as error:
            make_spec(task, 0)
        errors.append(str(error.value))

    thread = threading.Thread(target=draw, daemon=True)
    thread.start()
    thread.join(60)
    assert re.search(r"runs without end.*\.py, line [789]\)$", errors[0])


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ("\ndef task(pool): yield", "{}:task", r"put @family.*line 2\)"),
        (HEAD + "@family\ndef task(pool): yield", "{}:task", r"put @family.*line 6\)"),
        (HEAD + WITH_A_SPOOL, "{}:tusk", "no family tusk; choose from: task"),
        ("import no_such_thing", "{}:task", r"No module named 'no_such_thing'.*line 1\)"),
        ("", "{}x.tasks:task", "there is no module"),
        ("", "{}.py:task", "is a file; name its module"),
        ("", "./{}.py:task", "not a file's path"),
        ("", "{}", "unknown task.*package.module:function"),
    ],
)
def test_a_task_that_cannot_be_found(lab, text, name, cause):
    with pytest.raises(InstructMoveError, match=cause):
        make_spec(name.format(write_module(lab, text)), 0)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("@category(", "(dict)(a=[", "cannot be imported: SyntaxError"),
        ('"brown"', '"teak"', "unknown color 'teak'"),
        ('"spool"', '"Spool!"', "write its noun"),
        ("d(18, 26)", "d(18)", "TypeError"),
        ("d(18, 26), d(40, 60)", "0.02, 0.05", "in millimetres"),
        ("d(18, 26)", "18 + __import__('random').random()", "differently each time"),
        ("return Model(", "Model(", "return a Model"),
        ("unseen_synonyms=", "preposition='in', synonyms=", "a preposition and a cavity"),
    ],
)
def test_a_mistake_in_a_category_names_its_line(lab, old, new, cause):
    assert old in SPOOL
    task = write_module(lab, HEAD + SPOOL.replace(old, new) + WITH_A_SPOOL) + ":task"
    with pytest.raises(InstructMoveError, match=rf"{cause}.*\.py, line \d+\)$"):
        make_spec(task, 0)


def test_a_module_without_categories_is_refused(lab):
    with pytest.raises(InstructMoveError, match="has no category; put @category"):
        Conditions.checked({"objects": write_module(lab, "def spool(d): pass")}, "")
    with pytest.raises(InstructMoveError, match="is a file; name its module"):
        Conditions.checked({"objects": "my_lab/objects.py"}, "")


def test_the_digest_covers_imports_and_data_but_not_the_folder(lab):
    helper = write_module(lab, "COUNT = 2")
    module = write_module(lab, f"import {helper}\nSIZES = 'sizes.json'")
    user_modules.import_module(module, "")
    digests = {user_modules.code_digest(module)}
    for file in (f"{helper}.py", "sizes.json", "unrelated.py"):
        (lab / file).write_text("3")
        digests.add(user_modules.code_digest(module))
    assert len(digests) == 3


def test_a_plan_takes_both_and_keeps_their_digests(lab):
    task, objects = write_family(lab, PAIR), write_module(lab, SPOOL)
    (lab / "plans").mkdir()
    typed = lab / "plans/plan.yaml"
    typed.write_text(f"tasks: {task}\nobjects: built-in, {objects}\npolicies: idle\nepisodes: 1")
    plan = Plan.read(typed)
    assert (plan.tasks, plan.objects) == ((task,), ("built-in", objects))
    typed.write_text(plan.as_text())
    assert Plan.read(typed).digest == plan.digest
    typed.write_text(plan.as_text().replace(plan.code[:16], "0" * 16))
    with pytest.raises(InstructMoveError, match="has changed since this plan was made"):
        Plan.read(typed)


def test_a_task_without_an_expert_is_for_people_and_policies(lab):
    task = write_module(lab, HEAD + TOPPLING) + ":task"
    for settings in ({}, {"policy": "blind"}, {"mode": "demonstrations"}):
        with pytest.raises(InstructMoveError, match="the expert cannot do the stages"):
            RunFolder(lab / "run", Run.checked({"tasks": task} | settings, ""))
    with pytest.raises(InstructMoveError, match="the expert cannot do the stages"):
        LAUNCHES["teleop"].processes({"task": task, "leader": "scripted"})
    assert LAUNCHES["teleop"].processes({"task": task, "leader": "keyboard"})
    run = Run.checked({"tasks": f"{task},pick_category", "policy": "idle", "baseline": True}, "")
    trials = RunFolder(lab / "run", run).remaining()
    assert (trials[0].needs_baseline, trials[-1].needs_baseline) == (False, True)


def test_every_node_that_builds_objects_is_told_the_task(lab):
    task = write_family(lab, PAIR)
    nodes = LAUNCHES["teleop"].processes({"task": task, "leader": "scripted"})
    told = {node.name for node in nodes if f'task:="{task}"' in node.command}
    assert told == {"sim_bridge", "scripted_leader", "collector"}


def test_gymnasium_takes_one(lab):
    task = write_family(lab, PAIR)
    with InstructMoveEnv(task, resolution=(64, 48), cameras=("overhead",)) as env:
        observation, _ = env.reset(seed=3)
    assert observation["instruction"] == make_spec(task, 3).instruction
