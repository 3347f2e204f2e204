"""The report's tables. A cell's link is to the trials behind it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from instructmove_ros.judge.failure import FAILURES
from instructmove_ros.judge.moment import PICK_STAGES
from instructmove_ros.trials.reporting.answers import READINGS
from instructmove_ros.trials.reporting.cells import estimate, number, p_value, rate, row, share
from instructmove_ros.trials.reporting.findings import Report
from instructmove_ros.trials.reporting.formats import Cell, Row, Table
from instructmove_ros.trials.reporting.sources import Group, collect, is_robofollow
from instructmove_ros.trials.reporting.statistics import ALPHA
from instructmove_ros.trials.summary import OVERRULED, Rates

RULES = ("strict", "paper")
STAGES = {"reach_pick": "Reach", "lift_pick": "Lift", "reach_place": "Over", "place": "Place"}

_COUNTS = "Counts, with the percentage and its 95% Wilson interval. An unknown counts as not met."


def tables_of(report: Report) -> dict[str, Table]:
    """Those that have something to say, by name."""
    tables = (
        _success(report),
        *(_by_stage(report, rule) for rule in reversed(RULES)),
        _language(report),
        _comparisons(report),
        *_sim_to_real(report),
        _failures(report.groups),
        _quality(report.groups),
        _overrides(report.groups),
        _stages(report.groups),
    )
    return {table.name: table for table in tables}


def _success(report: Report) -> Table:
    answers = {report.group(a.task, a.policy, a): a for a in report.findings.answers}
    rows = []
    for group in report.groups:
        task, answer = group.summary, answers.get(group)
        blind = answer.blind if answer else task.blind.success if task.blind else None
        cells = {
            "success": rate(task.success, group.anchor),
            "automatic": rate(task.automatic, group.anchor),
            "chance": number(task.chance, ".0%"),
            "blind": rate(blind),
            "p (Holm)": p_value(answer.p_holm) if answer else number(None),
            "does as told": Cell(READINGS[answer.reading], tone=answer.reading)
            if answer
            else Cell(""),
        }
        rows.append(row(group.heading) | row(cells))
    note = (
        "Success is every strict stage, after the operator's overrides; automatic is before them. "
        f"The p-value is of success against chance. {_COUNTS}"
    )
    return Table("success", "Success against chance", note, rows)


def _by_stage(report: Report, rule: str) -> Table:
    """The paper's shape: a row for each policy, and each task's stages side by side."""
    groups = [g for g in report.groups if g.setting.names_the_goal and not is_robofollow(g.task)]
    rows: dict[object, Row] = defaultdict(dict)
    for group in sorted(groups, key=lambda group: group.task):
        stages = getattr(group.summary, rule).items()
        cells = {STAGES.get(stage, stage): rate(met, group.anchor) for stage, met in stages}
        heading = row({"policy": group.policy, **dict(group.setting)})
        rows[group.policy, group.setting] |= heading | row(cells, group.task)
    ordered = [rows[key] for key in collect(groups, lambda group: (group.policy, group.setting))]
    title = "Stages by the paper's rule" if rule == "paper" else "Stages by the strict rule"
    note = f"As the judge had them. Over is the stage reach_place. {_COUNTS}"
    return Table(f"stages-{rule}", title, note, ordered)


def _language(report: Report) -> Table:
    """The paper's other shape: what is reached and lifted when the words are changed."""

    def question(group: Group) -> object:
        return group.policy, group.task, group.setting.model_copy(update={"language": ""})

    rows = []
    for family in collect((g for g in report.groups if g.summary.any_object), question).values():
        for group in family if any(g.setting.language != "given" for g in family) else ():
            task = group.summary
            for rule in RULES:
                cells = row(group.heading) | row({"rule": rule})
                for span, rates in _objects(group):
                    stages = getattr(rates, rule)
                    met = {STAGES[s]: rate(stages.get(s), group.anchor) for s in PICK_STAGES}
                    cells |= row(met, span)
                rows += [cells] * bool(task.episodes)
    note = (
        "Under swapped, the target is the newly named object. Under generic, empty and absent it "
        f"is not named, so a policy that still lifts something is acting on the scene. {_COUNTS}"
    )
    return Table("language", "When the words change", note, rows)


def _objects(group: Group) -> Iterator[tuple[str, Rates]]:
    task = group.summary
    kinds = {"target": task, "any object": task.any_object, "first named": task.original}
    return ((name, rates) for name, rates in kinds.items() if rates)


