"""Makes a dataset card of an export's README."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING

import yaml

from instructmove_ros.data.export.assembly import Contribution, Totals
from instructmove_ros.data.export.card.arguments import Arguments, command, typed
from instructmove_ros.data.export.card.inputs import FOLDER, Inputs
from instructmove_ros.data.export.card.origins import Origin, OriginFinder, describe_versions
from instructmove_ros.data.export.provenance import is_private
from instructmove_ros.data.export.recipes.quoting import code_span
from instructmove_ros.data.export.recipes.writing import template_environment
from instructmove_ros.data.manifest import SOURCES_PATH, Manifest
from instructmove_ros.utils.parallel.consistency import all_versions

if TYPE_CHECKING:
    from instructmove_ros.data.export.exporter import ExportOptions

_NOT_AS_THEY_ARE = ("wanted", "cap", "weight", "instructions", "workers")


@dataclass(frozen=True)
class _Source:
    number: int
    contribution: Contribution
    origins: list[Origin]

    @property
    def place(self) -> str:
        return _place(self.number)

    @property
    def name(self) -> str:
        """In Markdown. Empty if it would name the user."""
        path = self.contribution.source.path.resolve()
        return "" if is_private(path) else code_span(path.name)

    @property
    def is_generated(self) -> bool:
        return all(origin.kind == "generated" for origin in self.origins)


def write_card(folder: Path, manifest: Manifest, options: "ExportOptions", totals: Totals) -> None:
    """Puts front matter before the README's recipes, and the sources after them."""
    inputs = Inputs()
    finder = OriginFinder(inputs, options.wanted, options.instructions)
    sources = [
        _Source(number, contribution, finder.origins(contribution, _place(number)))
        for number, contribution in enumerate(totals.contributions, 1)
        if contribution.exported
    ]
    generated = [source for source in sources if source.is_generated]
    arguments = _export_arguments(manifest, options, inputs)
    exports = [_export(each, arguments, inputs) for each in (generated, sources)]
    environment = template_environment(manifest)
    environment.filters.update(code=code_span)
    card = environment.get_template("card.md.jinja").render(
        sources=sources,
        generated=generated,
        totals=totals,
        options=options,
        export_generated=exports[0],
        export_all=exports[1],
        inputs=FOLDER if inputs.files else "",
        versions=describe_versions(all_versions()),
        sources_path=SOURCES_PATH,
    )
    readme = folder / "README.md"
    recipes = readme.read_text(encoding="utf-8")
    readme.write_text(f"{_front_matter(manifest, options)}\n{recipes}\n{card}", encoding="utf-8")
    for path, text in inputs.files.items():
        (folder / "meta" / path).parent.mkdir(exist_ok=True)
        (folder / "meta" / path).write_text(text, encoding="utf-8")


def _place(number: int) -> str:
    return f"runs/{number}"


def _front_matter(manifest: Manifest, options: "ExportOptions") -> str:
    """As lerobot writes it, but for the licence, which is the authors' to choose."""
    is_lerobot = options.format.startswith("lerobot")
    tags = ["instructmove", manifest.robot]
    matter: dict[str, object] = {"task_categories": ["robotics"], "tags": tags}
    if is_lerobot:
        tags.insert(0, "LeRobot")
        matter["configs"] = [{"config_name": "default", "data_files": "data/*/*.parquet"}]
    return f"---\n{yaml.safe_dump(matter, sort_keys=False)}---\n"


def _export_arguments(manifest: Manifest, options: "ExportOptions", inputs: Inputs) -> Arguments:
    values = {field.name: getattr(options, field.name) for field in fields(options)}
    values |= {"size": manifest.image_size}
    # The filter's `tasks`, `splits` and `verdicts` are typed without their last letter.
    values |= {name.removesuffix("s"): value for name, value in vars(options.wanted).items()}
    return typed({key: v for key, v in values.items() if key not in _NOT_AS_THEY_ARE}, inputs)


def _export(sources: Sequence[_Source], arguments: Arguments, inputs: Inputs) -> str:
    rewritten = [
        {"mcap_path": f"../{path}", "instruction": text}
        for source in sources
        for origin in source.origins
        for path, text in origin.instructions.items()
    ]
    if rewritten:
        arguments = arguments | {"instructions": inputs.add_json("rewritten", rewritten)}
    mixing, is_weighted = [], len({each.contribution.source.weight for each in sources}) > 1
    for each in sources:
        cap, weight = each.contribution.source.cap, each.contribution.source.weight
        if cap:
            mixing.append(f"--cap {each.place} {cap}")
        if is_weighted and weight > 1:
            mixing.append(f"--weight {each.place} {weight}")
    words = ["instructmove", "export", *(each.place for each in sources)]
    return command(words, arguments, *mixing, "--out data")
