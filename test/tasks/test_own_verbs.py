"""A lab's own verbs: what is refused, the example's scenes, and its trials in simulation."""

import json

import own_stages
import pytest

from examples.stack_and_ring.task import stack_then_ring
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.trial import Trial
from instructmove_ros.objects.library import open_library
from instructmove_ros.policies.scripted.agents import SCRIPTS, ScriptedAgent
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.tasks.casting import Cast, family
from instructmove_ros.tasks.goals import check_goals
from instructmove_ros.tasks.grounding import reason_to_reject
from instructmove_ros.tasks.sampling import make_spec
from instructmove_ros.tasks.spec import Spec
from instructmove_ros.tasks.stages import beside, inside, lifted, on, toppled, untouched, upright
from instructmove_ros.tasks.verbs import verb
from sim_bridge.rollout import play
from sim_bridge.world import FIRST_STAMP
from support.commands import instructmove, results_in
from support.lab_modules import manual_example, work_in, write_module
from support.paths import ROOT

TASK, SEED = own_stages.TASK, 900002


def played(spec, script):
    trial = Trial(spec, ScriptedAgent(script, Limits()), FIRST_STAMP)
    for _ in play(trial, Limits(), None):
        pass
    return trial.verdict


def goal_of(stages):
    return verb("{a} {b}")(lambda a, b: stages(a, b)).goal({"a": "cup", "b": "bowl"})


@pytest.mark.parametrize(
    "sentence",
    ["ring it", "ring {bell} {x}", "{bell.name}", "{bell!r}", "{bell:}", "{bell", "a\n{bell}", 3],
)
def test_a_sentence_must_have_the_roles_as_its_slots(sentence):
    with pytest.raises(InstructMoveError, match=r"with the slots \{bell\} and no others"):
        verb([sentence])(lambda bell: {})


@pytest.mark.parametrize(
    ("stages", "words"),
    [
        (lambda a, b: [lifted(a)], "return a dict"),
        (lambda a, b: {"up": lifted}, "predicates"),
        (lambda a, b: {"up": []}, "at least 1"),
        (lambda a, b: {"up": [[lifted(a)]]}, "predicates.0"),
        (lambda a, b: {f"up{n}": lifted(a) for n in range(9)}, "at most 8"),
        (lambda a, b: {"1": lifted(a)}, "cannot name a stage"),
        (lambda a, b: {"reach_pick": lifted(a)}, "kept for a built-in stage"),
        (lambda a, b: {"stay": upright(a), "up": lifted(a)}, "met at the start"),
        (lambda a, b: {"up": lifted(a), "stay": untouched(a)}, "both handled and untouched"),
        (lambda a, b: {"put": [on(a, b), beside(a, b)]}, "two places for one object"),
        (lambda a, b: {"put": on(a, a)}, "cannot be on itself"),
        (lambda a, b: {"put": beside(a, b, "left")}, "'left of'"),
        (lambda a, b: {"put": on(a, "mat")}, "mat, which has no role"),
        (lambda a, b: {"put": on(a, b)}, "bowl is a container; use inside"),
        (lambda a, b: {"up": lifted(b)}, "which no stage may handle"),
        (lambda a, b: {"put": inside(b, a)}, "cup is not a container"),
    ],
)
def test_stages_that_cannot_be_judged_are_refused(stages, words):
    with pytest.raises(InstructMoveError, match=words):
        check_goals([goal_of(stages)], {"cup": False, "bowl": True})


def test_a_verb_needs_a_name_of_its_own():
    def place(thing):
        return {}

    with pytest.raises(InstructMoveError, match="place is a built-in verb"):
        verb("tip {thing}")(place)
    with pytest.raises(InstructMoveError, match="two verbs are called <lambda>"):
        family("things", [verb(words)(lambda a: {}) for words in ("tap {a}", "lift {a}")])


@pytest.mark.parametrize(
    ("stages", "has_expert"),
    [
        (lambda a, b: {"show": lifted(a), "put": inside(a, b)}, True),
        (lambda a, b: {"show": lifted(a), "next": lifted(b)}, False),
        (lambda a, b: {"knock": toppled(a)}, False),
        (lambda a, b: {"put": inside(a, b), "again": inside(a, b)}, True),
    ],
)
def test_a_goal_says_whether_it_has_an_expert(stages, has_expert):
    assert goal_of(stages).has_expert == has_expert


def test_the_spec_holds_the_stages_as_data_and_validates_them():
    spec = make_spec(TASK, SEED)
    data = json.loads(spec.model_dump_json())
    assert Spec.checked(data, "") == spec
    assert len(spec.candidates) == 6
    for path, words in (("object", "not in the scene"), ("kind", "Input should be 'lifted'")):
        changed = json.loads(json.dumps(data))
        changed["candidates"].append(json.loads(json.dumps(data["goal"])))
        changed["candidates"][-1]["stages"][1]["predicates"][0][path] = "os.system"
        with pytest.raises(InstructMoveError, match=words):
            Spec.checked(changed, "")
    with pytest.raises(InstructMoveError, match="120 goals"):
        Spec.checked(data | {"candidates": data["candidates"] * 21}, "")


