import errno
import os
import zipfile

import numpy as np
import pytest

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.objects import store
from instructmove_ros.objects.importers import jobs, limits, meshes, tables
from instructmove_ros.objects.importers.metadata import AssetMetadata, split_by_shape
from sim_bridge.assets import checks, contact_sheets, import_command
from sim_bridge.assets.importer import Importer
from support.importing_sources import box, contents, instructmove_asset, run, saved, textured


@pytest.fixture
def library(tmp_path, monkeypatch):
    """Holds one block. The lift and the sheet, which `test_importing` covers, are left out."""
    monkeypatch.setattr(checks, "flaw", lambda *_: None)
    monkeypatch.setattr(contact_sheets, "draw_sheet", lambda *_: None)
    assert run(saved(box(), tmp_path / "block.stl"), tmp_path / "library", "--category", "block").ok
    return tmp_path / "library"


def refusal(source, library, *options):
    before = contents(library)
    done = run(source, library, *options)
    assert not done.ok
    assert contents(library) == before
    return done.text


@pytest.mark.parametrize(
    ("file", "damage", "cause"),
    [
        ("mesh/cup.obj", lambda _: b"", "broken mesh (it has no triangles)"),
        ("mesh/cup.obj", lambda data: data + b"\nf 1/1 2/2 99/99", "broken mesh"),
        ("mesh/cup.obj", lambda data: data.replace(b"v 0.03", b"v nan"), "three finite numbers"),
        ("mesh/cup.obj", lambda data: data.replace(b"-0.025", b"0.025"), "it is flat"),
        ("mesh/cup.obj", lambda _: b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        ("mesh/cup.obj", None, "cup.obj is missing"),
        ("mesh/material.mtl", None, "material.mtl is missing"),
        ("mesh/material.mtl", lambda data: data.replace(b"texture", b"../../a"), "is outside"),
        ("mesh/texture.png", None, "texture.png is missing"),
        ("mesh/texture.png", lambda _: b"text", "is not an image"),
        ("mesh/texture.png", lambda data: data[:80], "the texture is broken"),
        ("cup.urdf", lambda data: data[:90], "not valid XML"),
        ("cup.urdf", lambda data: b"<!DOCTYPE robot>" + data, "DOCTYPE"),
        ("cup.urdf", lambda data: data + b" " * 2_000_000, "2,000,000 bytes at most"),
        ("cup.urdf", lambda data: data.replace(b"mesh/cup.obj", b"../cup.obj"), "is outside"),
        ("cup.urdf", lambda data: data.replace(b"0.1 0 0", b"0.1 0"), 'xyz="0.1 0"'),
        ("cup.urdf", lambda data: data.replace(b">0.05<", b">0.3<"), "height of 0.3"),
        ("cup.urdf", lambda data: data.replace(b">cup<", b">unknown<"), "no category"),
        ("caption_candidates.json", lambda _: b'{"seen": "a cup"}', "lists of phrases"),
    ],
)
def test_a_damaged_asset_is_refused_with_its_cause(tmp_path, library, file, damage, cause):
    folder = instructmove_asset(tmp_path, "cup", [box()], category="cup", real_height=0.05)
    path = folder / file
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    assert cause in refusal(folder, library)


@pytest.mark.parametrize("scale", [0.001, 0.01, 0.0254])
def test_a_mesh_in_other_units_is_told_its_scale(tmp_path, library, scale):
    path = saved(box().apply_scale(1 / scale), tmp_path / "big.stl")
    assert f"--scale {scale} (60 mm long)" in refusal(path, library, "--category", "block")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--color", "teal"), "unknown color 'teal'; choose from: red"),
        (("--mass", "40"), "no possible mass"),
        (("--scale", "0"), "is no scale"),
        (("--container", "in"), "every other block"),
        (("--name", "block"), "pass --replace"),
        (("--labeller-model", "seer"), "give both"),
    ],
)
def test_a_bad_option_is_refused(tmp_path, library, options, cause):
    path = saved(box((0.05, 0.05, 0.05)), tmp_path / "other.stl")
    assert cause in refusal(path, library, "--category", "block", *options)


@pytest.mark.parametrize(
    ("module", "limit", "cause"),
    [(limits, "MAX_TRIANGLES", "12 triangles"), (meshes, "MAX_TEXTURE_PIXELS", "10 pixels")],
)
def test_size_limits_hold(tmp_path, library, monkeypatch, module, limit, cause):
    monkeypatch.setattr(module, limit, 10)
    assert cause in refusal(textured(box(), tmp_path / "bar.obj"), library, "--category", "bar")


def test_bad_assets_among_many_are_named_and_the_rest_go_in(tmp_path, library):
    saved(box(), tmp_path / "many/good.ply")
    (tmp_path / "many/bad.stl").write_bytes(bytes(range(200)))
    table = tmp_path / "labels.csv"
    table.write_text("file,category\nbad.stl,bar\nlost.stl,bar\nGOOD,bar\n")
    done = run(tmp_path / "many", library, "--labels", table)
    assert not done.ok
    assert "bad: failed" in done.text
    assert "line 3: no assets" in done.text
    assert store.names(library) == ["block", "good"]


def test_a_table_finds_a_file_however_its_accent_is_stored(tmp_path):
    (path := tmp_path / "cafe\u0301.stl").touch()
    (job,) = jobs.plan_jobs(
        tmp_path, AssetMetadata(), [tables.LabelRow("caf\u00e9.stl", "line 2", AssetMetadata())]
    )
    assert (job.path, job.problem) == (path, None)


