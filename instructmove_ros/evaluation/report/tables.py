"""The report's tables. A cell's link is to the trials behind it."""

from collections.abc import Iterator

from instructmove_ros.evaluation.report import table_cells as cell
from instructmove_ros.evaluation.report.baselines import READINGS
from instructmove_ros.evaluation.report.findings import Report
from instructmove_ros.evaluation.report.groups import TrialGroup, group_by
from instructmove_ros.evaluation.report.quality_tables import quality_tables
from instructmove_ros.evaluation.report.robofollow_tables import robofollow_tables
from instructmove_ros.evaluation.report.sim_to_real import SimToReal
from instructmove_ros.evaluation.report.statistics import ALPHA
from instructmove_ros.evaluation.report.table_cells import Cells, under
from instructmove_ros.evaluation.report.table_formats import Cell, Table, TableRow
from instructmove_ros.evaluation.report.word_scores import WORD_READINGS
from instructmove_ros.evaluation.summary import Rates
from instructmove_ros.tasks.judge.world_state import PICK_STAGES
from instructmove_ros.tasks.robofollow.cells import is_robofollow

STAGES = {"reach_pick": "Reach", "lift_pick": "Lift", "reach_place": "Over", "place": "Place"}

_RULES = ("paper", "strict")
_COUNTS = "Counts have their percentage and its 95% Wilson interval. An unknown counts as not met."


def tables_of(report: Report) -> dict[str, Table]:
    """All the tables, by name. One with nothing to say has no rows."""
    tables = (
        *(_by_stage(report, rule) for rule in _RULES),
        *robofollow_tables(report),
        _success(report),
        words_table(report),
        _templates(report),
        _language(report),
        _comparisons(report),
        _sim_to_real(report),
        _sim_to_real_points(report),
        *quality_tables(report),
        _stages(report),
    )
    return {table.name: table for table in tables}


def _by_stage(report: Report, rule: str) -> Table:
    """A row for each policy, with each task's stages side by side."""
    groups = (g for g in report.groups if g.setting.names_the_goal and not is_robofollow(g.task))
    # The paper has no rule for a lab's own stages.
    groups = (g for g in groups if getattr(g.summary, rule) or not g.summary.strict)
    rows = []
    for (policy, setting), tasks in group_by(groups, lambda g: (g.policy, g.setting)).items():
        rows.append(report.row(setting, {"policy": policy}))
        for group in tasks:
            stages = getattr(group.summary, rule).items()
            cells = {STAGES.get(s, s): cell.rate(met, group.anchor) for s, met in stages}
            rows[-1].cells.update(under(group.task, cells))
    title = "Stages by the " + ("paper's rule" if rule == "paper" else "strict rule")
    over = any("reach_place" in getattr(group.summary, rule) for group in report.groups)
    legend = f"Over is the stage reach_place. {_COUNTS}" if over else _COUNTS
    return Table(f"stages-{rule}", title, f"As the judge had them. {legend}", rows)


def _success(report: Report) -> Table:
    tests = {report.group(a.task, a.policy, a): a for a in report.summary.answers}
    rows = []
    for group in report.groups:
        task, test = group.summary, tests.get(group)
        cells = {
            "success": cell.rate(task.success, group.anchor),
            "automatic": cell.rate(task.automatic, group.anchor),
            "void": cell.number(task.void),
            "chance": cell.fraction(task.chance),
            "blind": cell.rate(task.blind.success if task.blind else None),
        }
        if test:
            cells["blind"] = cell.rate(test.blind)
            cells["p (Holm)"] = cell.p_value(test.p_holm)
            cells["does as told"] = Cell(READINGS[test.reading], tone=test.reading)
        rows.append(report.row_of(group, cells))
    note = (
        "Success is every strict stage, after the operator's overrides; automatic is before them. "
        f"The p-value is of success against chance. {_COUNTS}"
    )
    return Table("success", "Success against chance", note, rows)


def words_table(report: Report) -> Table:
    rows = []
    for score in report.summary.words:
        group = report.group(score.task, score.policy, score)
        cells: Cells = {
            "word": score.word,
            "chose rightly": cell.rate(score.right, group.anchor),
            "no choice": cell.number(score.no_choice),
            "chance": cell.fraction(score.chance),
            "p (Holm)": cell.p_value(score.p_holm),
            "uses it": Cell(WORD_READINGS[score.reading], tone=score.reading),
        }
        rows.append(report.row_of(group, cells))
    note = (
        "How often the chosen object or container fitted each kind of word, whether or not the "
        "trial succeeded. Chance is what a policy can expect if it ignores that word and reads the "
        "others. A relation includes its anchor. Trials with no known choice are left out. The "
        "test is exact and one-sided. Counts have their percentage and its 95% Wilson interval."
    )
    return Table("words", "Which words it uses", note, rows, ("policy", "task", "word"))


def _templates(report: Report) -> Table:
    rows = []
    for score in report.summary.templates:
        group = report.group(score.task, score.policy, score)
        cells = {
            "template": Cell(score.template, tone="words"),
            "success": cell.rate(score.success, group.anchor),
            "p (Holm)": cell.number(None) if score.p_holm is None else cell.p_value(score.p_holm),
        }
        rows.append(report.row_of(group, cells))
    note = (
        "Each template had other scenes. The p-value is Fisher's, two-sided, against the task's "
        f"other templates together. {_COUNTS}"
    )
    return Table("templates", "Success by template", note, rows, ("policy", "task", "template"))


