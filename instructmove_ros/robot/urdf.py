"""Reads the part of URDF that this package's own robot descriptions use."""

from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial.transform import Rotation

from instructmove_ros.geometry import BOX_CORNERS, Array, transform
from instructmove_ros.utils.paths import share_path


@dataclass(frozen=True, eq=False)
class Geometry:
    """A link's visual or collision shape."""

    kind: str
    """`box`, `cylinder` (along z) or `mesh`."""
    origin: Array
    vertices: Array
    """The mesh's vertices, or the corners of the primitive's bounding box."""
    faces: Array | None
    rgba: Array | None

    @property
    def size(self) -> Array:
        return np.ptp(self.vertices, axis=0)


@dataclass(frozen=True, eq=False)
class Link:
    """A link, with the joint that attaches it to its parent. Every joint moves on local +z."""

    name: str
    parent: str
    joint: str
    kind: str
    """`fixed`, `revolute` or `prismatic`."""
    origin: Array
    lower: float
    upper: float
    effort: float
    speed: float
    mass: float
    center_of_mass: Array
    inertia: Array
    visuals: tuple[Geometry, ...]
    collisions: tuple[Geometry, ...]


def read_links(path: Path) -> dict[str, Link]:
    """Read every link but the root, by name, parents first."""
    root = ElementTree.parse(path).getroot()
    colors = {m.attrib["name"]: _numbers(m, "color", "rgba") for m in root.findall("material")}
    elements = {link.attrib["name"]: link for link in root.findall("link")}
    joints = root.findall("joint")
    links = (_link(joint, elements[_text(joint, "child", "link")], colors) for joint in joints)
    return {link.name: link for link in links}


def mesh_path(uri: str) -> Path:
    return share_path(uri.removeprefix("package://instructmove_ros/"))


def _link(joint: Element, link: Element, colors: dict[str, Array]) -> Link:
    inertia = [
        [float(_text(link, "inertial/inertia", "i" + "".join(sorted(a + b)))) for b in "xyz"]
        for a in "xyz"
    ]
    return Link(
        name=link.attrib["name"],
        parent=_text(joint, "parent", "link"),
        joint=joint.attrib["name"],
        kind=joint.attrib["type"],
        origin=_origin(joint),
        lower=float(_text(joint, "limit", "lower")),
        upper=float(_text(joint, "limit", "upper")),
        effort=float(_text(joint, "limit", "effort")),
        speed=float(_text(joint, "limit", "velocity")),
        mass=float(_text(link, "inertial/mass", "value")),
        center_of_mass=_numbers(link, "inertial/origin", "xyz"),
        inertia=np.array(inertia),
        visuals=tuple(_shape(element, colors) for element in link.findall("visual")),
        collisions=tuple(_shape(element, colors) for element in link.findall("collision")),
    )


def _shape(element: Element, colors: dict[str, Array]) -> Geometry:
    (geometry,) = element.findall("geometry/*")
    faces = None
    if geometry.tag == "mesh":
        vertices, faces = _mesh(mesh_path(geometry.attrib["filename"]))
    elif geometry.tag == "cylinder":
        diameter = 2 * float(geometry.attrib["radius"])
        vertices = BOX_CORNERS * (diameter, diameter, float(geometry.attrib["length"]))
    else:
        vertices = BOX_CORNERS * _numbers(element, "geometry/box", "size")
    rgba = colors.get(_text(element, "material", "name"))
    return Geometry(geometry.tag, _origin(element), vertices, faces, rgba)


def _mesh(path: Path) -> tuple[Array, Array]:
    """Read one of our plain OBJ files, without trimesh, which is slow for a node to import."""
    rows = [line.split() for line in path.read_text().splitlines() if line]
    vertices, faces = ([rest for first, *rest in rows if first == kind] for kind in "vf")
    return np.array(vertices, float), np.array(faces, int) - 1


def _origin(element: Element) -> Array:
    rotation = Rotation.from_euler("xyz", _numbers(element, "origin", "rpy")).as_matrix()
    return transform(_numbers(element, "origin", "xyz"), rotation)


def _text(element: Element, path: str, attribute: str, default: str = "0") -> str:
    child = element.find(path)
    return default if child is None else child.get(attribute, default)


def _numbers(element: Element, path: str, attribute: str) -> Array:
    return np.array(_text(element, path, attribute, "0 0 0").split(), float)
