"""An inventory reads the same however it was saved, or says what is wrong."""

import pytest

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.objects.inventory.inventory import read_inventory
from instructmove_ros.objects.library import load, open_library

HEAD = "name,category,color,length (mm),width (mm),height (mm)"
BARE = "name,category,length,width,height"
MUG = "Mug,mug,red,105,76,85"


def written(tmp_path, text, name="lab.csv", encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return tmp_path / name


def digest(path):
    return open_library((str(path),)).digest


@pytest.mark.parametrize(
    ("name", "encoding", "text"),
    [
        ("a.csv", "utf-8", f"{HEAD},mass (kg)\nCafé tin,tin,gray,105,76.5,85,0.26\n"),
        (
            "a.csv",
            "cp1252",
            "Our things;;\r\n\r\nNo.;NAME;Category ;Colour;Length [cm];Width in cm;height_cm;"
            "Weight (g)\r\n;;\r\n1;Café tin;Tin;Grey;10,5;7,65;8,5;260\r\n",
        ),
        (
            "a.txt",
            "utf-16",
            "Name\tCategory\tColor\tLength\tWidth\tHeight\tMass\n"
            "Café tin\ttin\tgray\t76.5 mm\t10.5cm\t0.085 m\t260 g\n",
        ),
        (
            "a.csv",
            "utf-8",
            f"{BARE},color,mass\n,,cm,cm,(cm),,g\nCafé tin,tin,10.5,7.65,8.5,gray,260",
        ),
        ("a.csv", "utf-8-sig", f"sep=,\n{BARE},color,mass\nCafé tin,tin,105,76.5,85,gray,260"),
        (
            "a.yaml",
            "utf-8",
            "format: 1\nobjects:\n- {Name: Café tin, category: tin, colour: gray, container: no,"
            " length: 105 mm, width_mm: 76.5, Height (cm): 8.5, mass: 0.26, twin: ~}",
        ),
    ],
)
def test_every_form_gives_the_same_object(tmp_path, name, encoding, text):
    ((labels, _),) = read_inventory(written(tmp_path, text, name, encoding)).entries
    asset = load(labels.name, labels.folder)
    assert (asset.name, asset.category, asset.color) == ("cafe_tin", "tin", "gray")
    assert (asset.size.tolist(), asset.mass) == ([0.105, 0.0765, 0.085], 0.26)


def test_what_was_assumed_or_ignored_is_said(tmp_path):
    inventory = read_inventory(written(tmp_path, f"{BARE},Shelf\n#2 pencil,pencil,170,12,12,B"))
    assert inventory.notes == ["Read sizes without a unit as mm.", "Ignored: 'Shelf'."]
    assert inventory.entries[0][0].name == "2_pencil"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{BARE}\nMug,mug,10.5,7.6,8.5", "could be in mm or cm or inches; name the unit"),
        (f"{HEAD},mass\n{MUG},5", "masses without a unit could be in g or kg"),
        (f"{HEAD},mass (kg)\n{MUG},260", "line 2: nothing of 105 x 76 x 85 mm weighs 260000 g"),
        (f"{BARE}\nMug,mug,105,76,85\nMat,mat,900,60,2", "line 3: .* out of range.* read as mm"),
        (f"{HEAD}\nMug,mug,red,105,76,0", "out of range"),
        (f"{HEAD}\nMug,mug,red,105,76,350", "too tall"),
        (f"{HEAD}\nMug,mug,red,105,76,nan", "'nan' is no height"),
        (f"{HEAD}\nMug,mug,red,105,,85", "line 2: the width is missing"),
        (f"{HEAD}\nMug,mug,teal,105,76,85", "unknown color 'teal'"),
        (f"{HEAD}\nMug,<b>{{x}}</b>,red,105,76,85", "is no category"),
        (f"{HEAD}\n{MUG}\nMUG!,cup,red,60,60,80", "line 3: the name mug is taken by 'Mug'"),
        (f"{HEAD},marker\n{MUG},3", "needs both its id and its side"),
        (f"{HEAD},marker,marker side\n{MUG},50,30 mm", "from 0 to 49"),
        (f"{HEAD},marker,marker side\n{MUG},3,9 cm", "no more than the object's width"),
        (f"{HEAD},marker\n{MUG},0\nb,cup,red,60,60,80,0", "the marker 0 is taken"),
        (f"{HEAD},inner depth (mm)\n{MUG},70", "only a container has an inner depth"),
        (f"{HEAD},container,inner depth (mm)\n{MUG},in,90", "more than the height"),
        (f"{HEAD},container\n{MUG},in\nb,mug,red,90,70,80,", "another mug has container in"),
        (f"{HEAD},twin\n{MUG},unicorn", "unknown twin 'unicorn'"),
        (f"{HEAD},twin\n{MUG},bowl", "only one of this object and its twin"),
        (f"{HEAD},materail\n{MUG},wood", "perhaps to material"),
        (f"{HEAD},colour\n{MUG},red", "two columns for color"),
        ("name,category,length,height\nMug,mug,1,1", "no column for width"),
        (f'{HEAD},note\n{MUG},"chipped\nb,cup,red,60,60,80', "line 2: a quote is never closed"),
        (MUG, "no header"),
        pytest.param(HEAD + f"\n{MUG}" * 201, "over 200 objects", id="rows"),
        pytest.param(f"{HEAD}\n{MUG}" + "\n" * 2_000_000, "bytes at most", id="bytes"),
    ],
)
def test_a_faulty_table_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InstructMoveError, match=f"lab.csv.*{cause}"):
        read_inventory(written(tmp_path, text))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.yaml", "format: 2", "has format 2"),
        ("a.yaml", "", "lists no objects"),
        ("a.yaml", "- name: [a, [b]]", "line 1: expected a word"),
        ("a.yaml", "objects:\n- name: a\n  name: b", "line 2: there are two keys for name"),
        ("a.xlsx", "PK", "save its sheet as CSV"),
    ],
)
def test_another_faulty_file_names_the_cause(tmp_path, name, text, cause):
    with pytest.raises(InstructMoveError, match=cause):
        read_inventory(written(tmp_path, text, name))


def test_the_digest_follows_the_objects_and_not_how_they_are_listed(tmp_path):
    head, tin = f"{HEAD},other names", "Tin,tin,gray,60,60,40"
    first = digest(written(tmp_path, f"{head}\n{MUG}\n{tin}"))
    assert first == digest(written(tmp_path, f"{head}\n{tin}\n\n{MUG}", "sorted.csv"))
    for index, edited in enumerate((tin.replace("40", "41"), f"{tin},caddy")):
        assert first != digest(written(tmp_path, f"{head}\n{MUG}\n{edited}", f"{index}.csv"))
