"""RoboFollow's scene-by-level tables."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from instructmove_ros.evaluation.report.findings import Report
from instructmove_ros.evaluation.report.robofollow import CellScores, MeanScores
from instructmove_ros.evaluation.report.table_cells import number, under
from instructmove_ros.evaluation.report.table_formats import Cell, Table, TableRow

_CONSTANT, _BLIND = "best constant action", "blind baseline"


class CellEntry(NamedTuple):
    """A policy's or a baseline's scores in one cell: an entry in the table and the chart."""

    cell: CellScores
    baseline: str
    """Empty for the policy's own."""
    means: MeanScores

    @property
    def scene(self) -> str:
        return self.cell.task.removeprefix("robofollow/").rpartition("/")[0] or "all"

    @property
    def level(self) -> str:
        return self.cell.task.rpartition("/")[2]


def robofollow_tables(report: Report) -> Iterator[Table]:
    yield from (_by_level(report, rule) for rule in ("paper", "strict"))
    rows = []
    for cell, baseline, _ in _flat(report, "paper"):
        if baseline == _CONSTANT and (best := cell.constant):
            cells = {"task": Cell(cell.task), "action": Cell(best.words, tone="words")}
            rows.append(report.row_of_any_language(cell, cells | _cells(best, "")))
    note = (
        "One motion, done perfectly whatever the instruction. Its scores by the paper's rule are "
        "worked out from the goals of the tasks that were played, not measured."
    )
    yield Table("robofollow-constant", "The best constant action", note, rows)


def scores_by_band(report: Report, rule: str) -> dict[str, list[CellEntry]]:
    """The scores by band. A cell's baselines come from the run that played the most of it."""
    bands = defaultdict(list)
    for cell in report.summary.robofollow:
        band = report.row_of_any_language(cell, {}).band
        bands[band].append(CellEntry(cell, "", getattr(cell, rule)))
    for band, own in bands.items():
        baselines = {}
        for cell in sorted((s.cell for s in own), key=lambda c: (c.labels, c.episodes)):
            if cell.blind and cell.language != "swapped":
                baselines[_BLIND, cell.task] = CellEntry(cell, _BLIND, getattr(cell.blind, rule))
            if cell.constant and rule == "paper":
                baselines[_CONSTANT, cell.task] = CellEntry(cell, _CONSTANT, cell.constant)
        bands[band] = sorted([*own, *baselines.values()], key=_order)
    return dict(bands)


def _order(score: CellEntry) -> tuple[object, ...]:
    cell = score.cell
    who = () if score.baseline else (cell.policy, cell.language != "given", cell.language)
    return score.scene, score.baseline, who, score.level


def _flat(report: Report, rule: str) -> Iterator[CellEntry]:
    return (score for band in scores_by_band(report, rule).values() for score in band)


def _by_level(report: Report, rule: str) -> Table:
    rows: dict[object, TableRow] = {}
    for score in _flat(report, rule):
        cell = score.cell
        who = (score.baseline, "") if score.baseline else (cell.policy, cell.language)
        heading = {"scene": score.scene, "policy": who[0], "language": who[1]}
        row = report.row_of_any_language(cell, heading)
        link = "" if score.baseline else report.group(cell.task, cell.policy, cell).anchor
        cells = _cells(score.means, link) | ({} if score.baseline else {"trials": _trials(score)})
        rows.setdefault((row.band, score.scene, who), row).cells.update(under(score.level, cells))
    title = "RoboFollow by the " + ("paper's rule" if rule == "paper" else "strict rule")
    note = (
        "In percent, as the judge had them. Intent (IS) and Execution (ES) are means over "
        "episodes; the Completion Rate (CR) is taken for each task, then equally over the tasks. "
        "An unknown counts as 0."
    )
    if any(cell.labels < (cell.labels_in_cell or 0) for cell in report.summary.robofollow):
        note += " Not every task was played, so these do not compare with published scores."
    if rule == "strict":
        note += " The constant action is worked out for the paper's rule alone."
    return Table(
        f"robofollow-{rule}", title, note, list(rows.values()), ("scene", "policy", "language")
    )


def _cells(means: MeanScores, link: str) -> dict[str, Cell]:
    values = {"IS": means.intent, "ES": means.execution, "CR": means.completion}
    return {name: number(100 * value, ".1f", link) for name, value in values.items()}


def _trials(score: CellEntry) -> Cell:
    cell, unknown = score.cell, score.means.unknown
    details = [f"{unknown} unknown"] if unknown else []
    if cell.labels < (cell.labels_in_cell or 0):
        details.append(f"{cell.labels} of {cell.labels_in_cell} tasks")
    numbers = {"": cell.episodes, "unknown": unknown, "tasks": cell.labels}
    return Cell(str(cell.episodes), tuple(details), {**numbers}, tone="dim")
