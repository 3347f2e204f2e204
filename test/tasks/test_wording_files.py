"""A lab's own wording: its grammar, what identifies it, and what is refused."""

# ruff: noqa: RUF001

import re
import unicodedata
from collections import Counter
from functools import cache

import pytest

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.objects.labels import SPLITS
from instructmove_ros.tasks.families import TASKS
from instructmove_ros.tasks.sampling import TaskSet, make_spec
from instructmove_ros.tasks.spec import LANGUAGES, WORDINGS, Description, Meaning
from instructmove_ros.tasks.wording.blank import blanks
from instructmove_ros.tasks.wording.english import english, template_of
from instructmove_ros.tasks.wording.file import read_wording
from instructmove_ros.tasks.wording.sentences import SeededWording
from instructmove_ros.utils.paths import share_path
from support.scenes import spec_for

ARABIC = """\
language: Arabic
templates:
  pick: التقط {object}
  place: "أمسك {object\u200f} وضع{it} {preposition} {container}"
adjective: "{noun} {adjective}"
prepositions: {in: في, on: على}
words:
  it: {m: ه, f: ها}
colors:
  red: {m: الأحمر, f: الحمراء}
nouns:
  cup: {word: الكوب, gender: m}
  apple: {word: التفاحة, gender: f}
  basket: {word: السلة, gender: f}
"""
THREE = "language: English\ntemplates:\n  pick:\n" + "".join(
    f"    - {each}\n" for each in ("hand me {object}", "I need {object}", '"{object}, please"')
)
ENGLISH = "language: English\n"


def text_of(name):
    return share_path(f"config/wordings/{name}.yaml").read_text("utf-8")


@cache
def shipped(name):
    return read_wording(share_path(f"config/wordings/{name}.yaml"))


@pytest.fixture
def read(tmp_path):
    def wording(text, encoding="utf-8"):
        (tmp_path / "own.yaml").write_bytes(text.encode(encoding))
        return read_wording(tmp_path / "own.yaml")

    return wording


def said(wording, place=None, preposition="in", **pick):
    """Every sentence for a meaning."""
    meaning = Meaning(pick=Description(**pick), place=place and Description(category=place))
    words = (SeededWording(wording, "task", "seen", seed) for seed in range(30))
    return {each.sentence(meaning, preposition, []).text for each in words}


def test_russian_has_its_cases_and_genders():
    russian = shipped("russian")
    assert "возьми красную кружку" in said(russian, category="mug", color="red")
    assert "подними синее яблоко" in said(russian, category="apple", color="blue")
    assert "возьми ножницы, которые находятся слева от огурца" in said(
        russian, category="scissors", relation="left of", anchor="cucumber"
    )
    assert "возьми грушу и положи её на тарелку" in said(russian, "plate", "on", category="pear")


def test_chinese_has_no_spaces_and_puts_the_noun_last():
    chinese = shipped("chinese")
    assert said(chinese, category="apple", relation="left of", anchor="mug") == {
        *("拿起马克杯左边的苹果", "抓起马克杯左边的苹果", "把马克杯左边的苹果拿起来")
    }
    placings = said(chinese, "bowl", category="tomato")
    assert "将番茄放在碗里" in placings
    assert any("西红柿" in text for text in placings)


def test_arabic_has_its_adjective_after_the_noun(read):
    arabic = read(ARABIC)
    assert said(arabic, category="apple", color="red") == {"التقط التفاحة الحمراء"}
    assert said(arabic, "basket", category="cup") == {"أمسك الكوب وضعه في السلة"}


def test_english_takes_the_rest_from_the_built_in_wording(read):
    assert said(read(THREE), category="mug") == {
        *("hand me the mug", "I need the mug", "the mug, please")
    }
    synonyms = read(ENGLISH + "nouns: {Sunglasses: shades}\ncolours: {grey: ashen}")
    assert "grab the ashen shades" in said(synonyms, category="sunglasses", color="gray")
    place = read(ENGLISH + "templates: {place: 'get {object}; drop {it} in {container}'}")
    assert said(place, "box", category="pliers") == {"get the pliers; drop them in the box"}


def test_every_round_of_seeds_has_each_template_once(read):
    mug, own = Meaning(pick=Description(category="mug")), read(THREE)
    used = [SeededWording(own, "t", "seen", n).sentence(mug, "", []).template for n in range(30)]
    assert set(Counter(used).values()) == {10}
    assert len(set(used[::3])) == 3  # Or three tasks that take turns would each get only one.


@pytest.mark.parametrize("name", ["chinese", "russian"])
@pytest.mark.parametrize("task", TASKS)
def test_a_file_changes_only_the_words_under_every_language(task, name):
    for language in LANGUAGES:
        usual = spec_for(task, 0, language=language)
        own = make_spec(task, 0, language=language, wording=shipped(name))
        words = {"wording", "instruction", "template"}
        assert own.model_dump(exclude=words) == usual.model_dump(exclude=words)
        assert own.wording == f"{name}@{shipped(name).digest}"
        assert bool(own.instruction) == (language != "empty")
        assert not any(c.isascii() and c.isalpha() for c in own.instruction)
        assert (own.template is None) == (own.meaning is None)