def _comparisons(report: Report) -> Table:
    rows = []
    overridden = any(group.summary.overridden for group in report.groups)
    for each in report.findings.comparisons:
        cells = row({"task": each.task, **dict(each.setting)})
        for side, policy, success in zip("AB", each.policies, each.success, strict=True):
            anchor = report.group(each.task, policy, each).anchor
            cells |= row({side: policy, f"{side} success": rate(success, anchor)})
        test = "McNemar, paired" if each.test == "McNemar" else "Fisher, unpaired"
        low, high = (100 * limit for limit in each.interval)
        better = each.policies[each.difference < 0]
        outcome = {
            "A less B, points": estimate(100 * each.difference, (low, high), "+z.0f"),
            "test": Cell(test, f"{each.left_out} left out" * bool(each.left_out)),
            "p": p_value(each.p),
            "p (Holm)": p_value(each.p_holm),
            **({"p, automatic": p_value(each.p_automatic)} if overridden else {}),
            "better": Cell(better, tone="yes")
            if each.p_holm < ALPHA
            else Cell("not shown", tone="dim"),
        }
        rows.append(cells | row(outcome))
    note = (
        "Exact two-sided tests of success after the operator's overrides, an unknown counting as a "
        "failure. McNemar's uses the scenes that both played; Fisher's is used where under half "
        "were shared. Differences have Newcombe's 95% interval, uncorrected. A policy is called "
        f"better if p is under {ALPHA} after Holm's correction, over {len(rows)} in all."
    )
    return Table("comparisons", "Policy against policy", note, rows)


def _sim_to_real(report: Report) -> tuple[Table, Table]:
    measures, points = [], []
    for transfer in report.findings.sim_to_real:
        rig, sim = transfer.rig, transfer.sim
        sides = row({"rig": report.describe(rig), "against": report.describe(sim)})
        for each in transfer.measures:
            cells = {
                "task": Cell(each.task or "all"),
                "points": number(each.points),
                "Pearson r": estimate(each.pearson, each.pearson_interval, "z.2f"),
                "MMRV": number(each.mmrv, ".3f"),
                "same outcome": rate(each.agreement),
                "caution": Cell(each.caution, tone="words"),
            }
            measures.append(sides | row(cells))
        for point in transfer.points:
            here, there = (report.group(point.task, point.policy, s).anchor for s in (sim, rig))
            cells = {
                "in simulation": rate(point.sim, here),
                "on the rig": rate(point.rig, there),
                "same outcome": rate(point.agreement, there),
                "only in simulation": number(point.only_sim, link=here),
                "only on the rig": number(point.only_rig, link=there),
            }
            points.append(sides | row({"policy": point.policy, "task": point.task}) | row(cells))
    note = (
        "A point is one policy's success on one task. MMRV, the mean maximum rank violation, is 0 "
        "if simulation ranks the policies as the rig does, and 1 at worst; for all tasks it is the "
        "mean of theirs. Same outcome is over the scenes that both played."
    )
    return (
        Table("sim-to-real", "Simulation against the rig", note, measures),
        Table("sim-to-real-points", "Success in simulation and on the rig", _COUNTS, points),
    )


def _failures(groups: list[Group]) -> Table:
    seen = {kind for group in groups for kind in group.summary.failures}
    kinds = [kind for kind in (*FAILURES, OVERRULED) if kind in seen]
    rows = []
    for group in groups if kinds else ():
        task = group.summary
        cells = {"trials": number(task.episodes, link=group.anchor)}
        for kind in kinds:
            count = task.failures.get(kind, 0)
            cells[kind.replace("_", " ")] = share(count, task.episodes, f"{group.anchor}-{kind}")
        rows.append(row(group.heading) | row(cells))
    note = "Each failed trial has one kind." + (
        " Overruled is a failure that only the operator saw." * (OVERRULED in seen)
    )
    return Table("failures", "Kinds of failure", note, rows)


def _quality(groups: Iterable[Group]) -> Table:
    rows = []
    for group in groups:
        task, played = group.summary, len(group.trials)
        counts = {
            "unknown": (task.automatic.unknown, task.episodes),
            "warned": (task.warned, task.episodes),
            "overridden": (task.overridden, task.episodes),
            "void": (task.void, played),
        }
        cells = {name: share(*each, f"{group.anchor}-{name}") for name, each in counts.items()}
        rows.append(row(group.heading) | row({"played": number(played, link=group.anchor)} | cells))
    note = (
        "Unknown: the judge lost sight of an object, or the trial was cut short. Warned: tracking "
        "found something wrong with the scene or a camera. Overridden: the operator gave the "
        "outcome. A void trial counts nowhere else."
    )
    return Table("quality", "Unknowns, warnings, overrides and voids", note, rows)


def _overrides(groups: Iterable[Group]) -> Table:
    rows = []
    for group in groups:
        for result, _ in group.trials:
            if override := result.override:
                cells: dict[str, Cell | str] = {
                    "trial": Cell(
                        result.name,
                        link=f"{group.anchor}-{'void' if result.void else 'overridden'}",
                    ),
                    "instruction": Cell(result.instruction, tone="words"),
                    "judge": {True: "success", False: "failure", None: "unknown"}[result.outcome],
                    "operator": override.outcome,
                    "reason": Cell(override.reason, tone="words"),
                }
                rows.append(row(group.heading) | row(cells))
    return Table("overrides", "Overridden and void trials", "Each with its reason.", rows)


def _stages(groups: Iterable[Group]) -> Table:
    rows = [
        row(group.heading) | row({"object": name, "rule": rule, "stage": stage, "met": rate(met)})
        for group in groups
        for name, rates in _objects(group)
        for rule in RULES
        for stage, met in getattr(rates, rule).items()
    ]
    return Table("stages", "Every stage", _COUNTS, rows)
