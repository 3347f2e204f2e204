"""`export --wording` writes instructions anew from their meanings."""

import h5py
import pytest

from instructmove_ros.data.export import rewording
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.objects.library import load, open_library
from instructmove_ros.tasks.sampling import make_spec
from instructmove_ros.tasks.spec import SceneObject
from instructmove_ros.tasks.wording.file import read_wording
from instructmove_ros.utils.paths import share_path
from support import export_sources
from support.export_sources import columns_in, lines_in, record
from support.exports import run
from support.scenes import spec_for

CHINESE = share_path("config/wordings/chinese.yaml")


def recorded(monkeypatch, folder, spec, **options):
    monkeypatch.setattr(export_sources, "spec_for", lambda *_: spec)
    fields = {"task": spec.task, "instruction": spec.instruction}
    return record(folder, spec.seed, **fields | options)


@pytest.mark.parametrize("format", ["aloha-hdf5", "lerobot-v2.1", "lerobot-v3.0"])
def test_a_recording_gets_the_sentence_that_its_seed_has_in_that_wording(
    tmp_path, monkeypatch, format
):
    recorded(monkeypatch, tmp_path / "run", spec_for("place_a2b", 0, wording="unseen"))
    out, expected = tmp_path / "out", spec_for("place_a2b", 0, wording=CHINESE)
    run(out, tmp_path / "run", "--wording", CHINESE, format=format)
    if format == "aloha-hdf5":
        with h5py.File(out / "episode_0.hdf5") as file:
            held = [file.attrs["instruction"]]
    elif format == "lerobot-v2.1":
        held = [line["task"] for line in lines_in(out / "meta/tasks.jsonl")]
    else:
        held = [
            text for column in columns_in(out / "meta/tasks.parquet").values() for text in column
        ]
    assert expected.instruction in held
    (line,) = lines_in(out / "meta/sources.jsonl")
    assert (line["wording"], line["template"]) == (expected.wording, expected.template)
    (kept,) = (out / "meta/inputs").glob("wording*")
    assert str(read_wording(kept)) == expected.wording
    assert f"--wording inputs/{kept.name}" in (out / "README.md").read_text("utf-8")


def test_no_sentence_stays_in_the_old_words(tmp_path, monkeypatch):
    folder, spec = tmp_path / "run", spec_for("pick_category", 0)
    recorded(monkeypatch, folder, spec)
    recorded(monkeypatch, folder, spec.model_copy(update={"seed": 1, "meaning": None}))
    corrected = {"instruction": "it took the other one"}
    recorded(monkeypatch, folder, spec.model_copy(update={"seed": 2}), line=corrected)
    generic = make_spec("pick_category", 0, language="generic").model_copy(update={"seed": 3})
    recorded(monkeypatch, folder, generic)
    said, seeds = run(tmp_path / "out", folder, "--wording", CHINESE, "--include", "controls")
    assert seeds == [0, 3]
    assert "1 with no meaning to reword" in said
    assert "1 whose instruction was corrected" in said
    with h5py.File(tmp_path / "out/episode_1.hdf5") as file:
        assert file.attrs["instruction"] == "拿起一个物体"


def test_a_missing_word_stops_the_export_before_it_writes(tmp_path, monkeypatch):
    spec = spec_for("pick_category", 0)
    recorded(monkeypatch, tmp_path / "run", spec)
    (tmp_path / "few.yaml").write_text("templates:\n  pick: 拿起{object}\n", "utf-8")
    with pytest.raises(InstructMoveError, match=f"no word for '{spec.meaning.pick.category}'"):
        run(tmp_path / "out", tmp_path / "run", "--wording", tmp_path / "few.yaml")
    with pytest.raises(InstructMoveError, match="is no wording file"):
        run(tmp_path / "out", tmp_path / "run", "--wording", "unseen")
    assert not (tmp_path / "out").exists()


def test_a_containers_preposition_needs_no_library(tmp_path):
    inventory = str(share_path("config/inventory.csv"))
    for library in (open_library(), open_library((inventory,))):
        for category, (labels, *_) in library.by_category("seen", containers=True).items():
            item = SceneObject.of(load(labels.name, labels.folder), 0, 0, 0)
            gone = item.model_copy(update={"library": str(tmp_path / "gone")})
            found = {rewording.preposition_of(each) for each in (item, gone)}
            assert found == {library.nouns[category].preposition}