def _language(report: Report) -> Table:
    def all_but_language(group: TrialGroup) -> object:
        return group.policy, group.task, group.setting.model_copy(update={"language": ""})

    scored = (group for group in report.groups if group.summary.any_object)
    families = group_by(scored, all_but_language).values()
    changed = [f for f in families if any(group.setting.language != "given" for group in f)]
    rows = []
    for group, rule in ((g, rule) for family in changed for rule in _RULES for g in family):
        setting, heading = group.setting, {"policy": group.policy, "task": group.task, "rule": rule}
        row = report.row_of_any_language(setting, heading | {"language": setting.language})
        for span, rates in _objects(group):
            stages = getattr(rates, rule)
            met = {STAGES[s]: cell.rate(stages.get(s), group.anchor) for s in PICK_STAGES}
            row.cells.update(under(span, met))
        rows.append(row)
    note = (
        "Under swapped, the target is the newly named object. Under generic, empty and absent it "
        f"is not named, so a policy that still lifts something is acting on the scene. {_COUNTS}"
    )
    return Table(
        "language", "When the words change", note, rows, ("policy", "task", "rule", "language")
    )


def _objects(group: TrialGroup) -> Iterator[tuple[str, Rates]]:
    task = group.summary
    kinds = {"target": task, "any object": task.any_object, "first named": task.original}
    return ((name, rates) for name, rates in kinds.items() if rates)


def _comparisons(report: Report) -> Table:
    rows = []
    overridden = any(group.summary.overridden for group in report.groups)
    for each in report.summary.comparisons:
        cells: dict[str, Cell | str] = {"task": each.task}
        for side, policy, success in zip("AB", each.policies, each.success, strict=True):
            anchor = report.group(each.task, policy, each).anchor
            cells |= {side: policy, f"{side} success": cell.rate(success, anchor)}
        low, high = (100 * limit for limit in each.interval)
        how = ["paired" if each.test == "McNemar" else "unpaired"]
        how += [f"{each.left_out} left out"] if each.left_out else []
        cells["lead, points"] = cell.estimate(100 * each.difference, (low, high), "+z.0f")
        cells["test"] = Cell(each.test, tuple(how))
        cells["p"] = cell.p_value(each.p)
        if overridden:
            cells["p, automatic"] = cell.p_value(each.p_automatic)
        cells["p (Holm)"] = cell.p_value(each.p_holm)
        better = each.p_holm < ALPHA
        cells["A is better"] = Cell("yes", tone="yes") if better else Cell("unclear", tone="dim")
        rows.append(report.row(each, cells))
    note = (
        "Exact two-sided tests of success after the operator's overrides, an unknown counting as a "
        "failure. McNemar's uses the scenes that both played; Fisher's is used where under half "
        "were shared. A's lead has Newcombe's 95% interval, uncorrected. A is called better if p "
        f"is under {ALPHA} after Holm's correction, over {len(rows)} in all."
    )
    return Table("comparisons", "Policy against policy", note, rows, ("task", "A", "B"))


def _sim_to_real_row(report: Report, transfer: SimToReal, cells: Cells) -> TableRow:
    rig, sim = transfer.rig, transfer.sim
    band = f"{report.describe(rig)}; against {report.describe(sim)}"
    conditions = dict(rig) | {"sim tracking": sim.tracking, "sim setup": sim.setup}
    return TableRow(band, conditions | {"sim rig": sim.rig}, under("", cells))


def _sim_to_real(report: Report) -> Table:
    rows = []
    for transfer in report.summary.sim_to_real:
        for each in transfer.measures:
            cells = {
                "task": Cell(each.task or "all"),
                "points": cell.number(each.points),
                "Pearson r": cell.estimate(each.pearson, each.pearson_interval, "z.2f"),
                "MMRV": cell.number(each.mmrv, ".3f"),
                "same outcome": cell.rate(each.agreement),
                "caution": Cell(each.caution, tone="dim"),
            }
            rows.append(_sim_to_real_row(report, transfer, cells))
    note = (
        "A point is one policy's success on one task. MMRV, the mean maximum rank violation, is 0 "
        "if simulation ranks the policies as the rig does, and 1 at worst; for all tasks it is the "
        "mean of theirs, and r also reflects which tasks are hard. Same outcome is over the scenes "
        "that both played."
    )
    return Table("sim-to-real", "Simulation against the rig", note, rows)


def _sim_to_real_points(report: Report) -> Table:
    rows = []
    for transfer in report.summary.sim_to_real:
        for point in transfer.points:
            sim = report.group(point.task, point.policy, transfer.sim).anchor
            rig = report.group(point.task, point.policy, transfer.rig).anchor
            cells = {
                "policy": Cell(point.policy),
                "task": Cell(point.task),
                "in simulation": cell.rate(point.sim, sim),
                "on the rig": cell.rate(point.rig, rig),
                "same outcome": cell.rate(point.agreement, rig),
                "only in simulation": cell.number(point.only_sim, link=sim),
                "only on the rig": cell.number(point.only_rig, link=rig),
            }
            rows.append(_sim_to_real_row(report, transfer, cells))
    note = f"The last three columns are of the scenes that both played. {_COUNTS}"
    return Table("sim-to-real-points", "Success in simulation and on the rig", note, rows)


def _stages(report: Report) -> Table:
    rows = [
        report.row_of(group, {"object": name, "rule": rule, "stage": stage, "met": cell.rate(met)})
        for group in report.groups
        for name, rates in _objects(group)
        for rule in _RULES
        for stage, met in getattr(rates, rule).items()
    ]
    return Table("stages", "Every stage", _COUNTS, rows)
