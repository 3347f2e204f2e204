"""A lab's wording and its objects' names, from the file to the policy, results and recordings."""

import json
import unicodedata
from contextlib import closing

import numpy as np
import pytest

from instructmove_ros import interface
from instructmove_ros.data.recording.reader import EpisodeReader
from instructmove_ros.data.results_folder import ResultsFolder, read_results
from instructmove_ros.data.run_settings import RunSettings
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.collection_config import CollectionConfig
from instructmove_ros.evaluation.plan.design import Plan
from instructmove_ros.evaluation.protocol import BenchmarkProtocol
from instructmove_ros.evaluation.run import Run
from instructmove_ros.evaluation.run_folder import RunFolder
from instructmove_ros.objects.inventory.inventory import read_inventory
from instructmove_ros.tasks.sampling import make_spec
from instructmove_ros.utils import lettering
from instructmove_ros.utils.paths import share_path
from sim_bridge.gym.env import InstructMoveEnv
from support.batches import run_batch
from support.policy_servers import connected, observation_for, serving

HEAD = "name,category,length mm,width mm,height mm,other names\n"
OBJECTS = HEAD + "".join(
    f"{name},{category},50,40,30\n"
    for name, category in [
        ("红色杯子", "杯子"),
        ("碟 2", "小碟"),
        ("Синий Кубик", "积木"),
        ("किताब", "书"),
        ("علبة صغيرة", "盒子"),
        ("Éponge", "海绵"),
    ]
)
CHINESE = "language: Chinese\ntemplates:\n  pick:\n    - 拿起{object} ʼ𠮷ʼ\n"
POLITE = "language: English\ntemplates:\n  pick: please take {object}\n"


