"""Reads `--wording`: a built-in wording's name, or a lab's YAML file."""

import os
import re
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from instructmove_ros.errors import (
    InstructMoveError,
    check_format,
    choose,
    explain,
    prefix_errors,
    unknown,
)
from instructmove_ros.objects.importers.metadata import AssetMetadata
from instructmove_ros.tasks.spec import WORDINGS
from instructmove_ros.tasks.wording.model import MODIFIERS, ROLES, SENTENCES, VOCABULARY, Wording
from instructmove_ros.tasks.wording.templates import Word
from instructmove_ros.tasks.wording.validation import KEYS, MAX_BYTES, validated
from instructmove_ros.utils.files import read_bounded
from instructmove_ros.utils.paths import beside
from instructmove_ros.utils.yaml_file import error_at, yaml_nodes

_QUOTE = "put quotes around text that begins with a slot, has a colon, or stands in [ ] or { }"
_REMEDIES = {
    r"character '\\t'": "indent with spaces",
    "while (parsing|scanning)|mapping values are not": _QUOTE,
}
_WIDE_BRACES = str.maketrans("\uff5b\uff5d", "{}")  # As a Chinese or Japanese keyboard types them.
_SECTIONS = tuple(Wording.model_fields)
_LABELS = {"nouns": "category", **{section: key for key, section in MODIFIERS.items()}}


def _built_in_name(value: object) -> str | None:
    name = re.sub("[ -]", "_", value.strip().lower()) if isinstance(value, str) else None
    return name if name in WORDINGS else None


def parse_wording(value: object) -> str | Wording:
    """A built-in name, or the wording at a path, or the one that a run or a plan has stored."""
    if isinstance(value, Wording):
        return value
    if isinstance(value, dict):
        return validated(Wording.checked(value, ""))
    if name := _built_in_name(value):
        return name
    path = Path(str(value).strip()).expanduser()
    if not _is_path(path, Path()):
        raise unknown("wording", value, (*WORDINGS, "or a YAML file"))
    return read_wording(path)


def own_wording(value: str) -> Wording:
    """Reads the wording at a path, for a command that takes no built-in one."""
    if _built_in_name(value) or not value.strip():
        raise InstructMoveError(
            f"{value!r} is no wording file; for the built-in English, name a file "
            "with the one line 'language: English'"
        )
    return read_wording(Path(value.strip()).expanduser())


def wording_beside(file: Path, value: object) -> object:
    """A wording as a plan or a protocol gives it, with a path followed from that file's folder."""
    is_path = isinstance(value, str) and _is_path(Path(value.strip()), file.parent)
    return str(beside(file, value)) if is_path and not _built_in_name(value) else value


def _is_path(name: Path, folder: Path) -> bool:
    """Whether it is meant as a file, and not as a built-in wording that was misspelt."""
    return bool(name.suffix) or len(name.parts) > 1 or os.path.isfile(folder / name)  # noqa: PTH113


def read_wording(path: Path) -> Wording:
    try:
        data = read_bounded(path, 3 * MAX_BYTES)
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except OSError as error:
        raise InstructMoveError(explain(error)) from None
    except UnicodeDecodeError:
        raise InstructMoveError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    try:
        with yaml_nodes(path, text) as root:
            fields = _fields(root)
    except InstructMoveError as error:
        for words, remedy in _REMEDIES.items():
            if re.search(words, str(error)):
                raise InstructMoveError(f"{error}; {remedy}") from None
        raise
    stem = re.sub(r"@[0-9a-f]{8}$", "", _normal(path.stem))
    with prefix_errors(str(path)):
        return validated(Wording.checked({"name": stem[:60]} | fields, ""))


def _fields(root: yaml.Node | None) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    items = _items(root, "")
    if "format" in items:
        check_format("it", _text(items.pop("format")), 1)
    for key, node in items.items():
        if key in (*SENTENCES, *VOCABULARY):
            entries = {name: _synonyms(value, key) for name, value in _items(node, key).items()}
            fields[key] = {name: words for name, words in sorted(entries.items()) if words}
        elif key in Wording.model_fields:
            fields[key] = _synonyms(node, key) if key == "phrase" else _text(node) or None
        else:
            nested = f"put {key} under templates"
            raise error_at(node, nested if key in ROLES else str(unknown("key", key, _SECTIONS)))
    return {key: value for key, value in fields.items() if value}


def _items(node: yaml.Node | None, section: str) -> dict[str, yaml.Node]:
    """A mapping's values, by their keys as the section spells them. A blank one has none."""
    if isinstance(node, yaml.ScalarNode) and not node.value and section:
        return {}
    if not isinstance(node, yaml.MappingNode):
        example = {"": "templates:", "templates": "pick:", "generic": "pick:"}.get(section)
        raise error_at(node, f"expected lines such as '{example or 'key: value'}'")
    items = {}
    for key_node, value in node.value:
        try:
            key = _key(_text(key_node), section)
        except InstructMoveError as error:
            raise error_at(key_node, str(error)) from None
        if key in items:
            raise error_at(key_node, f"{key} is set twice; keep one")
        items[key] = value
    return items


def _key(text: str, section: str) -> str:
    if section in _LABELS:
        return str(getattr(AssetMetadata.from_user({_LABELS[section]: text}), _LABELS[section]))
    if section in KEYS:
        return choose("key", re.sub("[_-]", " ", text), KEYS[section])
    if section in SENTENCES:
        with suppress(InstructMoveError):
            return choose("verb", text, ROLES)
    return text if section else text.lower().replace("colour", "color")


def _synonyms(node: yaml.Node, section: str) -> list[Word]:
    """One word or a list of them. A blank is left out, as one that is yet to be translated."""
    nodes = node.value if isinstance(node, yaml.SequenceNode) else [node]
    has_forms = section not in SENTENCES
    words = (
        dict(sorted(_forms(each).items()))
        if has_forms and isinstance(each, yaml.MappingNode)
        else _text(each)
        for each in nodes
    )
    return [word for word in words if word]


def _forms(node: yaml.MappingNode) -> dict[str, str]:
    """A word's forms. Nested keys are joined, so `acc: {f: ...}` is `acc f: ...`."""
    forms: dict[str, str] = {}
    for key, value in _items(node, "forms").items():
        if node.flow_style and not value.value:  # As YAML reads `{noun}`.
            raise error_at(value, f"{key} has no text; give it some, or {_QUOTE}")
        if not all(tag.isidentifier() for tag in key.split()):
            raise error_at(value, f"{key!r:.40} is not the name of a form; {_QUOTE}")
        inner = _forms(value) if isinstance(value, yaml.MappingNode) else {"": _text(value)}
        forms |= {f"{key} {tags}".strip(): text for tags, text in inner.items() if text}
    return forms


def _text(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise error_at(node, f"expected text; {_QUOTE}")
    return "" if node.tag.endswith(":null") and node.value in ("", "~") else _normal(node.value)


def _normal(text: str) -> str:
    with suppress(UnicodeError):  # JSON writes a rare character as two escapes, which YAML keeps.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16")
    return " ".join(unicodedata.normalize("NFC", text).translate(_WIDE_BRACES).split())
