"""Writes the reduced task's four meshes, and the labels that `objects import` reads."""

import argparse
from itertools import product
from pathlib import Path

import trimesh

COLORS = ("red", "blue")


def write_meshes(folder: Path) -> None:
    # Both are the same from every side, and leave the open gripper 30 mm to spare on each.
    shapes = {
        "ball": trimesh.creation.icosphere(subdivisions=2, radius=0.021),
        "can": trimesh.creation.cylinder(radius=0.02, height=0.07, sections=24),
    }
    folder.mkdir(parents=True, exist_ok=True)
    rows = ["file,category,color,mass (g),container"]
    for color, noun in product(COLORS, shapes):
        shapes[noun].export(folder / f"{color}_{noun}.stl")
        rows.append(f"{color}_{noun}.stl,{noun},{color},50,no")
    (folder / "labels.csv").write_text("\n".join(rows) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    write_meshes(parser.parse_args().folder)
