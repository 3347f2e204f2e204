"""Commands that read recordings."""

import json
from contextlib import suppress
from functools import cache
from pathlib import Path

import click

from instructmove_ros.cli import options
from instructmove_ros.errors import InstructMoveError


@click.command()
@click.argument("file", type=Path)
@click.option(
    "--tracking",
    default="truth",
    type=click.Choice(["truth", "rgbd"], case_sensitive=False),
    help="Where object poses come from: the recorded objects topic, or the recorded cameras.",
)
@click.option(
    "--masks",
    type=click.Choice(["sam2"], case_sensitive=False),
    help="With rgbd: let SAM 2.1 tell look-alikes apart. Slow, and needs the sam extra.",
)
@click.option(
    "--masks-model",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="A folder with the model, in place of the smallest one from Hugging Face.",
)
@click.option(
    "--masks-rate",
    default=1.0,
    type=click.FloatRange(0.1, 30),
    metavar="HZ",
    help="Images to segment for each second of the recording.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the result line.")
def judge(
    file: Path,
    tracking: str,
    masks: str | None,
    masks_model: Path | None,
    masks_rate: float,
    *,
    as_json: bool,
) -> None:
    """Judge an episode from its recording alone."""
    from instructmove_ros.data.recording.reader import EpisodeReader
    from instructmove_ros.evaluation.rescore import check_trackable, rescore
    from instructmove_ros.evaluation.terminal import describe_result
    from instructmove_ros.rig.tracking.masks import MaskLabeller
    from instructmove_ros.rig.tracking.sam import Sam2

    if masks and tracking != "rgbd":
        raise InstructMoveError("masks help only the camera tracker; add --tracking rgbd")
    if not masks:
        options.refuse_typed(["masks_model", "masks_rate"], "is for masks; add --masks sam2")
    episode = EpisodeReader(file)
    if masks:
        check_trackable(episode)  # Before any model is downloaded.
    labeller = MaskLabeller(Sam2(masks_model), masks_rate) if masks else None
    result = rescore(episode, tracking, labeller)
    if as_json:
        click.echo(result.model_dump_json())
        return
    click.echo(describe_result(result))
    answers = {True: "yes", False: "no", None: "unknown"}
    for rule, stages in (("strict", result.strict), ("paper", result.paper)):
        listed = ", ".join(f"{stage} {answers[met]}" for stage, met in stages.items())
        if stages:
            click.echo(f"  {rule:7}{listed}")
    for rule, intent, execution, complete in (
        ("strict", result.strict_intent, result.strict_execution, result.strict_complete),
        ("paper", result.intent, result.execution, result.complete),
    ):
        if (intent, execution, complete) != (None, None, None):
            click.echo(
                f"  {rule:7}Intent {_score(intent)}, Execution {_score(execution)}, "
                f"Completion {answers[complete]}"
            )
    for warning in result.warnings:
        click.echo(f"  warning: {warning}")


def _score(value: float | None) -> str:
    return "unknown" if value is None else f"{value:.2f}"


@click.command()
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--foxglove", is_flag=True, help="Instead, print a Foxglove layout for its rig.")
def inspect(path: Path, *, foxglove: bool) -> None:
    """Check a recording, or all those in a folder, for damage and gaps."""
    from instructmove_ros.data.recording import validation
    from instructmove_ros.data.recording.foxglove import foxglove_layout
    from instructmove_ros.data.recording.reader import EpisodeReader
    from instructmove_ros.utils.parallel.shards import refuse_ungathered

    refuse_ungathered(path)
    files, faulty, corrected = validation.find_episodes(path), 0, cache(_corrected_instructions)
    if foxglove:
        click.echo(json.dumps(foxglove_layout(EpisodeReader(files[0]).robot), indent=2))
        return
    for found in map(validation.inspect, files):
        if found.problems:
            faulty += 1
        words = f'"{found.instruction}"'
        if new := corrected(found.path.absolute().parent.parent).get(found.path.resolve()):
            words = f'"{new}", corrected from {words}'
        whole = f"is whole: {found.duration:.1f} s, {words}"
        click.echo(f"{found.path} {'; '.join([*(found.problems or [whole]), *found.warnings])}")
        if not path.is_dir():
            for topic, count in found.counts.items():
                click.echo(f"{count:7}  {topic}")
    if faulty:
        raise InstructMoveError(f"{faulty} of {len(files)} recordings are not whole")


def _corrected_instructions(folder: Path) -> dict[Path, str]:
    """By recording, in what may be a run folder. Damaged results do not keep one from a check."""
    from instructmove_ros.data.results_folder import read_results

    with suppress(InstructMoveError, OSError):
        corrected = (result for result in read_results(folder).values() if result.corrections)
        return {(folder / str(each.episode)).resolve(): each.instruction for each in corrected}
    return {}


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def recover(folder: Path) -> None:
    """Mend the recordings in a folder that a crash cut short."""
    from instructmove_ros.data.recording import recovery

    unfinished = recovery.find_unfinished(folder)
    for path in unfinished:
        click.echo(recovery.recover(path))
    if not unfinished:
        click.echo(f"Nothing in {folder} is unfinished.")
