"""Judges an episode again, from its recording alone."""

from instructmove_ros import interface
from instructmove_ros.episodes.reader import Episode
from instructmove_ros.judge.moment import moment_of
from instructmove_ros.judge.verdict import Judge
from instructmove_ros.trials.result import Result


def rescore(episode: Episode) -> Result:
    """The stored verdict says who acted, and for how long. Its stages are not looked at."""
    text = episode.text(interface.VERDICT)
    stored = Result.checked(text, f"{episode.path}: verdict") if text else None
    judge, elapsed = Judge(episode.spec), 0
    for snapshot in episode.snapshots():
        if stored and snapshot.stamp > episode.start + stored.duration_ns:
            break
        elapsed = snapshot.stamp - episode.start
        judge.update(moment_of(episode.robot, snapshot, episode.start))
    if stored is None or stored.stop_reason == "fault" or elapsed < stored.duration_ns:
        judge.lose_sight()
    if stored:
        return stored.model_copy(update=judge.verdict.model_dump())
    return Result.of(
        episode.spec,
        judge.verdict,
        policy="unknown",
        backend="unknown",
        duration_ns=elapsed,
        stop_reason="fault",
    )
