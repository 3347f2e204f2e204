"""Each policy's answers, in a sentence."""

from collections import Counter, defaultdict
from typing import NamedTuple

from instructmove_ros.trials.reporting.answers import READINGS, Answer, Reading
from instructmove_ros.trials.reporting.cells import percent
from instructmove_ros.trials.reporting.findings import Report
from instructmove_ros.trials.summary import Setting

_CLAUSES: dict[Reading, str] = {
    "yes": "does as it is told",
    "partly": "beats chance but often fails",
    "chooses": "goes for the right object, but its success is not above chance",
    "not_shown": "is not measurably better than ignoring the words",
    "too_few": "has too few judged trials to tell from luck",
}


class Headline(NamedTuple):
    policy: str
    setting: Setting
    reading: Reading
    verdict: str
    reason: str
    answers: list[Answer]


def headlines(report: Report) -> list[Headline]:
    families = defaultdict(list)
    for answer in report.findings.answers:
        families[answer.policy, answer.setting].append(answer)
    return [Headline(*key, *_verdict(each), _reason(each), each) for key, each in families.items()]


def _verdict(answers: list[Answer]) -> tuple[Reading, str]:
    readings = {answer.reading for answer in answers}
    if readings & {"yes", "partly"} and readings - {"yes", "partly"}:
        return "partly", "On some tasks"
    reading = next(each for each in ("partly", *READINGS) if each in readings)
    return reading, READINGS[reading]


def _reason(answers: list[Answer]) -> str:
    if len(answers) > 1:
        counts = Counter(answer.reading for answer in answers)
        return " ".join(
            f"On {'all' if n == len(answers) else f'{n} of'} {len(answers)} tasks it {clause}."
            for reading, clause in _CLAUSES.items()
            if (n := counts[reading])
        ).replace("all 2", "both")
    (only,) = answers
    success, blind = only.success, only.blind
    return (
        f"It {_CLAUSES[only.reading]}: it succeeded in {success.count} of {success.trials} trials "
        f"({percent(success.share)}). Ignoring the words can expect {percent(only.chance)}"
        + (f", and the blind baseline scored {percent(blind.share)}." if blind else ".")
    )