@pytest.mark.parametrize("split", SPLITS[1:])
def test_the_shipped_files_cover_the_held_out_objects(split):
    for name in ("chinese", "russian"):
        given = {"tasks": "pick_category,pick_attribute", "split": split, "wording": shipped(name)}
        assert TaskSet.checked(given, "").wording == shipped(name)


@pytest.mark.parametrize(
    ("task", "wording", "instruction", "template"),
    [
        ("pick_category", "seen", "lift up the mug", "lift up {object}"),
        ("pick_category", "unseen_caption", "fetch the mug in red", "fetch {object}"),
        (
            "place_a2b",
            "seen",
            "take the pliers and set them onto the tray",
            "take {object} and set {it} {preposition} {container}",
        ),
    ],
)
def test_a_built_in_template_is_recognised_and_not_stored(task, wording, instruction, template):
    spec = spec_for(task, 0, wording=wording)
    assert "template" not in spec.model_dump()
    assert template_of(spec.model_copy(update={"instruction": instruction})) == template
    for name in WORDINGS:
        own = english(unseen=name.startswith("unseen")).templates.values()
        assert any(template_of(make_spec(task, 0, wording=name)) in each for each in own)


def test_only_what_a_file_says_identifies_it(read, tmp_path):
    first = read(text_of("russian"))
    head, nouns = text_of("russian").split("nouns:\n")
    resaved = "nouns:\n" + "\n".join(nouns.splitlines()[::-1]) + "\n# A note\n" + head
    resaved = unicodedata.normalize("NFD", resaved).replace("\n", "\r\n")
    assert str(read(resaved, "utf-16")) == str(first)
    assert read(text_of("russian").replace("подними", "дай")).digest != first.digest
    (tmp_path / "copy.yaml").write_text(first.as_yaml(), "utf-8")
    assert str(read_wording(tmp_path / "copy.yaml")) == str(first)


