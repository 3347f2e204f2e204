"""Commands that make a trial plan, and that override a trial's verdict."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from instructmove_ros import user_options
from instructmove_ros.cli import options
from instructmove_ros.errors import InstructMoveError

if TYPE_CHECKING:
    from instructmove_ros.evaluation.plan.design import Plan


@click.command()
@options.policies(default=[])
@options.names
@options.languages
@options.listed(user_options.BACKEND, "backends")
@options.scenes
@options.policy
@options.config
@click.option("--file", type=Path, metavar="FILE", help="A typed plan, in place of its options.")
@click.option("--out", type=Path, metavar="FILE", help="Without it, only the forecast is shown.")
def plan(file: Path | None, out: Path | None, config: Path | None, **settings: Any) -> None:
    """List paired, blinded trials of several policies, and say what they can detect."""
    from instructmove_ros.evaluation.plan.design import MAX_PLAN_BYTES, Plan
    from instructmove_ros.evaluation.plan.estimates import forecast
    from instructmove_ros.policies.unused_options import refuse_unused
    from instructmove_ros.utils.files import read_bounded, write_atomic
    from instructmove_ros.utils.progress import progress

    if file:
        options.refuse_beside("--file", settings)
    made = Plan.read(file, rig=config) if file else _from_options(settings, config)
    refuse_unused((entry.policy, entry) for entry in made.policies)
    made.require_room(made.tasks)
    text = made.as_text()
    if out and out.exists() and read_bounded(out, MAX_PLAN_BYTES) not in (b"", text.encode()):
        raise InstructMoveError(f"{out} exists, and a run may depend on it; choose another name")
    if out:
        # A scene that cannot be laid out must not first be met at the rig.
        with progress(made.scene_count) as advance:
            for task, seed in made.scenes():
                for language in made.languages:
                    made.model_copy(update={"language": language}).spec_of(task, seed)
                advance("")
        out.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(out, text)
    click.echo("\n".join(forecast(made)))
    if out:
        click.echo(f"Wrote {out}. It says which trial is whose, so keep it from the operator.")


def _from_options(settings: dict[str, Any], config: Path | None) -> "Plan":
    from instructmove_ros.evaluation.plan.design import Plan, for_rig
    from instructmove_ros.evaluation.plan.policy_entry import entries_of, with_checkpoints
    from instructmove_ros.policies.options import PolicyOptions

    if not settings["policies"]:
        raise click.UsageError("name the policies with --policy, or a typed plan with --file")
    entries = entries_of(*map(settings.pop, ("policies", "names", "policy_args")))
    playing = {key: settings.pop(key) for key in PolicyOptions.model_fields if key in settings}
    shared = {key: playing[key] for key in options.typed(playing)}
    if Path(shared.get("layout", "")).is_file():
        shared["layout"] = str(Path(shared["layout"]).resolve())
    settings["policies"] = [e | shared for each in entries for e in with_checkpoints(each, Path())]
    if settings["seed"] is None:
        settings["seed"] = user_options.EVALUATION_SEED
    settings["tasks"] = settings.pop("task")
    return Plan.checked(for_rig(settings, config), "").with_order()


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("episode")
@click.argument("outcome", type=click.Choice(["success", "failure", "void"], case_sensitive=False))
@click.option("--reason", required=True, metavar="TEXT", help="Kept, and shown in the report.")
def override(folder: Path, episode: str, outcome: str, reason: str) -> None:
    """Overrule a trial's verdict, or void it. The automatic verdict is kept."""
    from instructmove_ros.data.results_folder import read_settings
    from instructmove_ros.evaluation.review.edits import Editor, update_report

    if not (folder / "results.jsonl").exists():
        inside = " or ".join(str(f.parent) for f in sorted(folder.glob("*/results.jsonl")))
        raise InstructMoveError(f"{folder} holds no results; name {inside or 'a run folder'}")
    said = [Editor(folder).edit(Path(episode).name.removesuffix(".mcap"), outcome, reason)]
    is_running = not update_report(folder)
    if outcome == "void" and is_running and read_settings(folder)["mode"] != "batch":
        said.append("The launch makes its new take; if it ends first, start it again.")
    elif outcome == "void":
        when = " once it ends" if is_running else ""
        said.append(f"Start the run again{when} to make its new take.")
    elif is_running:
        said.append("The run that is going updates the report when it ends.")
    click.echo(" ".join(said))
