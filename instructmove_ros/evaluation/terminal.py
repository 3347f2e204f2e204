"""Opens a run's folder, and shows its progress and scores in the terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rich import box
from rich.table import Column, Table

from instructmove_ros.data.result import GOAL_LANGUAGES, Result, video_path
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.pending_review import forget_review
from instructmove_ros.evaluation.plan.blinding import hide_policy, trials_left, write_share_report
from instructmove_ros.evaluation.report.findings import Summary
from instructmove_ros.evaluation.report.groups import group_by
from instructmove_ros.evaluation.report.robofollow import CellScores
from instructmove_ros.evaluation.report.write import add_video, write_report
from instructmove_ros.evaluation.resuming import resume_notice
from instructmove_ros.evaluation.run import Run
from instructmove_ros.evaluation.run_folder import RunFolder
from instructmove_ros.evaluation.summary import TaskSummary, percent
from instructmove_ros.rig.console.wording import sentence
from instructmove_ros.tasks.judge.explanation import explain_failure
from instructmove_ros.tasks.robofollow.cells import is_robofollow
from instructmove_ros.utils.progress import console, progress, warner


@contextmanager
def show_progress(folder: RunFolder, total: int, left: int) -> Iterator[Callable[[Result], None]]:
    """Shows a progress bar, and yields a function that prints a result.

    Under a plan, neither what it prints nor a policy's error that passes through names a policy.
    """
    plan, warn, is_live = folder.run.plan, warner(), folder.run.mode == "real_time"
    with hide_policy(folder.path, folder.run), progress(total, total - left) as advance:

        def show(result: Result) -> None:
            for warning in result.timing.warnings if result.timing and not plan else ():
                warn(f"Warning about the policy: {warning}.")
            # Only in real time is a void result stored, or an earlier one made void.
            advance(_describe_counted(result), total - len(folder.remaining()) if is_live else None)
            for problem in result.problems if result.failure == "bad_action" and not plan else ():
                warn(f"Warning: a trial {problem}.")

        yield show


@contextmanager
def open_run(
    out: Path, run: Run, *, reviewing: bool = False
) -> Iterator[tuple[RunFolder, Callable[[Result], None]]]:
    """Yields the opened folder, and a function that shows a result and stores it if it is new.

    It reports even if it is cut short. `reviewing` says that an operator checks each verdict.
    """
    folder = RunFolder(out, run)
    was_complete = not folder.remaining()  # Asked first, since opening gathers the shards.
    with folder.opened():
        try:
            _add_missing_videos(folder)
            _say_what_remains(folder, was_complete=was_complete, reviewing=reviewing)
            with show_progress(folder, run.trial_count, len(folder.remaining())) as show:

                def keep(result: Result) -> None:
                    if result.name not in folder.results:
                        folder.add(result)
                    show(result)

                yield folder, keep
        finally:
            if folder.results:
                _report(folder)
            else:
                folder.discard_if_empty()


def _say_what_remains(folder: RunFolder, *, was_complete: bool, reviewing: bool) -> None:
    say = warner()
    for line in folder.lost_recordings:
        say(f"Warning: {line}.")
    if not reviewing and (result := folder.unreviewed):
        say(f"Warning: {result.name} was never reviewed; with no operator, its verdict stands.")
        forget_review(folder.path)
    if notice := resume_notice(folder):
        say(sentence(notice))
    elif was_complete:
        say(f"{folder.path} is complete already.")


def _add_missing_videos(folder: RunFolder) -> None:
    """Makes the videos that a crash left unmade, unless the recording has been moved."""
    for result in folder.results.values():
        if result.episode and not _is_playable(video_path(folder.path, result)):
            with suppress(InstructMoveError, FileNotFoundError):
                add_video(folder.path, result)


def _is_playable(video: Path) -> bool:
    import av

    with suppress(av.FFmpegError, OSError), av.open(video) as container:
        stream = container.streams.video[0]
        return 0 < stream.frames == sum(packet.size > 0 for packet in container.demux(stream))
    return False


def _report(folder: RunFolder) -> None:
    if not folder.run.plan:
        _show(write_report(folder, len(folder.remaining())), folder)
    elif summary := write_share_report(folder):
        _show(summary, folder)
    else:
        left = ", ".join(f"{n} on {name}" for name, n in trials_left(folder.path).items() if n)
        text = f"Trials to go: {left}. Scores stay hidden until then."
        if folder.remaining():
            text += " Run the same command again to resume."
        console().print(text, soft_wrap=True)
    if result := folder.unreviewed:
        text = f"The review of {result.name} was cut off. The same command offers it again."
        console().print(text, soft_wrap=True)


def describe_result(result: Result) -> str:
    """One line on a trial: its name, instruction and outcome."""
    outcome = "success" if result.strict else "no goal to judge"
    if unmet := next((stage for stage, met in result.strict.items() if not met), None):
        outcome = f"{'unknown' if result.strict[unmet] is None else 'failed'} at {unmet}"
    outcome += f" ({why})" if (why := explain_failure(result)) else ""
    return f'{result.name} "{result.instruction}": {outcome}'


def _describe_counted(result: Result) -> str:
    """The same, with any override, which is what counts."""
    if not (override := result.override):
        return describe_result(result)
    if result.void:
        return f'{result.name} "{result.instruction}": void, to be repeated: {override.reason}'
    return f"{describe_result(result)}; overruled as {override.outcome}: {override.reason}"


def _show(summary: Summary, folder: RunFolder) -> None:
    groups, screen = group_by(summary.tasks, _heading), console()
    for heading, tasks in groups.items():
        if len(groups) > 1:
            screen.print(f"\n{heading}", soft_wrap=True)
        if staged := [task for task in tasks if not is_robofollow(task.task)]:
            screen.print(_stage_table(staged))
        if cells := [cell for cell in summary.robofollow if _heading(cell) == heading]:
            screen.print(_robofollow_table(cells))
        for task in tasks:
            screen.print(_describe_task(task), soft_wrap=True)
    for audit in summary.audits:
        screen.print(str(audit), soft_wrap=True)
    if left := len(folder.remaining()):
        screen.print(f"Stopped with {left} to go. Run the same command again to resume.")
    screen.print(f"Report: {(folder.path / 'report.html').absolute()}", soft_wrap=True)


def _heading(scores: TaskSummary | CellScores) -> str:
    return f"{scores.policy}, language {scores.language}"


def _robofollow_table(cells: list[CellScores]) -> Table:
    columns = ("rule", "Intent", "Execution", "Completion", "unknown")
    table = Table(Column("task", no_wrap=True), *columns, box=box.SIMPLE_HEAD)
    for cell in cells:
        rules = {"paper": cell.paper, "strict": cell.strict}
        rules |= {"blind, paper": cell.blind.paper} if cell.blind else {}
        for index, (rule, means) in enumerate(rules.items()):
            scores = map(percent, (means.intent, means.execution, means.completion))
            table.add_row("" if index else cell.task, rule, *scores, str(means.unknown))
    return table


def _stage_table(tasks: list[TaskSummary]) -> Table:
    columns = ["paper"] if any(task.paper for task in tasks) else []
    columns += ["strict", "95% interval", "chance"]
    columns += ["blind"] if any(task.blind for task in tasks) else []
    names = Column("task", overflow="fold"), Column("stage", no_wrap=True)
    table = Table(*names, *columns, box=box.SIMPLE_HEAD, collapse_padding=True)
    for task in tasks:
        for index, (stage, rate) in enumerate(task.strict.items()):
            cells = {
                "paper": task.paper.get(stage, ""),
                "strict": rate,
                "95% interval": rate.percent,
                "chance": percent(task.stage_chance[stage]),
                "blind": task.blind.strict.get(stage, "") if task.blind else "",
            }
            table.add_row("" if index else task.task, stage, *(str(cells[c]) for c in columns))
    return table


def _describe_task(task: TaskSummary) -> str:
    parts = [f"{task.task}: {task.policy} succeeded in {task.success}"]
    if task.chance == 1 and is_robofollow(task.task):
        parts.append("too few to tell from chance, since no layout was asked for two motions")
    else:
        parts.append(f"chance is {percent(task.chance)}")
    if task.language not in GOAL_LANGUAGES and task.any_object:
        reach, lift = task.any_object.paper.values()
        parts.append(
            f"by the paper's rule it reached some object in {reach} and lifted one in {lift}"
        )
    if task.void:
        parts.append(f"{task.void} more void")
    if task.retried:
        parts.append(f"{task.retried} took more than one attempt")
    if failures := [f"{n} {kind.replace('_', ' ')}" for kind, n in task.failures.items()]:
        parts.append(", ".join(failures))
    return "; ".join(parts)