def test_a_built_in_spec_gains_no_field():
    data = make_spec("pick_category", SEED).model_dump()
    assert (data["goal"].keys(), data["meaning"].keys()) == ({"pick", "place"},) * 2


def test_each_language_condition_has_its_sentence():
    given, swapped, generic, empty, absent = (
        make_spec(TASK, SEED, language=language)
        for language in ("given", "swapped", "generic", "empty", "absent")
    )
    for spec in (given, swapped):
        stack = spec.goal.stages[0].predicates[0]
        top, base = (spec.by_id()[name].color for name in (stack.object, stack.target))
        assert spec.instruction.index(top) < spec.instruction.index(base)
        assert spec.template in stack_then_ring.seen
    assert swapped.original == given.goal
    assert swapped.goal.pick != given.goal.pick
    assert (generic.instruction, empty.instruction) == (stack_then_ring.generic, "")
    assert absent.meaning.pick.category not in {item.category for item in absent.objects}
    assert make_spec(TASK, SEED, wording="unseen").template in stack_then_ring.unseen


@pytest.mark.parametrize(
    ("stages", "said", "words"),
    [
        (lambda a, b: {"put": on(a, b)}, ("color",), None),
        (lambda a, b: {"put": on(a, b)}, (), '"toy block" fits toy_block_'),
        (lambda a, b: {"put": beside(a, b)}, ("color",), '"put" is met at the start'),
        (lambda a, b: {"knock": toppled(a)}, ("color",), "about as tall as wide"),
    ],
)
def test_a_layout_that_does_not_suit_its_instruction_is_refused(stages, said, words):
    own, spec = verb("{a} {b}")(lambda a, b: stages(a, b)), make_spec(TASK, SEED)
    blocks = [item.load() for item in spec.objects[:2]]
    cast = Cast(blocks, [own.instruction(a=(blocks[0], *said), b=(blocks[1], *said))], verbs=[own])
    objects = [
        item.model_copy(update={"position": (0.4, y, 0.025), "size": (0.05, 0.05, 0.05)})
        for item, y in zip(spec.objects, (0, 0.14), strict=False)
    ]
    found = reason_to_reject(cast, objects, open_library())
    assert found is None if words is None else words in found


@pytest.mark.parametrize(
    ("script", "failure", "met"),
    [
        ("expert", None, 3),
        ("wrong_order", "wrong_order", 0),
        ("wrong_block", "wrong_object", 0),
        ("wrong_base", "wrong_place", 1),
        ("knocks_over", "disturbed", 1),
    ],
)
def test_the_example_is_judged_by_what_the_arms_really_do(script, failure, met):
    verdict = played(make_spec(TASK, SEED), (SCRIPTS | own_stages.MISTAKES)[script])
    assert verdict.failure == failure
    assert list(verdict.strict.values()) == [index < met for index in range(3)]


def test_the_manual_quotes_the_example_and_its_command_runs(tmp_path):
    heading = "A verb of your own"
    assert manual_example(heading) in (ROOT / "examples/stack_and_ring/task.py").read_text()
    section = (ROOT / "docs/extending.md").read_text().partition(f"## {heading}")[2]
    command = section.partition("```bash\n")[2].splitlines()[0].split()[1:-1]
    brief = "--episodes", 1, "--seed", SEED, "--no-baseline"
    printed = instructmove(*command, tmp_path, *brief, cwd=ROOT).stdout
    (line,) = results_in(tmp_path)
    assert line["strict"] == {"reach_pick": True, "stack": True, "ring": True}
    assert "chance is 17%" in printed


def test_the_expert_lifts_and_places_on_a_layout_that_keeps_anchors_apart(tmp_path, monkeypatch):
    module = write_module(
        work_in(tmp_path, monkeypatch),
        """
        from instructmove_ros.tasks.casting import Cast, family
        from instructmove_ros.tasks.stages import beside, inside, lifted
        from instructmove_ros.tasks.verbs import verb

        @verb("show {a}, put it in {bowl}, and then put {b} beside {c}")
        def tidy(a, bowl, b, c):
            return {"show": lifted(a), "put": inside(a, bowl), "move": beside(b, c)}

        @family(needs="four small things and a bowl", verbs=[tidy])
        def task(pool):
            while True:
                (bowl,) = pool.draw(1, containers=True, like=lambda one: one.category == "bowl")
                *anchors, a, b = pool.draw(4, beside=[bowl], suits=lambda one: max(one.size) < 0.07)
                said = [tidy.instruction(a=a, bowl=bowl, b=b, c=c) for c in anchors]
                yield Cast([*anchors, bowl, a, b], said)
        """,
    )
    verdict = played(make_spec(f"{module}:task", SEED), SCRIPTS["expert"])
    assert verdict.strict == dict.fromkeys(("reach_pick", "show", "put", "move"), True)
    assert list(verdict.chances.values()) == [1, 1, 1, 0.5]
