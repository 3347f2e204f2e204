"""What a resumed run says of the trials that it has done, and of those that it will repeat."""

from instructmove_ros.data.result import Result
from instructmove_ros.evaluation.run import Assignment
from instructmove_ros.evaluation.run_folder import RunFolder

_ENDINGS = {"incomplete": "was cut off", "error": "ended in a policy's error"}
_MOST_NAMED = 5


def resume_notice(folder: RunFolder) -> str:
    """Such as "resumed with 3 of 10 trials done; trial 4 was cut off, and will be repeated"."""
    left, total = folder.remaining(), folder.run.trial_count
    if not (folder.results and (left or folder.unreviewed)):
        return ""
    done = total - len(left)
    parts = [f"resumed with {done} of {total} trials done"]
    if folder.unreviewed:
        parts.append("the last one's review was cut off, and the scene may have changed since")
    repeats = [
        f"trial {number} ({void.name}) {_ending(void)}, and will be repeated"
        for number, each in enumerate(left, done + 1)
        if (void := folder.void_before(each))
    ]
    if more := len(repeats[_MOST_NAMED:]):
        repeats[_MOST_NAMED:] = [f"so will {more} more"]
    return "; ".join(parts + repeats)


def repeat_notice(folder: RunFolder, assignment: Assignment) -> str:
    """What to say of a trial that is about to be played, if it takes the place of a void one."""
    void = folder.void_before(assignment)
    return f"this trial repeats {void.name}, which {_ending(void)}" if void else ""


def _ending(void: Result) -> str:
    return _ENDINGS.get(void.stop_reason, "was made void")