def pick(template):
    return f"{ENGLISH}templates:\n  pick: '{template}'\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (pick("wave"), r"pick: 'wave' leaves out \{object\}"),
        (pick("take {thing}"), r"unknown slot \{thing\}; use \{object\}"),
        (pick("take {0.__class__}"), "is not a slot"),
        (pick("take {object.__class__}"), "is not a slot"),
        (pick("take {object!r}"), "is not a slot"),
        (pick("take {object:>999999999}"), "is not a slot"),
        (pick("take {object"), "is not a slot"),
        (pick("take {object.upper}"), "the form 'upper', which no word has"),
        (pick("take {object}" + "!" * 200), "1 to 200 characters"),
        (pick("возьми {object}"), "not in English"),
        (ENGLISH + 'templates: {pick: "take\\a {object}"}', "plain text"),
        (ENGLISH + "templates:\n  place: put {object} away", r"leaves out \{container\}"),
        (ENGLISH + "templates:\n  pick: {object}, please", "line 3: .* put quotes"),
        (ENGLISH + "templates:\n  pick:\n  - {object}", "line 4: expected text; put quotes"),
        (ENGLISH + "generic:\n  pick: take {object}", "unknown slot"),
        (ENGLISH + "pick: take {object}", "put pick under templates"),
        (ENGLISH + "verbs: {}", "unknown key 'verbs'"),
        (ENGLISH + "nouns:\n  mug: cup\n  Mug: stein", "line 4: mug is set twice"),
        (ENGLISH + "nouns: {mug: '{object}'}", "cannot have the slot"),
        (ENGLISH + "words: {a: '{a}'}", "cannot have the slot"),
        (ENGLISH + "colors: {teal: teal}", "unknown color 'teal'"),
        (ENGLISH + "colors: {blue: Green}", "'green' stands for both"),
        (ENGLISH + "colors: {blue: '{noun}'}", "adds nothing to the noun"),
        (ENGLISH + "relations: {near: 'nearby {noun}'}", r"must have \{anchor\} once"),
        (
            ENGLISH + "relations: {left_of: '{noun} by {anchor}', near: '{noun} by {anchor}'}",
            "stands for both left of and near",
        ),
        (ARABIC.replace('adjective: "{noun} {adjective}"', ""), "where the word for red stands"),
        ("templates:\n\tpick: take {object}", "indent with spaces"),
        (pick("take {object} ｛now｝"), r"unknown slot \{now\}"),
        ("nouns: {mug: tasse}", "no templates"),
        ("hand me {object}\n", "expected lines such as 'templates:'"),
        ("format: 2\nverbs: 1", "upgrade"),
        ("a: &a [1]\nb: *a", "aliases"),
        ("#" * 400_000, "bytes at most"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_wrong_file_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(InstructMoveError, match=cause):
        read(text)


def changed(name, old, new):
    assert old in text_of(name)
    return text_of(name).replace(old, new)


@pytest.mark.parametrize(
    ("text", "conditions", "cause"),
    [
        (THREE.replace(ENGLISH, ""), {}, r"lacks nouns \(.* more\); add 'language: English' if"),
        (THREE, {"tasks": "place_a2b"}, r"lacks templates \(place\)"),
        (THREE, {"tasks": "robofollow/1/L0"}, "no file rewords"),
        (THREE, {"tasks": "robofollow/wide"}, "no file rewords"),
        (ENGLISH + "nouns: {mugg: stein}", {}, "perhaps to mug"),
        (ENGLISH + "nouns: {pear: apple}", {}, "'apple' stands for both apple and pear"),
        (
            changed("russian", "acc: ножницы", "acc: нож для бумаги"),
            {},
            "'нож для бумаги', for scissors, holds 'нож', which stands for knife",
        ),
        (changed("chinese", "梨", ""), {}, r"lacks nouns \(pear\); add them"),
        (changed("chinese", "红色", ""), {"tasks": "pick_attribute"}, r"lacks colors \(red\)"),
        (changed("chinese", "拿起一个物体\n", "\n"), {"language": "generic"}, "under generic"),
        (changed("russian", ", gen: груши", ""), {"tasks": "pick_spatial"}, "'грушу' lacks a form"),
        (
            changed("russian", "gender: f, acc: грушу", "acc: грушу"),
            {"tasks": "pick_attribute"},
            "has no form for 'acc'",
        ),
        (changed("russian", ", pl: их", ""), {"tasks": "place_a2b"}, "has no form for 'pl'"),
        (pick("{object}" * 4) + f"nouns: {{mug: {'m' * 150}}}", {}, "over 500 characters"),
    ],
    ids=range(14),
)
def test_what_a_task_could_not_say_is_refused_before_any_scene(read, text, conditions, cause):
    with pytest.raises(InstructMoveError, match=cause):
        TaskSet.checked({"tasks": "pick_category", "wording": read(text)} | conditions, "")


def test_nouns_that_no_scene_has_together_may_share_a_word(read):
    wording = read(changed("chinese", "马克杯", "杯子"))
    assert make_spec("pick_category", 0, wording=wording).template
    mug = Meaning(pick=Description(category="mug"))
    with pytest.raises(InstructMoveError, match="stands for both"):
        SeededWording(wording, "t", "seen", 0).sentence(mug, "", ["mug", "cup"])


STACKING = "examples.stack_and_ring.task:stack_and_ring"


def test_a_labs_verb_is_reworded_with_only_the_words_that_it_uses(read):
    colors = text_of("russian").split("colors:\n")[1].split("shapes:")[0]
    text = (
        "templates:\n  stack_then_ring: поставь {top.acc} на {base.acc} и позвони {bell.ins}\n"
        'generic: {stack_then_ring: построй башню}\nadjective: "{adjective} {noun}"\n'
        "nouns: {toy block: {gender: m, acc: кубик}, bell: {ins: звонком}}\n"
        f"colors:\n{colors}"
    )
    spec = make_spec(STACKING, 0, wording=read(text))
    assert re.fullmatch(r"поставь \w+й кубик на \w+й кубик и позвони звонком", spec.instruction)
    generic = make_spec(STACKING, 0, wording=read(text), language="generic")
    assert generic.instruction == "построй башню"
    with pytest.raises(InstructMoveError, match=r"leaves out \{bell\}"):
        TaskSet.checked({"tasks": STACKING, "wording": read(text.replace("{bell.ins}", ""))}, "")
    synonym = read(ENGLISH + "nouns: {bell: chime}")
    assert make_spec(STACKING, 0, wording=synonym).instruction.endswith(" the chime")
    assert make_spec(STACKING, 0, wording=synonym, language="generic").instruction.endswith("bell")
    assert template_of(make_spec(STACKING, 0)).endswith("{bell}")


def test_the_blank_file_once_filled_in_is_enough(read):
    needs = TaskSet(tasks="pick_attribute").needed_words("pick_attribute")
    lines = []
    for number, line in enumerate(blanks([needs]).splitlines()):
        key, _, hint = line.partition("  # ")
        is_template = hint.startswith('"')
        is_blank = line.startswith("  ") and not is_template
        lines.append(f"{key} {hint}" if is_template else f"{key} w{number}" if is_blank else key)
    wording = read("\n".join(lines))
    assert blanks([needs], wording) == ""
    assert make_spec("pick_attribute", 0, wording=wording).instruction.startswith("pick up w")
    assert blanks([needs], read(changed("chinese", "梨", ""))) == "nouns:\n  pear:\n"
