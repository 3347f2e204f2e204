import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import cv2
import numpy as np
import pytest
import trimesh

from instructmove_ros.objects import store
from instructmove_ros.objects.importers import decimation, labeller
from instructmove_ros.objects.importers.cavity import find_cavity
from instructmove_ros.objects.importers.meshes import TexturedMesh
from instructmove_ros.objects.library import load
from sim_bridge.assets import checks, contact_sheets
from support.importing_sources import (
    BLUE,
    RED,
    box,
    colors_at,
    contents,
    instructmove_asset,
    run,
    saved,
    scanned_object,
    textured,
    tray_parts,
)

SHEET_COLUMNS = 9


@pytest.fixture
def quick(monkeypatch):
    """Leaves out the lift and the sheet, for tests of other steps."""
    monkeypatch.setattr(checks, "flaw", lambda *_: None)
    monkeypatch.setattr(contact_sheets, "draw_sheet", lambda *_: None)


def test_an_instructmove_tree_is_imported_checked_and_drawn(tmp_path):
    source, library = tmp_path / "source", tmp_path / "library"
    labels = {"category": "Tea_Tin", "color": "teal, Grey", "shape": "CUBOID", "material": "foam"}
    lying = [box((0.02, 0.025, 0.035))]
    instructmove_asset(source, "tin_001", lying, rpy="1.5708 0 0", scale=2, **labels)
    instructmove_asset(source, "tin_002", lying, **labels)
    instructmove_asset(source, "crate_001", tray_parts(), category="crate", tags="is_container")
    instructmove_asset(source, "slab_001", [box((0.15, 0.15, 0.05))], category="slab")
    splits = tmp_path / "splits.yaml"
    splits.write_text("seen:\n- uuid: id-slab_001\nunseen_category:\n- {uuid: id-tin_001}\n")
    done = run(source, library, "--splits", splits)
    assert done.ok
    assert "slab_001: unfit; does not fit the gripper" in done.text
    assert "tin_002: left out" in done.text
    assert store.names(library) == ["crate_001", "slab_001", "tin_001"]

    (_, crate_noun), (tin, noun) = store.read_index(library)
    assert (tin.category, tin.split, noun.domain) == (
        "tea tin",
        "unseen_category",
        "kitchen_supplies",
    )
    assert (tin.color, tin.shape, tin.material) == ("gray", "cuboid", "unknown")
    assert (tin.captions, tin.unseen_captions) == (("small red thing",), ("crimson thing",))
    assert (tin.folder, store.read_record(library, "tin_001").labelled_by) == (
        str(library),
        "source",
    )
    asset = store.read_asset(library, "tin_001")
    assert asset.size == pytest.approx([0.07, 0.04, 0.05], abs=1e-4)
    assert (asset.mass, asset.friction) == (0.12, 0.9)
    of_a_box = 0.12 / 12 * ((asset.size**2).sum() - asset.size**2)
    assert asset.inertia == pytest.approx(np.diag(of_a_box), abs=1e-7)

    cavity = store.read_asset(library, "crate_001").cavity
    assert (crate_noun.preposition, cavity.round) == ("in", False)
    assert cavity.rim_size == pytest.approx((0.19, 0.13), abs=0.005)
    assert (cavity.floor_z, cavity.rim_z) == pytest.approx((-0.02, 0.025), abs=0.001)

    captions = cv2.imread(str(library / "sheets/sheet-01.png"))[-40:].astype(int)
    reddened = (captions[..., 2] - captions[..., 0] > 100).reshape(40, SHEET_COLUMNS, -1)
    assert np.flatnonzero(reddened.any(axis=(0, 2))).tolist() == [1]

    before = contents(library)
    assert "3 unchanged" in run(source, library, "--splits", splits).text
    assert contents(library) == before