def test_a_solid_is_no_container(tmp_path, library):
    done = run(tmp_path / "block.stl", library, "--category", "bin", "--container", "in")
    assert "unfit; has no room on top" in done.text
    assert store.read_index(library) == []
    assert run(tmp_path / "block.stl", library, "--category", "stand", "--container", "on").ok
    assert store.read_asset(library, "block").cavity.rim_size == pytest.approx((0.06, 0.04), 0.1)


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_write_cut_short_leaves_the_old_asset(tmp_path, library, monkeypatch, fault):
    def fsync(descriptor):
        if str(library) in os.path.realpath(f"/proc/self/fd/{descriptor}"):
            raise fault

    monkeypatch.setattr(os, "fsync", fsync)
    refusal(tmp_path / "block.stl", library, "--category", "brick")
    assert store.read_asset(library, "block").category == "block"


def test_the_destination_must_be_a_free_library(tmp_path, library):
    block = tmp_path / "block.stl"
    assert "not an object library" in refusal(block, tmp_path)
    assert not run(block, tmp_path / "new/library").ok
    assert not (tmp_path / "new").exists()
    with Importer(library, None).opened():
        assert "another import" in refusal(block, library)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(import_command, "find_spec", lambda name: name != "coacd" or None)
    assert "needs coacd" in run(tmp_path, tmp_path).text


def test_an_import_leaves_others_files_in_the_library_alone(tmp_path, library):
    np.savez(library / "assets/cup.npz", weights=np.ones(3))
    (library / "sheets/sheet-notes.png").write_text("mine")
    arguments = tmp_path / "block.stl", library, "--category", "block", "--name", "cup"
    assert "cup.npz is no asset; pass --replace" in run(*arguments).text
    assert list(np.load(library / "assets/cup.npz")) == ["weights"]
    assert "cup: fit" in run(*arguments, "--replace").text
    assert (library / "sheets/sheet-notes.png").read_text() == "mine"


def test_the_store_refuses_what_is_not_its_own(tmp_path, library):
    with pytest.raises(InstructMoveError, match="not an object library"):
        store.read_index(tmp_path)
    for name, cause in (("../block", "cannot name"), ("cup", "holds no object")):
        with pytest.raises(InstructMoveError, match=cause):
            store.read_asset(library, name)
    record = store.read_record(library, "block").model_dump_json()
    for hull, text, cause in (
        (np.array([None]), record, "allow_pickle"),
        (np.zeros((8, 3)), record, "flat"),
        (np.zeros(store.MAX_BYTES, np.uint8), record, "unpacked"),
        (np.eye(4, 3), record.replace('"format":1', '"format":2'), "format"),
    ):
        np.savez_compressed(library / "assets/block.npz", hull0=hull)
        with zipfile.ZipFile(library / "assets/block.npz", "a") as archive:
            archive.writestr("asset.json", text)
        with pytest.raises(InstructMoveError, match=cause):
            store.read_asset(library, "block")
    assert "block: fit" in run(tmp_path / "block.stl", library, "--category", "block").text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("file,category,color,mass\ncafé.obj,tea tin,gray,0.15\n", "utf-8"),
        (
            "Scans;;\r\n\r\nFile;Category;Colour;Weight\r\ncafé.obj;Tea Tin;GREY;0,15\r\n;;",
            "cp1252",
        ),
        ("file\tMass (g)\tcategory\tcolor\t\ncafé.obj\t150\t tea_tin \tgray\t\n", "utf-16"),
        ("file,category,color,Mass in kilograms\ncafé.obj,tea tin,gray,0.15", "utf-8"),
        ('sep=,\n"file","category","color","mass"\n"café.obj","tea tin",gray,150 g', "utf-8-sig"),
    ],
)
def test_a_table_reads_as_spreadsheets_save_it(tmp_path, text, encoding):
    (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
    (row,), ignored = tables.read_table(tmp_path / "labels.csv")
    assert (row.file, ignored) == ("café.obj", [])
    assert row.metadata == AssetMetadata(category="tea tin", color="gray", mass=0.15)


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (tables.read_table, "a.obj,cup", "no header"),
        (tables.read_table, "file,mass\na.obj,0,15", "line 2: more cells"),
        (tables.read_table, "file;mass (g)\na.obj;1,250", "line 2: .* ambiguous"),
        (tables.read_table, "file,color,colour\na.obj,red,blue", "two columns"),
        (tables.read_splits, "seen: [{uuid: a}]\nunseen_instance: [{uuid: A}]", "remove one"),
        (tables.read_splits, "seen:\n- asset_id: a", "line 2: this entry has no uuid"),
        (tables.read_splits, "schema_version: 2", "only schema_version 1"),
        (tables.read_splits, "unseen: []", "unknown key"),
    ],
)
def test_a_doubtful_table_or_split_file_is_refused(tmp_path, read, text, cause):
    (tmp_path / "file").write_text(text)
    with pytest.raises(InstructMoveError, match=cause):
        read(tmp_path / "file")


def test_splits_drawn_from_shapes_are_about_13_to_4():
    splits = [split_by_shape(np.full((1, 3, 3), number / 7)) for number in range(1000)]
    assert splits.count("seen") / 1000 == pytest.approx(13 / 17, abs=0.03)
    assert set(splits) == {"seen", "unseen_instance"}