def written(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return str(path)


def test_names_keep_their_script_and_latin_ones_their_old_ids(tmp_path):
    rows = OBJECTS + "Ёлочная игрушка,Ёлка,50,40,30,ель、сосна\nแก้ว,\u200fแก้วน้ำ\u200f,50,40,30\n"
    forms = [unicodedata.normalize(form, rows) for form in ("NFC", "NFD")]
    for number, text in enumerate(forms):
        inventory = read_inventory(tmp_path / written(tmp_path / f"{number}.csv", text))
        nouns = {labels.name: noun for labels, noun in inventory.entries}
        assert nouns.keys() == {
            *("红色杯子", "碟_2", "синий_кубик", "किताब", "علبة_صغيرة", "eponge"),
            *("ёлочная_игрушка", "แก้ว"),
        }
        assert nouns["ёлочная_игрушка"].names == ("ёлка", "ель", "сосна")
        assert "--wording" in inventory.notes[-1]


@pytest.mark.parametrize(("name", "encoding"), [("红色杯子", "gbk"), ("Кружка", "cp1251")])
def test_a_legacy_code_page_is_refused_and_not_misread(tmp_path, name, encoding):
    written(tmp_path / "lab.csv", f"{HEAD}{name},mug,50,40,30", encoding)
    with pytest.raises(InstructMoveError, match="save it as UTF-8"):
        read_inventory(tmp_path / "lab.csv")


def test_a_category_is_its_own_word_only_in_the_wordings_script(tmp_path):
    objects = written(tmp_path / "lab.csv", OBJECTS + "Ёлка,ёлка,50,40,30\nbig,mug,50,40,30")
    with pytest.raises(InstructMoveError, match=r"lacks nouns \(mug, ёлка\)"):
        make_spec("pick_category", 0, objects=objects, wording=written(tmp_path / "w", CHINESE))


def test_two_names_are_drawn_differently_with_or_without_a_font(monkeypatch):
    def drawn(text):
        image = np.zeros((30, 300, 3), np.uint8)
        lettering.put_text(image[:, 10:], text, (2, 20), 0.45, (0, 255, 0))
        assert image[..., 1].any()
        assert not image[..., 0].any()
        return image.tobytes()

    assert drawn("кубик") != drawn("чашка")
    monkeypatch.setattr(lettering, "_font_for", lambda _: None)
    assert drawn("杯子") != drawn("积木")


@pytest.mark.parametrize("protocol", ["openpi", "groot", "groot-npy", "roboorchard", "robofollow"])
def test_every_protocol_passes_the_sentence_on_unchanged(protocol):
    heard, sentence = [], '拿起𠮷, Ёлку\u200f الكوب "é" {x} \\n'

    def policy(state, instruction):
        heard.append(instruction)
        return [state] * 16

    with serving(protocol, policy) as url, connected(url) as client:
        client.reset(10)
        client.infer(observation_for(client, instruction=sentence), 10)
    assert heard[-1] == sentence


class Listener:
    cameras, heard = (), []

    def act(self, observation):
        self.heard.append(observation.instruction)
        with pytest.raises(AttributeError):
            observation.instruction = "something else"
        return [observation.state] * 30


@pytest.mark.slow
def test_results_and_recordings_hold_what_the_policy_was_given(tmp_path):
    wording = written(tmp_path / "中文.yaml", CHINESE)
    run = Run(
        **{"tasks": "pick_category", "episodes": 1, "time_limit": 1, "resolution": (16, 16)},
        **{"objects": written(tmp_path / "物品.csv", OBJECTS), "wording": wording},
        **{"policy": f"{__name__}:Listener", "record": True, "options": {"preflight": "off"}},
    )
    (tmp_path / "中文.yaml").unlink()
    run_batch(run, tmp_path / "run")
    (result,) = read_results(tmp_path / "run").values()
    episode = EpisodeReader(tmp_path / "run" / result.episode)
    target = episode.spec.by_id()[episode.spec.goal.pick]
    held = {result.instruction, episode.spec.instruction, episode.text(interface.INSTRUCTION)}
    assert set(Listener.heard) == held == {f"拿起{target.category} ʼ𠮷ʼ"}
    assert (result.wording, result.template) == (str(run.wording), "拿起{object} ʼ𠮷ʼ")
    assert next(episode.snapshots()).objects.keys() == episode.spec.by_id().keys()
    stored = json.loads((tmp_path / "run/run.json").read_text())
    assert RunSettings.from_settings(stored, tmp_path).wording == run.wording
    # A dataset card gives the stored JSON as a file.
    again = Run(tasks="pick_category", objects=run.objects, wording=stored["wording"])
    as_file = written(tmp_path / "card.json", json.dumps(stored["wording"]))
    assert str(Run(**dict(again) | {"wording": as_file}).wording) == result.wording


def run_folder(path, wording):
    return RunFolder(path, Run(tasks="pick_category", wording=wording))


def collection_folder(path, wording):
    given = {"backend": "sim", "tasks": ("pick_category",), "leader": "keyboard", "episodes": 1}
    return ResultsFolder(path, CollectionConfig(**given, wording=wording).settings)


@pytest.mark.parametrize("folder", [run_folder, collection_folder])
def test_resuming_refuses_other_words_but_not_another_comment(tmp_path, folder):
    file = tmp_path / "polite.yaml"
    for name, wording in (("own", written(file, POLITE)), ("usual", "seen")):
        with folder(tmp_path / name, wording).opened():
            pass
    folder(tmp_path / "own", written(file, f"# For the paper.\n{POLITE}"))
    edited = written(file, POLITE.replace("take", "get"))
    for name, wording in (("own", edited), ("own", "seen"), ("usual", edited)):
        with pytest.raises(
            InstructMoveError, match=r"with the wording (seen|polite@\w{8}) and not"
        ):
            folder(tmp_path / name, wording)


def test_a_plan_and_a_protocol_find_the_file_beside_them_and_a_plan_keeps_it(tmp_path):
    written(tmp_path / "polite.yaml", POLITE)
    typed = "tasks: pick_category\npolicies: [expert]\nepisodes: 1\nwording: polite.yaml\n"
    plan = Plan.read(tmp_path / written(tmp_path / "plan.yaml", typed))
    usual = share_path("config/instructmove.yaml").read_text()
    written(tmp_path / "protocol.yaml", usual.replace("wording: seen", "wording: polite.yaml", 1))
    protocol = BenchmarkProtocol.read(tmp_path / "protocol.yaml")
    assert protocol.training.wording == str(tmp_path / "polite.yaml")
    (tmp_path / "polite.yaml").unlink()
    stored = Plan.read(tmp_path / written(tmp_path / "plan.json", plan.as_text()))
    assert stored.digest == plan.digest
    (trial,) = Run(tasks="place_a2b").under(stored).assignments()
    assert trial.spec.instruction.startswith("please take the ")


def test_a_plan_needs_the_words_of_each_of_its_languages(tmp_path):
    given = {"tasks": "pick_category", "policies": ["expert"], "languages": "given,generic"}
    given["objects"] = written(tmp_path / "lab.csv", OBJECTS)
    with pytest.raises(InstructMoveError, match="the language generic needs a sentence"):
        Plan.checked(given | {"wording": written(tmp_path / "w.yaml", CHINESE)}, "")


@pytest.mark.slow
def test_gymnasium_gives_the_files_sentence(tmp_path):
    objects, wording = written(tmp_path / "lab.csv", OBJECTS), written(tmp_path / "w.yaml", CHINESE)
    expected = make_spec("pick_category", 3, objects=objects, wording=wording).instruction
    with closing(InstructMoveEnv(resolution=(16, 16), objects=objects, wording=wording)) as env:
        (tmp_path / "w.yaml").unlink()
        observation, _ = env.reset(seed=3, options={"time_limit": 5})
        assert observation["instruction"] == expected
        assert observation in env.observation_space