def test_a_scanned_object_keeps_its_parts_and_texture(tmp_path, quick):
    parts = [box((0.03, 0.12, 0.02), (0, 0, 0.01)), box((0.03, 0.02, 0.06), (0, 0.05, 0.05))]
    parts[0].unmerge_vertices()
    scanned_object(tmp_path / "models/Big_Bracket", parts)
    table = tmp_path / "labels.csv"
    table.write_text("file,category\nBig_Bracket,bracket\n")
    done = run(tmp_path / "models", tmp_path / "library", "--labels", table)
    assert "g (estimated)" in done.text
    asset = store.read_asset(tmp_path / "library", "big_bracket")
    assert asset.size == pytest.approx([0.12, 0.03, 0.08], abs=1e-4)
    assert len(asset.hulls) == 2
    assert not (tmp_path / "library/cache").exists()
    (surface,) = asset.surfaces()
    assert surface.texture.shape == (512, 512, 3)
    ends = surface.uv[[surface.vertices[:, 2].argmax(), surface.vertices[:, 2].argmin()]]
    assert colors_at(surface, ends).tolist() == [list(RED), list(BLUE)]
    assert store.read_record(tmp_path / "library", "big_bracket").labelled_by == "user"


@pytest.mark.parametrize(
    ("suffix", "size", "color"),
    [("stl", (60, 40, 50), None), ("ply", (60, 40, 50), BLUE), ("glb", (60, 50, 40), BLUE)],
)
def test_a_plain_mesh_shows_its_own_colour_or_else_its_label(tmp_path, quick, suffix, size, color):
    mesh = box(size).apply_transform(trimesh.transformations.euler_matrix(0, 0, 0.5 * (not color)))
    if color:
        mesh.visual.vertex_colors = color
    path = saved(mesh, tmp_path / f"Café block.{suffix}")
    options = ("--category", "block", "--color", "RED", "--scale", "0.001", "--mass", "80g")
    assert run(path, tmp_path / "library", *options).ok
    asset = store.read_asset(tmp_path / "library", "cafe_block")
    assert [*asset.size, asset.mass] == pytest.approx([0.06, 0.04, 0.05, 0.08], abs=1e-4)
    (surface,) = asset.surfaces()
    if color:
        assert np.abs(colors_at(surface, surface.uv) - np.array(color)).max() <= 5
    else:
        assert surface.rgb[0] > 5 * surface.rgb[1]


def test_a_cone_on_its_point_is_tipped_over_and_then_rests(tmp_path, monkeypatch):
    monkeypatch.setattr(contact_sheets, "draw_sheet", lambda *_: None)
    path = saved(trimesh.creation.cone(0.02, 0.1), tmp_path / "cone.stl")
    done = run(path, tmp_path / "library", "--category", "carrot", "--up", "-z")
    assert "cone: fit" in done.text
    assert "tipped over" in done.text
    assert store.read_asset(tmp_path / "library", "cone").size[2] < 0.045


def test_a_concave_mesh_is_decomposed_once(tmp_path, quick, monkeypatch):
    outline = [(0, 0), (8, 0), (8, 2), (2, 2), (2, 8), (0, 8)]
    fan = [(0, 1, 2), (0, 2, 3), (0, 3, 4), (0, 4, 5)]
    angle = trimesh.creation.extrude_triangulation(np.array(outline) / 100, fan, 0.02)
    path, library = saved(angle, tmp_path / "angle.stl"), tmp_path / "library"
    assert run(path, library, "--category", "angle").ok
    monkeypatch.setattr(subprocess, "run", None)
    assert "angle: fit" in run(path, library, "--category", "bracket").text
    hulls = store.read_asset(library, "angle").hulls
    volume = sum(trimesh.convex.convex_hull(hull).volume for hull in hulls)
    assert volume == pytest.approx(angle.volume, rel=0.1)
    assert max(map(len, hulls)) <= 48


def test_decimation_keeps_the_shape_and_smears_no_seam():
    corners = trimesh.creation.icosphere(4, radius=40).triangles
    around = np.unwrap(np.arctan2(corners[..., 1], corners[..., 0])) / (2 * np.pi) + 0.5
    uv = np.stack([around, corners[..., 2] / 80 + 0.5], axis=-1)
    coarse = decimation.decimate(TexturedMesh(corners, uv, np.zeros(len(uv), int), ()))
    assert len(coarse.corners) <= decimation.TRIANGLES < len(corners)
    assert np.linalg.norm(coarse.corners, axis=-1) == pytest.approx(40, abs=0.3)
    middles, found = coarse.corners.mean(axis=1), coarse.uv.mean(axis=1)
    error = (np.arctan2(middles[:, 1], middles[:, 0]) / (2 * np.pi) - found[:, 0]) % 1 - 0.5
    assert np.abs(error[np.abs(middles[:, 2]) < 35]).max() < 0.02
    assert found[:, 1] == pytest.approx(middles[:, 2] / 80 + 0.5, abs=0.02)


