"""Judges an episode again, from its recording alone."""

import math
from itertools import takewhile

from instructmove_ros import interface
from instructmove_ros.episodes.reader import Episode
from instructmove_ros.judge.judging import judge
from instructmove_ros.judge.moment import moment_of
from instructmove_ros.judge.verdict import MAX_BLIND_TIME
from instructmove_ros.snapshot import NANOSECONDS
from instructmove_ros.trials.result import Result


def rescore(episode: Episode) -> Result:
    """The stored verdict says who acted, and for how long. Its stages are not looked at."""
    text = episode.text(interface.VERDICT)
    stored = Result.checked(text, f"{episode.path}: verdict") if text else None
    end = episode.start + stored.duration_ns if stored else math.inf
    snapshots = takewhile(lambda snapshot: snapshot.stamp <= end, episode.snapshots())
    moments = [moment_of(episode.robot, snapshot, episode.start) for snapshot in snapshots]
    seen = moments[-1].time if moments else 0
    if stored is None:
        verdict = judge(episode.spec, moments, cut_short=True)
        return Result.of(
            episode.spec,
            verdict,
            policy="unknown",
            backend=episode.backend,
            duration_ns=round(seen * NANOSECONDS),
            stop_reason="incomplete",
        )
    cut_short = (
        stored.stop_reason in ("fault", "error", "incomplete")
        or stored.duration - seen > MAX_BLIND_TIME
    )
    return stored.model_copy(update=dict(judge(episode.spec, moments, cut_short=cut_short)))
