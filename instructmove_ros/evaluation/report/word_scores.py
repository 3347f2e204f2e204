"""Which kinds of word a policy uses: its choices on each, against that word's own chance."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import Literal

from instructmove_ros.evaluation.report.baselines import MARGIN
from instructmove_ros.evaluation.report.groups import TrialGroup, group_by
from instructmove_ros.evaluation.report.statistics import ALPHA, above_chance, holm
from instructmove_ros.evaluation.summary import Rate, Setting
from instructmove_ros.tasks.judge.word_choices import WORDS, Word

WordReading = Literal["yes", "not_shown", "too_few", "not_needed"]
WORD_READINGS: dict[WordReading, str] = {
    "yes": "Yes",
    "not_shown": "Not above chance",
    "too_few": "Too few choices to say",
    "not_needed": "The other words suffice",
}
_CLAUSES: dict[WordReading, str] = {
    "yes": "it is shown to use {}",
    "not_shown": "it does no better than chance on {}",
    "too_few": "it made too few choices to tell whether it uses {}",
    "not_needed": "these scenes do not test {}",
}


class WordScore(Setting):
    """How often a policy's choice fitted one kind of word. Overrides change no score."""

    task: str
    policy: str
    word: Word
    reading: WordReading
    right: Rate
    """Among the trials with a known choice. Choosing nothing says nothing of any one word."""
    no_choice: int
    """The other trials whose instruction has the word."""
    chance: float
    """The most that a policy can expect if it ignores this word and reads all the others."""
    p_holm: float
    """Against chance, one-sided, corrected for the policy's tasks and words in this setting."""


def word_scores(groups: Iterable[TrialGroup]) -> Iterator[WordScore]:
    asked = (group for group in groups if group.setting.names_the_goal)
    for family in group_by(asked, lambda group: (group.policy, group.setting)).values():
        scores = [score for group in family for score in _uncorrected(group)]
        for score, p in zip(scores, holm([score.p_holm for score in scores]), strict=True):
            reading = _reading(score.right, score.chance, p)
            yield score.model_copy(update={"p_holm": p, "reading": reading})


def word_sentences(scores: Iterable[WordScore]) -> dict[tuple[str, Setting], str]:
    """For each policy in each setting, which words it is shown to use and which it is not."""
    families = group_by(scores, lambda score: (score.policy, score.setting))
    return {key: _sentence(own) for key, own in families.items()}


def _uncorrected(group: TrialGroup) -> Iterator[WordScore]:
    for word in WORDS:
        if choices := [result.words[word] for result in group.counted if word in result.words]:
            chosen = [choice for choice in choices if choice.right is not None]
            right = Rate.of([choice.right for choice in chosen])
            chance = fmean(choice.chance for choice in chosen or choices)
            p = above_chance(right.count, right.trials, chance) if chosen else 1
            yield WordScore(
                **dict(group.setting),
                task=group.task,
                policy=group.policy,
                word=word,
                reading=_reading(right, chance, p),
                right=right,
                no_choice=len(choices) - len(chosen),
                chance=chance,
                p_holm=p,
            )


def _reading(right: Rate, chance: float, p: float) -> WordReading:
    if chance == 1:
        return "not_needed"
    if p < ALPHA:
        return "yes"
    could_pass = chance**right.trials < ALPHA  # Had every choice been right.
    return "not_shown" if could_pass and right.interval[1] < chance + MARGIN else "too_few"


def _sentence(scores: Sequence[WordScore]) -> str:
    clauses = []
    for reading, clause in _CLAUSES.items():
        phrases = []
        for word in WORDS:
            tasks = [score for score in scores if score.word == word]
            if found := [score.task for score in tasks if score.reading == reading]:
                where = f" (in {', '.join(found)})" if len(found) < len(tasks) else ""
                phrases.append(f"the {word}{where}")
        if phrases:
            *others, last = phrases
            clauses.append(clause.format(f"{', '.join(others)} and {last}" if others else last))
    sentence = "; ".join(clauses)
    return f"{sentence[0].upper()}{sentence[1:]}."
