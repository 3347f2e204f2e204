"""The findings, in plain words."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from instructmove_ros.evaluation.report.baselines import READINGS, BaselineTest, Reading
from instructmove_ros.evaluation.report.comparisons import Comparison
from instructmove_ros.evaluation.report.findings import Report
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
    policy: str
    setting: Setting
    reading: Reading
    verdict: str
    reason: str
    answers: list[BaselineTest]


def headlines(answers: Sequence[BaselineTest]) -> list[Headline]:
    """Setting by setting, the most successful policy first."""
    settings: dict[Setting, dict[str, list[BaselineTest]]] = defaultdict(lambda: defaultdict(list))
    for answer in answers:
        settings[answer.setting][answer.policy].append(answer)
    return [
        Headline(own[0].policy, setting, *_verdict(own), f"{_readings(own)} {_figures(own)}", own)
        for setting, policies in settings.items()
        for own in sorted(policies.values(), key=lambda own: -fmean(a.success.share for a in own))
    ]


def rankings(comparisons: Sequence[Comparison]) -> dict[Setting, list[str]]:
    """A sentence on each two policies."""
    rivals = defaultdict(list)
    for each in comparisons:
        rivals[each.setting, tuple(sorted(each.policies))].append(each)
    sentences = defaultdict(list)
    for (setting, (first, second)), tasks in rivals.items():
        wins = Counter(each.policies for each in tasks if each.p_holm < ALPHA)
        of = f"of {len(tasks)} tasks"
        claims = [
            f"{better} is better than {worse}" + f" on {count} {of}" * (len(tasks) > 1)
            for (better, worse), count in wins.most_common()
        ]
        unclear = f"These trials cannot tell {first} and {second} apart"
        sentences[setting].append(f"{', and '.join(claims) or unclear}.")
    return dict(sentences)


def in_brief(report: Report) -> Iterator[str]:
    """For a terminal."""
    for source in report.sources:
        if source.other_use:
            yield f"Left out: {source.name} holds {source.other_use}, not trials."
        if source.repeated:
            yield f"Counted once: {source.repeated} trials that {source.name} repeats."
    yield from report.summary.notices
    words = word_sentences(report.summary.words)
    for line in headlines(report.summary.answers):
        who = ", ".join(filter(None, (line.policy, report.describe(line.setting))))
        used = words.get((line.policy, line.setting), "")
        yield f"{who}: {line.verdict}. {line.reason} {used}".rstrip()


def _verdict(answers: list[BaselineTest]) -> tuple[Reading, str]:
    readings = {answer.reading for answer in answers}
    if readings & {*_BEATS_CHANCE} and readings - {*_BEATS_CHANCE}:
        return "partly", "On some tasks"
    reading = next(each for each in (*_BEATS_CHANCE, *READINGS) if each in readings)
    return reading, READINGS[reading]


def _readings(answers: list[BaselineTest]) -> str:
    counts, total = Counter(answer.reading for answer in answers), len(answers)
    if len(counts) == 1:
        where = {1: "", 2: " on both tasks"}.get(total, f" on all {total} tasks")
        return f"It {_CLAUSES[answers[0].reading]}{where}."
    first, *rest = [(words, counts[each]) for each, words in _CLAUSES.items() if counts[each]]
    *clauses, last = [
        f"{first[0]} on {first[1]} of {total} tasks",
        *(f"{w} on {n}" for w, n in rest),
    ]
    return f"It {', '.join(clauses)}, and {last}."


def _figures(answers: list[BaselineTest]) -> str:
    success = answers[0].success
    scored = _span([answer.success.share for answer in answers])
    scored = (
        f"{scored} of trials" if answers[1:] else f"{success.count} of {success.trials} ({scored})"
    )
    blind = [answer.blind.share for answer in answers if answer.blind]
    words = f"It succeeded in {scored}, where chance is {_span([a.chance for a in answers])}"
    words += f" and the blind baseline scored {_span(blind)}." if blind else "."
    unknown = sum(answer.success.unknown for answer in answers)
    return words + f" That counts {unknown} unknown as failed." * bool(unknown)


def _span(shares: list[float]) -> str:
    return " to ".join(dict.fromkeys(map(percent, (min(shares), max(shares)))))
