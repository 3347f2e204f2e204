"""The tables of what went wrong: failures, unknowns, warnings, overrides and the audit."""

from collections.abc import Iterator
from dataclasses import replace

from instructmove_ros.data.result import Override, Result, outcome_name
from instructmove_ros.evaluation.report import table_cells as cell
from instructmove_ros.evaluation.report.causes import count_failures, main_cause
from instructmove_ros.evaluation.report.findings import Report
from instructmove_ros.evaluation.report.groups import TrialGroup
from instructmove_ros.evaluation.report.table_cells import Cells, under
from instructmove_ros.evaluation.report.table_formats import Cell, Table, TableRow
from instructmove_ros.evaluation.summary import OVERRULED


def quality_tables(report: Report) -> Iterator[Table]:
    yield from (_failures(report), _quality(report), _audit(report), _overrides(report))


def _failures(report: Report) -> Table:
    seen = count_failures(report.summary.tasks)
    rows = []
    for group in report.groups if seen else ():
        task = group.summary
        cells = {"main cause": _main_cause(group)}
        cells["trials"] = cell.number(task.episodes, link=group.anchor)
        for kind, _ in seen.most_common():
            count, link = task.failures.get(kind, 0), f"{group.anchor}-{kind}"
            cells[kind.replace("_", " ")] = cell.share(count, task.episodes, link)
        rows.append(report.row_of(group, cells))
    note = "A failed trial is of one kind. Percentages are of all the row's trials."
    if OVERRULED in seen:
        note += " Overruled is a failure that only the operator saw."
    return Table("failures", "Kinds of failure", note, rows)


def _main_cause(group: TrialGroup) -> Cell:
    cause = main_cause([group.summary])
    return Cell(", ".join(cause.kinds).replace("_", " ") if cause else "")


def _quality(report: Report) -> Table:
    rows = []
    for group in report.groups:
        task, played = group.summary, group.summary.episodes + group.summary.void
        void = cell.share(task.void, played, f"{group.anchor}-void")
        cells = {
            "played": cell.number(played, link=group.anchor),
            "void": replace(void, text=str(task.void)),  # Its rate is of another total.
            "counted": cell.number(task.episodes),
        }
        counts = task.automatic.unknown, task.warned, task.overridden
        for name, count in zip(("unknown", "warned", "overridden"), counts, strict=True):
            cells[name] = cell.share(count, task.episodes, f"{group.anchor}-{name}")
        rows.append(report.row_of(group, cells))
    note = (
        "Percentages are of the counted trials. A void trial is not counted, and is played again. "
        "Unknown: the judge lost sight of an object, or the trial was cut short. Warned: tracking "
        "found something wrong with the scene or a camera. Overridden: the operator changed the "
        "outcome."
    )
    return Table("quality", "Unknowns, warnings, overrides and voids", note, rows)


def _audit(report: Report) -> Table:
    rows = []
    for audit in report.summary.audits:
        counts = audit.counts
        cells: Cells = {
            "folder": audit.folder or "this one",
            "agreement": cell.rate(audit.rate),
            "false successes": cell.number(counts["success"]["failure"]),
            "false failures": cell.number(counts["failure"]["success"]),
            "unknown, but a success": cell.number(counts["unknown"]["success"]),
            "unknown, but a failure": cell.number(counts["unknown"]["failure"]),
            "person could not tell": cell.number(sum(each["unknown"] for each in counts.values())),
            "audited": cell.number(audit.audited),
            "out of": cell.number(audit.population),
        }
        rows.append(TableRow("", {}, under("", cells)))
    note = (
        "A person judged a random sample without seeing the verdict or the policy. Agreement is "
        "among the trials on which both could tell, with its 95% Wilson interval. A false success "
        "is one that the person saw fail, and a false failure one that they saw succeed. Unknown "
        "is the judge's verdict. Overrides play no part."
    )
    return Table("audit", "The judge against a person", note, rows, ("folder",))


def _overrides(report: Report) -> Table:
    rows = [
        report.row(group.setting, _override(group, result, result.override))
        for group in report.groups
        for result, _ in group.trials
        if result.override and (result.void or result.overridden or result.earlier_overrides)
    ]
    note = "Each with its reason. Blind: a plan still hid the policy's name."
    return Table("overrides", "Overridden and void trials", note, rows, ("policy", "trial"))


def _override(group: TrialGroup, result: Result, override: Override) -> Cells:
    link = f"{group.anchor}-{'void' if result.void else 'overridden'}"
    cells: dict[str, Cell | str] = {
        "policy": group.policy,
        "trial": Cell(result.name, link=link if result.void or result.overridden else group.anchor),
        "instruction": Cell(result.instruction, tone="words"),
        "judge": outcome_name(result.outcome),
        "operator": "" if result.voided_automatically else override.outcome,
        "counted as": override.outcome,
        "reason": Cell(override.reason, tone="words"),
        "time": override.time or "",
        "blind": {True: "yes", False: "no", None: ""}[override.blind],
    }
    if earlier := [f"{o.outcome}: {o.reason}" for o in result.earlier_overrides]:
        cells["said before"] = Cell("; ".join(earlier), tone="words")
    return cells
