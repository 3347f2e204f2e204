"""Applies both of RoboFollow's rules to one trial."""

from typing import Any

from instructmove_ros.robot.embodiment import load_robot
from instructmove_ros.robot.snapshot import Snapshot
from instructmove_ros.tasks.judge.occlusion import OcclusionTracker
from instructmove_ros.tasks.judge.robofollow import paper
from instructmove_ros.tasks.judge.robofollow.goal_regions import goals_at_once
from instructmove_ros.tasks.judge.robofollow.object_choice import Approach
from instructmove_ros.tasks.judge.robofollow.stages import RuleOutcome
from instructmove_ros.tasks.judge.robofollow.strict import RoboFollowStrictRule
from instructmove_ros.tasks.judge.robofollow.trace import Trace
from instructmove_ros.tasks.judge.verdict import RULES, Stages, Verdict
from instructmove_ros.tasks.judge.word_choices import Described
from instructmove_ros.tasks.judge.world_state import WorldState, moment_of
from instructmove_ros.tasks.robofollow.cells import scene_of
from instructmove_ros.tasks.spec import Goal, Spec


class RoboFollowJudge:
    """Give it every moment of a trial in order."""

    decided = success_is_final = False
    """Any later moment can cost the finishing stage, so a trial takes all of its time."""

    def __init__(self, spec: Spec, goal: Goal) -> None:
        self._spec, self._goal = spec, goal
        self._scene, self._goals_at_once = scene_of(spec), goals_at_once(spec)
        named = {n for s in goal.steps for n in (s.source, s.target, s.over, s.avoid) if n}
        self._sight = OcclusionTracker(spec, named)
        self._moments: list[WorldState] = []

    def update(self, moment: WorldState) -> None:
        self._moments.append(moment)
        self._sight.update(moment)

    def lose_sight(self) -> None:
        """Note that something may have happened unseen."""
        self._sight.lose()

    @property
    def verdict(self) -> Verdict:
        """Once sight has been lost, only what was settled before that is known."""
        blind_from = self._sight.blind_from
        moments = [m for m in self._moments if blind_from is None or m.time <= blind_from]
        trace = Trace(self._spec, moments or [_at_rest(self._spec)])
        rule = RoboFollowStrictRule(trace, self._goal, self._spec.candidates)
        published, strict = paper.score(trace, self._goal.steps, self._scene), rule.outcome
        seen = not self._sight.missed_other and (blind_from is None or rule.has_acted)
        verdict = Verdict(
            rules=RULES,
            paper=published.named(),
            strict=strict.named(),
            success=strict.complete,
            wrong_objects=rule.wrong_objects,
            failure=rule.failure,
            warnings=tuple(self._sight.warnings),
            **_scores(published, ""),
            **_scores(strict, "strict_"),
            **self._choices(trace, rule.choice if seen else None),
            goals_at_once=self._goals_at_once,
        )
        if blind_from is not None:
            return _settled_only(verdict, published, strict)
        return _unproven(verdict, strict) if self._sight.missed_other else verdict

    def _choices(self, trace: Trace, choice: Approach | None) -> dict[str, Any]:
        spec, step = self._spec, self._goal.steps[0]
        bowl = step.target if step.action == "put_in" else None
        ended_in = _bowl_under(trace, choice.thing) if bowl and choice else None
        return {
            "target": Described.of(spec, step.source),
            "chosen": Described.of(spec, choice.thing if choice else None),
            "container": Described.of(spec, bowl),
            "chosen_container": Described.of(spec, ended_in),
            "arm": choice.arm if choice else None,
        }


def _bowl_under(trace: Trace, name: str) -> str | None:
    """At the end of the trial."""
    for bowl, track in trace.objects.items():
        apart = track.away_from(trace.objects[name].centers)[-1]
        if track.item.cavity and apart <= track.item.size[0] / 2:
            return bowl
    return None


def _settled_only(verdict: Verdict, published: RuleOutcome, strict: RuleOutcome) -> Verdict:
    unknown = {"paper": _settled(published), "strict": _settled(strict), "success": False}
    unknown |= dict.fromkeys(_scores(published, ""))
    if strict.chosen is not False:
        unknown |= dict.fromkeys([*_scores(strict, "strict_"), "failure"])
        unknown["wrong_objects"] = verdict.wrong_objects if strict.chosen else ()
    return verdict.model_copy(update=unknown)


def _unproven(verdict: Verdict, strict: RuleOutcome) -> Verdict:
    """A bystander may have been taken unseen, which would cost all that was strictly earned."""
    earned = [name for name, score in _scores(strict, "strict_").items() if score]
    stages = {stage: None if met else met for stage, met in verdict.strict.items()}
    return verdict.model_copy(update={**dict.fromkeys(earned), "strict": stages, "success": False})


def _scores(outcome: RuleOutcome, prefix: str) -> dict[str, Any]:
    return {prefix + name: getattr(outcome, name) for name in ("intent", "execution", "complete")}


def _settled(outcome: RuleOutcome) -> Stages:
    """A wrong choice fails every stage. A right one says nothing about the rest."""
    stages: Stages = dict.fromkeys(outcome.named(), False if outcome.chosen is False else None)
    return stages | {"select_intent": outcome.chosen}


def _at_rest(spec: Spec) -> WorldState:
    return moment_of(load_robot(spec.robot), Snapshot(0, spec.state, 0 * spec.state, {}), 0)