@pytest.mark.parametrize("category", ["bowl", "plate", "basket"])
def test_the_cavity_found_from_hulls_is_the_one_that_a_generator_declares(category):
    asset = load(f"{category}_000")
    found = find_cavity(asset.hulls)
    assert found.round == asset.cavity.round
    assert found.rim_size == pytest.approx(asset.cavity.rim_size, rel=0.1)
    assert found.floor_z == pytest.approx(asset.cavity.floor_z, abs=0.002)
    assert found.rim_z == pytest.approx(asset.cavity.rim_z, abs=0.002)


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append((self.path, self.headers["Authorization"], body))
        self.send_response(self.server.status)
        self.end_headers()
        reply = {"choices": [{"message": {"content": self.server.answer}}]}
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    with HTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.asked, server.status = [], 200
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_model_fills_only_missing_labels_and_is_credited(tmp_path, quick, endpoint, monkeypatch):
    drawn = {}
    monkeypatch.setattr(contact_sheets, "draw_sheet", lambda _, __, notes: drawn.update(notes))
    endpoint.answer = """Sure: ```json
        {"category": "Soap", "color": "green", "shape": "Cuboid", "material": "unknown"}```"""
    path, library = textured(box(), tmp_path / "bar.obj"), tmp_path / "library"
    options = ("--color", "red", "--labeller", endpoint.url, "--labeller-model", "seer")
    assert "model-labelled by seer" in run(path, library, *options).text
    ((labels, _),) = store.read_index(library)
    assert (labels.category, labels.color, labels.shape) == ("soap", "red", "cuboid")
    assert store.read_record(library, "bar").labelled_by == "model"
    assert drawn == {"bar": "model-labelled: soap"}
    assert run(path, library, *options).ok
    ((route, key, body),) = endpoint.asked
    assert (route, key, body["model"]) == ("/v1/chat/completions", "Bearer made-up", "seer")
    question, *images = body["messages"][0]["content"]
    assert "color:" not in question["text"]
    assert len({image["image_url"]["url"] for image in images}) == 3


@pytest.mark.parametrize(
    ("status", "answer", "cause"),
    [
        (200, '{"color": "teal"}', "unknown color 'teal'"),
        (200, '{"color": 3}', "not JSON with color"),
        (200, None, "not JSON with color"),
        (200, "x" * 300_000, "over 200,000 bytes"),
        (401, "", "OPENAI_API_KEY"),
        (307, "", "HTTP 307"),
    ],
    ids=range(6),
)
def test_a_bad_answer_is_refused(endpoint, status, answer, cause):
    endpoint.status, endpoint.answer = status, answer
    with pytest.raises(ValueError, match=cause):
        labeller.Labeller(endpoint.url, "seer").label([], np.ones(3), ["color"])


def test_a_silent_labeller_meets_its_deadline():
    with HTTPServer(("127.0.0.1", 0), Endpoint) as silent:
        asker = labeller.Labeller(f"http://127.0.0.1:{silent.server_port}", "seer", deadline=0.1)
        with pytest.raises(labeller.UnavailableError, match="did not answer"):
            asker.label([], np.ones(3), ["color"])


def test_a_source_keeps_the_fingerprint_that_stored_libraries_have_for_it(tmp_path, quick):
    """Or importing it again would replace the asset, and change the library's digest."""
    corners = "v 0 0 0\nv 0.04 0 0\nv 0 0.04 0\nv 0 0 0.04\n"
    (tmp_path / "t.obj").write_text(corners + "f 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n")
    assert run(tmp_path / "t.obj", tmp_path / "library", "--category", "wedge", "--convex").ok
    stored = "e67f28f12dfd2cf065a45b44896db77376a431093075efa4d7748dec6a672f33"
    assert store.read_record(tmp_path / "library", "t").fingerprint == stored
