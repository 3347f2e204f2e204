"""Which word a policy ignores: choosers that read all but one, and what the report says of them."""

import numpy as np
import pytest

from instructmove_ros.data.result import Result
from instructmove_ros.evaluation.report.findings import Report
from instructmove_ros.evaluation.report.runs import find_runs
from instructmove_ros.evaluation.report.tables import words_table
from instructmove_ros.evaluation.report.word_scores import word_sentences
from instructmove_ros.objects.library import open_library
from instructmove_ros.tasks.attributes import ATTRIBUTES
from instructmove_ros.tasks.grounding import matching_goals
from instructmove_ros.tasks.judge.word_choices import WordChoice, judge_words
from instructmove_ros.tasks.relations import clearly_holds
from instructmove_ros.tasks.spec import Description, Goal, Meaning
from support.reports import result, run_folder
from support.scenes import spec_for
from support.scripted_scenes import IN_BOWL, ScriptedScene

OPPOSITES = {"left of": "right of", "in front of": "behind", "near": "far", "on": "far"}
WORDS_OF = {
    "pick_category": ["noun"],
    "pick_attribute": ["noun", "attribute"],
    "pick_spatial": ["noun", "relation"],
    "place_a2b": ["noun", "container"],
}


def meaning_of(spec, goal):
    """An instruction for another of the scene's goals, in the form of the scene's own."""
    objects, said = spec.by_id(), spec.meaning.pick
    item = objects[goal.pick]
    pick = {key: getattr(item, key) for key in ("category", *ATTRIBUTES) if getattr(said, key)}
    if said.relation:
        anchors = [o for o in spec.objects if o.id not in {g.pick for g in spec.candidates}]
        kind = next(pair for pair in OPPOSITES.items() if said.relation in pair)
        relations = ("on", "far") if anchors[0].cavity else kind
        anchor = next(anchor for anchor in anchors if anchor.category == said.anchor)
        (relation,) = (r for r in relations if clearly_holds(r, np.array(item.position), anchor))
        pick |= {"relation": relation, "anchor": said.anchor}
    place = goal.place and Description(category=objects[goal.place].category)
    meaning = Meaning(pick=Description(**pick), place=place)
    assert matching_goals(meaning, spec.objects, open_library()) == [goal]
    return meaning


def without(meaning, word):
    """What a listener hears of it who is deaf to this kind of word."""
    keys = {"noun": ["category"], "attribute": ATTRIBUTES, "relation": ["relation"]}
    pick = meaning.pick.model_dump(exclude=set(keys.get(word, ())))
    return str((pick, None if word == "container" else meaning.place))


@pytest.mark.parametrize(
    ("task", "ignored"), [(task, word) for task, words in WORDS_OF.items() for word in words]
)
def test_a_chooser_that_ignores_one_word_is_at_its_chance_and_right_on_the_others(task, ignored):
    for seed in range(6):
        spec = spec_for(task, seed)
        meanings = {goal: meaning_of(spec, goal) for goal in spec.candidates}
        judged = []
        for goal, meaning in meanings.items():
            understood = without(meaning, ignored)
            choice = next(
                g for g, other in meanings.items() if without(other, ignored) == understood
            )
            asked = spec.model_copy(update={"meaning": meaning})
            judged.append(judge_words(asked, goal, choice.pick, choice.place))
        for word in WORDS_OF[task]:
            right = np.mean([words[word].right for words in judged])
            chance = np.mean([words[word].chance for words in judged])
            assert chance <= 1 / 2
            assert right == pytest.approx(chance if word == ignored else 1)
        assert all(list(words) == WORDS_OF[task] for words in judged)


@pytest.mark.parametrize(
    "conditions",
    [
        {"language": "absent"},
        {"language": "generic"},
        {"language": "empty"},
        {"wording": "caption"},
    ],
)
def test_a_word_that_was_not_said_or_not_said_alone_is_not_scored(conditions):
    spec = spec_for("place_a2b", 0, **conditions)
    assert judge_words(spec, spec.goal, spec.goal.pick, spec.goal.place) == {}


def test_a_result_line_says_what_was_asked_for_and_what_was_chosen():
    scene = ScriptedScene(place=True)
    meaning = Meaning(pick=Description(category="apple"), place=Description(category="bowl"))
    goals = [Goal(pick=a, place=b) for a in ("apple", "pear") for b in ("bowl", "pot")]
    scene.spec = scene.spec.model_copy(update={"meaning": meaning, "candidates": goals})
    assert scene.verdict.words == dict.fromkeys(("noun", "container"), WordChoice(chance=0.5))
    scene.lift("pear", hand=1).move((*IN_BOWL[:2], 0.2), hand=1).move(IN_BOWL, hand=1).release(1)
    how = {"policy": "a", "backend": "sim", "duration_ns": 1, "stop_reason": "time_limit"}
    written = Result.of(scene.spec, scene.wait(1).verdict, **how).model_dump_json()
    line = Result.checked(written, "line").model_dump(mode="json")
    assert line["chosen"] == {
        **{"id": "pear", "category": "pear", "position": [0.3, 0.22, 0.03]},
        **{"color": "red", "shape": "sphere", "material": "organic"},
    }
    assert (line["target"]["id"], line["arm"]) == ("apple", "right")
    assert line["container"]["id"] == line["chosen_container"]["id"] == "bowl"
    assert line["words"] == {
        "noun": {"right": False, "chance": 0.5},
        "container": {"right": True, "chance": 0.5},
    }


def report_on(tmp_path, choices, **fields):
    """Each choice says whether it was right on the noun, and on the relation."""
    results = [
        result(
            seed,
            False,
            task="pick_spatial",
            words={
                word: {"right": right, "chance": 0.5}
                for word, right in zip(("noun", "relation"), choice, strict=True)
            },
            **fields,
        )
        for seed, choice in enumerate(choices)
    ]
    return Report(find_runs([run_folder(tmp_path / "run", results)]))


def test_the_report_says_which_word_is_used_and_leaves_out_trials_with_no_choice(tmp_path):
    report = report_on(tmp_path, [(True, True), (True, False), (None, None)] * 20)
    noun, relation = report.summary.words
    assert (str(noun.right), noun.no_choice, noun.chance) == ("40/40", 20, 0.5)
    assert noun.p_holm == pytest.approx(2 * 0.5**40, abs=0)
    assert (str(relation.right), relation.p_holm) == ("20/40", pytest.approx(0.5627, abs=1e-4))
    assert list(word_sentences(report.summary.words).values()) == [
        "It is shown to use the noun; it does no better than chance on the relation."
    ]
    readings = [row.cells["", "uses it"].text for row in words_table(report).rows]
    assert readings == ["Yes", "Not above chance"]


@pytest.mark.parametrize("choice", [(True, False), (None, None)])
def test_a_few_choices_show_nothing_either_way(tmp_path, choice):
    scores = report_on(tmp_path, [choice] * 2).summary.words
    assert [score.reading for score in scores] == ["too_few", "too_few"]


def test_words_are_scored_only_under_a_language_that_names_the_goal(tmp_path):
    assert report_on(tmp_path, [(True, True)] * 9, language="generic").summary.words == ()
