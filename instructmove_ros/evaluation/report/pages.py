"""Renders a report's HTML: `report.html`, and in a large report the pages of its long lists."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from instructmove_ros import __version__
from instructmove_ros.evaluation.audit import can_be_audited
from instructmove_ros.evaluation.report import listings, page_tables, tables
from instructmove_ros.evaluation.report.baselines import READINGS, RELIABLE
from instructmove_ros.evaluation.report.findings import Report, describe_backend
from instructmove_ros.evaluation.report.groups import group_by, policy_order
from instructmove_ros.evaluation.report.headlines import headlines, rankings
from instructmove_ros.evaluation.report.output_files import LIST_FOLDER
from instructmove_ros.evaluation.report.robofollow_tables import scores_by_band
from instructmove_ros.evaluation.report.word_scores import word_sentences
from instructmove_ros.evaluation.summary import percent
from instructmove_ros.tasks.robofollow.cells import is_robofollow

_FEW = 100
"""Up to this many trials are listed without a click, with their videos in place."""
MOST_INLINE = 2000
"""With more trials than this, the long lists get pages of their own."""
_PREVIEW = 20
"""How many of its overrides, and of its warnings, such a report then has in `report.html`."""


class Pages:
    """The HTML of a report that is to lie in the folder `out`."""

    def __init__(self, report: Report, out: Path) -> None:
        trials = sum(len(group.trials) for group in report.groups)
        self._paged = trials > MOST_INLINE
        home = out.resolve() / LIST_FOLDER if self._paged else out.resolve()
        self._lists = {
            group: listings.by_tag(list(listings.entries_of(group, home)))
            for group in report.groups
        }
        self._tables = {
            name: page_tables.without_empty_columns(table)
            for name, table in tables.tables_of(report).items()
        }
        self._warnings = _policy_warnings(report)
        self._templates = Environment(
            loader=PackageLoader(__package__),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.globals |= _globals(report) | {
            "lists": self._lists,
            "few": trials <= _FEW,
            "paged": self._paged,
        }

    def main(self) -> Iterator[str]:
        overrides, limit = self._tables["overrides"], _PREVIEW if self._paged else None
        return self._templates.get_template("page.html.jinja").generate(
            href=(f"{LIST_FOLDER}/{{}}.html" if self._paged else "#{}").format,
            tables=self._tables | {"overrides": replace(overrides, rows=overrides.rows[:limit])},
            override_count=len(overrides.rows),
            policy_warnings=self._warnings,
            listed_warnings=self._warnings[:limit],
        )

    def further(self) -> Iterator[tuple[str, Iterator[str]]]:
        """The name and text of each page in `LIST_FOLDER`. A small report has none."""
        if not self._paged:
            return
        for group, lists in self._lists.items():
            for tag, entries in lists.items():
                name = listings.anchor_of(group, tag)
                pages = listings.paginate(name, entries, listings.seeds_of)
                yield from self._render(pages, kind="trials", group=group, tag=tag)
        overrides = self._tables["overrides"]
        for kind, items in (("overrides", overrides.rows), ("warnings", self._warnings)):
            if len(items) > _PREVIEW:
                yield from self._render(listings.paginate(kind, items), kind=kind, table=overrides)

    def _render(
        self, pages: list[listings.ListPage], **context: Any
    ) -> Iterator[tuple[str, Iterator[str]]]:
        template, href = self._templates.get_template("list_page.html.jinja"), "{}.html".format
        for page in pages:
            yield page.file, template.generate(pages=pages, page=page, href=href, **context)


def _globals(report: Report) -> dict[str, Any]:
    return {
        "report": report,
        "headlines": headlines(report),
        "word_sentences": word_sentences(report.summary.words),
        "rankings": rankings(report.summary.comparisons),
        "funnels": group_by(
            (g for g in report.tested if g.counted and not is_robofollow(g.task)),
            lambda group: (group.task, group.setting),
        ),
        "is_unaudited": not report.summary.audits
        and any(
            result.tracking == "rgbd" and can_be_audited(result)
            for group in report.tested
            for result in group.counted
        ),
        "policies": sorted({group.policy for group in report.groups}, key=policy_order),
        "robofollow": scores_by_band(report, "paper"),
        "version": __version__,
        "anchor_of": listings.anchor_of,
        "describe_backend": describe_backend,
        "percent": percent,
        "pieces_for_paper": page_tables.pieces_for_paper,
        "replace": replace,
        "LIST_FOLDER": LIST_FOLDER,
        "STAGES": tables.STAGES,
        "READINGS": READINGS,
        "RELIABLE": RELIABLE,
    }


def _policy_warnings(report: Report) -> list[tuple[str, str]]:
    found = (
        (group.policy, warning)
        for group in report.tested
        for result in group.counted
        for warning in (result.timing.warnings if result.timing else ())
    )
    return list(dict.fromkeys(found))
