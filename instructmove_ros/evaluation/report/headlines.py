"""The findings, in plain words."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from instructmove_ros.evaluation.report.baselines import READINGS, BaselineTest, Reading
from instructmove_ros.evaluation.report.causes import MainCause, main_cause
from instructmove_ros.evaluation.report.comparisons import Comparison
from instructmove_ros.evaluation.report.findings import Report
from instructmove_ros.evaluation.report.groups import group_by
from instructmove_ros.evaluation.report.statistics import ALPHA
from instructmove_ros.evaluation.report.word_scores import word_sentences
from instructmove_ros.evaluation.summary import Setting, percent

_CLAUSES: dict[Reading, str] = {
    "yes": "does as it is told",
    "above": "beats chance with too few judged trials to say how reliably",
    "partly": "beats chance but often fails",
    "chooses": "goes for the right object but is not shown to succeed more than chance",
    "not_shown": "is not measurably better than ignoring the words",
    "too_few": "has too few judged trials to tell from luck",
}
_BEATS_CHANCE: tuple[Reading, ...] = ("partly", "above", "yes")
"""The weakest first, since that one speaks for a policy's tasks."""


class Headline(NamedTuple):
    """The conclusion about one policy in one setting, over all its tasks."""

    policy: str
    setting: Setting
    reading: Reading
    verdict: str
    reason: str
    tests: list[BaselineTest]
    cause: MainCause | None


def headlines(report: Report) -> list[Headline]:
    """One for each policy, setting by setting, with the most successful policy first."""
    found = []
    for setting, together in group_by(report.summary.answers, lambda test: test.setting).items():
        policies = group_by(together, lambda test: test.policy).values()
        for own in sorted(policies, key=lambda own: -fmean(test.success.share for test in own)):
            reason = f"{_readings(own)} {_figures(own)}"
            cause = main_cause([report.group(t.task, t.policy, setting).summary for t in own])
            found.append(Headline(own[0].policy, setting, *_verdict(own), reason, own, cause))
    return found


def rankings(comparisons: Sequence[Comparison]) -> dict[Setting, list[str]]:
    """For each setting, a sentence on each two policies."""
    rivals = group_by(comparisons, lambda each: (each.setting, tuple(sorted(each.policies))))
    sentences = defaultdict(list)
    for (setting, (first, second)), tasks in rivals.items():
        wins = Counter(each.policies for each in tasks if each.p_holm < ALPHA)
        claims = []
        for (better, worse), count in wins.most_common():
            where = f" on {count} of {len(tasks)} tasks" if len(tasks) > 1 else ""
            claims.append(f"{better} is better than {worse}{where}")
        unclear = f"These trials cannot tell {first} and {second} apart"
        sentences[setting].append(f"{', and '.join(claims) or unclear}.")
    return dict(sentences)


def terminal_lines(report: Report) -> Iterator[str]:
    """The lines that `instructmove report` prints."""
    for run in report.runs:
        if run.other_use:
            yield f"Left out: {run.name} holds {run.other_use}, not trials."
        if run.repeated:
            yield f"Counted once: {run.repeated} trials that {run.name} repeats."
    yield from report.summary.notices
    words = word_sentences(report.summary.words)
    for line in headlines(report):
        who = ", ".join(filter(None, (line.policy, report.describe(line.setting))))
        used = words.get((line.policy, line.setting), "")
        sentences = f"{who}: {line.verdict}.", line.reason, str(line.cause or ""), used
        yield " ".join(filter(None, sentences))


def _verdict(tests: list[BaselineTest]) -> tuple[Reading, str]:
    readings = {test.reading for test in tests}
    if readings & {*_BEATS_CHANCE} and readings - {*_BEATS_CHANCE}:
        return "partly", "On some tasks"
    reading = next(each for each in (*_BEATS_CHANCE, *READINGS) if each in readings)
    return reading, READINGS[reading]


def _readings(tests: list[BaselineTest]) -> str:
    counts, total = Counter(test.reading for test in tests), len(tests)
    if len(counts) == 1:
        where = {1: "", 2: " on both tasks"}.get(total, f" on all {total} tasks")
        return f"It {_CLAUSES[tests[0].reading]}{where}."
    first, *rest = [(words, counts[each]) for each, words in _CLAUSES.items() if counts[each]]
    clauses = [f"{first[0]} on {first[1]} of {total} tasks", *(f"{w} on {n}" for w, n in rest)]
    return f"It {', '.join(clauses[:-1])}, and {clauses[-1]}."


def _figures(tests: list[BaselineTest]) -> str:
    success = tests[0].success
    scored = _percent_range([test.success.share for test in tests])
    counted = f"{success.count} of {success.trials} ({scored})"
    scored = f"{scored} of trials" if len(tests) > 1 else counted
    blind = [test.blind.share for test in tests if test.blind]
    words = f"It succeeded in {scored}, where chance is {_percent_range([a.chance for a in tests])}"
    words += f" and the blind baseline scored {_percent_range(blind)}." if blind else "."
    unknown = sum(test.success.unknown for test in tests)
    return f"{words} That counts {unknown} unknown as failed." if unknown else words


def _percent_range(shares: list[float]) -> str:
    return " to ".join(dict.fromkeys(map(percent, (min(shares), max(shares)))))
