"""Success by the template that wrote each instruction."""

from collections.abc import Iterable, Iterator, Sequence

from instructmove_ros.data.result import Result, final_outcome
from instructmove_ros.evaluation.report.groups import TrialGroup, group_by
from instructmove_ros.evaluation.report.statistics import holm, unpaired
from instructmove_ros.evaluation.summary import Rate, Setting


class TemplateScore(Setting):
    """One policy's success on one task, among the trials of one template."""

    task: str
    policy: str
    template: str
    success: Rate
    p_holm: float | None = None
    """Against the task's other templates together, two-sided, corrected for their number."""


def template_scores(groups: Iterable[TrialGroup]) -> Iterator[TemplateScore]:
    for group in (group for group in groups if group.setting.names_the_goal):
        worded = [result for result in group.counted if result.template]
        rates = {
            template: _success(results)
            for template, results in sorted(group_by(worded, lambda r: str(r.template)).items())
        }
        for (template, rate), p in zip(rates.items(), _p_values([*rates.values()]), strict=True):
            yield TemplateScore(
                **dict(group.setting),
                task=group.task,
                policy=group.policy,
                template=template,
                success=rate,
                p_holm=p,
            )


def _success(results: Iterable[Result]) -> Rate:
    return Rate.of([final_outcome(result) for result in results])


def _p_values(rates: list[Rate]) -> Sequence[float | None]:
    if len(rates) < 2:
        return [None] * len(rates)
    others = (Rate.sum(rates[:index] + rates[index + 1 :]) for index in range(len(rates)))
    values = [unpaired(rate, rest).p for rate, rest in zip(rates, others, strict=True)]
    return values if len(rates) == 2 else holm(values)  # Two templates make one comparison.
