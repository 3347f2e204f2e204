"""A plan's share: blinded, resumed after any crash, and overridden."""

import json

import pytest

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.data.policy_fingerprint import Fingerprint
from instructmove_ros.data.recording.writer import EpisodeWriter
from instructmove_ros.data.result import Override, Result, Verdict, episode_path
from instructmove_ros.errors import InstructMoveError, PolicyError
from instructmove_ros.evaluation import terminal
from instructmove_ros.evaluation.plan.design import Plan
from instructmove_ros.evaluation.policy_probe import warn_if_unverifiable
from instructmove_ros.evaluation.run import Run
from instructmove_ros.evaluation.run_folder import RunFolder
from instructmove_ros.utils.paths import share_path
from sim_bridge import batch
from support.commands import command, results_in
from support.reports import reported, rows_of

NAMES = ("Aardvark", "Zebra")
FIRST = "pick_category-000000"
START = 10**9


def share(backend="emulated", **changes):
    policies = [f"{name}=idle" for name in NAMES]
    fields = {"policies": policies, "tasks": "pick_category", "backends": "sim,emulated"}
    plan = Plan.checked(fields | {"episodes": 1} | changes, "").with_order()
    return Run(tasks="place_a2b", episodes=1, backend=backend, mode="real_time").under(plan)


def failure(assignment):
    stages = {"reach_pick": False, "lift_pick": False}
    verdict = Verdict(paper=stages, strict=stages, success=False, wrong_objects=())
    how = {"backend": assignment.run.backend, "duration_ns": 0, "stop_reason": "time_limit"}
    return assignment.labelled(Result.of(assignment.spec, verdict, policy="idle", **how))


def finish(out, run):
    with terminal.open_run(out, run) as (folder, keep):
        while left := folder.remaining():
            folder.begin(left[0])
            keep(failure(left[0]))
    return results_in(folder.path)


def trial_in_steps(folder):
    """As the evaluator and the recorder do it."""
    assignment = folder.remaining()[0]
    result, path = failure(assignment), folder.path / episode_path(assignment.name)
    folder.begin(assignment)
    yield "begun"
    writer = EpisodeWriter(path, assignment.spec, START, folder.run.config)
    try:
        writer.write(interface.HANDOVER, messages.header(START, "policy"))
        yield "recording"
        folder.save_verdict(result)
        yield "judged"
        stored = writer.finish(result.recorded().model_dump_json(), START)
    finally:
        writer.close()
    path.rename(f"{path}.partial")
    yield "written"
    path.with_suffix(".mcap.partial").rename(path)
    yield "saved"
    with (folder.path / "results.jsonl").open("a") as file:
        file.write(stored[:50])
        file.flush()
        yield "half a line"
        file.write(stored[50:] + "\n")
    yield "kept"


@pytest.mark.parametrize("recover", [False, True])
@pytest.mark.parametrize(
    "crash", ["begun", "recording", "judged", "written", "saved", "half a line", "kept"]
)
def test_no_crash_loses_a_trial_or_counts_one_twice(tmp_path, crash, recover):
    with RunFolder(tmp_path, share()).opened() as folder:
        steps = trial_in_steps(folder)
        assert crash in steps
        steps.close()
    if recover:
        command("recover", tmp_path)
    results = finish(tmp_path, share())

    counted = [result for result in results if not result["override"]]
    assert sorted(result["trial"] for result in counted) == [1, 2]
    assert sorted(result["policy"] for result in counted) == list(NAMES)
    had_verdict = crash not in ("begun", "recording")
    assert [result["take"] for result in counted] == ([1, 2] if had_verdict else [2, 3])
    if not had_verdict:
        assert (results[0]["override"]["outcome"], results[0]["trial"]) == ("void", 1)
    files = [f"episodes/{path.name}" for path in folder.path.glob("episodes/*")]
    assert files == [result["episode"] for result in results if result["episode"]]
    assert len(files) == (crash != "begun")
    assert finish(tmp_path, share()) == results


def test_nothing_names_a_policy_until_every_backend_has_finished(tmp_path, capsys):
    def named():
        pages = "".join(page.read_text() for page in tmp_path.glob("*/report.html"))
        shown = pages + "".join(capsys.readouterr()) + str(list(tmp_path.rglob("*")))
        return [name for name in NAMES if name in shown]

    finish(tmp_path, share("sim"))
    with pytest.raises(InstructMoveError) as error, terminal.open_run(tmp_path, share()):
        raise PolicyError("policy Zebra gave no chunk")
    assert "Zebra" not in str(error.value)
    assert "Zebra" in (tmp_path / "emulated/policy-errors.log").read_text()
    assert (tmp_path / "sim/report.html").exists()
    assert not named()

    finish(tmp_path, share())
    assert all(name in (tmp_path / "sim/report.html").read_text() for name in NAMES)
    capsys.readouterr()
    command("override", tmp_path / "emulated", FIRST, "void", "--reason", "Bumped the table")
    assert not named()


def test_a_report_says_which_share_is_missing(tmp_path, capsys):
    def notices():
        reported(tmp_path / "study", out=tmp_path / "out")
        texts = capsys.readouterr().out, (tmp_path / "out/report.html").read_text()
        return ["the plan of sim also has 2 trials on emulated" in text for text in texts]

    finish(tmp_path / "study", share("sim"))
    assert all(notices())
    finish(tmp_path / "study", share())
    assert not any(notices())
    assert "Missing" not in (tmp_path / "study/sim/report.html").read_text()


def test_another_plan_with_other_objects_is_not_taken_for_a_changed_inventory(tmp_path):
    finish(tmp_path, share())
    with pytest.raises(InstructMoveError, match="with another plan"):
        RunFolder(tmp_path, share(objects=str(share_path("config/inventory.csv"))))


def test_an_override_keeps_the_verdict_and_only_a_void_trial_is_run_again(tmp_path):
    with RunFolder(tmp_path, share()).opened() as folder:
        stopped = failure(folder.remaining()[0]).model_copy(update={"stop_reason": "fault"})
        folder.add(stopped)
        assert [each.number for each in folder.remaining()] == [2]
    command("override", folder.path, f"{FIRST}.mcap", "Success", "--reason", "=It was in <b>")
    (line,) = results_in(folder.path)
    assert line["override"].items() >= {"outcome": "success", "reason": "=It was in <b>"}.items()
    assert line | {"override": None} == json.loads(stopped.model_dump_json())

    with RunFolder(tmp_path, share()).opened() as folder:
        folder.add_override(FIRST, Override(outcome="void", reason="A cable came loose"))
        again = folder.remaining()[0]
        assert (again.number, again.policy, again.take) == (1, stopped.policy, 3)
    reported(folder.path, out=tmp_path / "report")
    (row,) = rows_of(tmp_path / "report/overrides.csv")
    assert (row["reason"], row["said before"]) == ("A cable came loose", "success: =It was in <b>")
    with pytest.raises(InstructMoveError, match="void for good"):
        command("override", folder.path, FIRST, "success", "--reason", "The rerun went worse")
    with pytest.raises(InstructMoveError, match=r"name .*emulated"):
        command("override", tmp_path, FIRST, "success", "--reason", "Wrong folder")


def test_a_folder_belongs_to_one_plan_on_all_backends(tmp_path):
    finish(tmp_path, share("sim"))
    for run in (share("sim", episodes=2), share(episodes=2), share(policies="expert,idle")):
        with pytest.raises(InstructMoveError, match="plan"):
            RunFolder(tmp_path, run)
    with pytest.raises(InstructMoveError, match="itself a run folder"):
        RunFolder(tmp_path / "sim", share("sim"))
    with pytest.raises(InstructMoveError, match="no trials on real"):
        share("real")
    patient = [{"name": name, "policy": "idle", "timeout": 60} for name in NAMES]
    assert not RunFolder(tmp_path, share("sim", policies=patient)).remaining()


def test_a_batch_share_scores_as_ordinary_runs_do_and_plays_no_scene_twice(tmp_path, monkeypatch):
    played, play = [], batch.play
    monkeypatch.setattr(batch, "play", lambda *given: played.append(1) or play(*given))
    scenes, plan = ("--seed", 77, "--episodes", 1, "--time-limit", 2), tmp_path / "plan.json"
    command("plan", "--policy", "A=expert,B=idle", *scenes, "--out", plan)
    command("evaluate", "--plan", plan, "--out", tmp_path)
    assert len(played) == 3  # The two policies, and one baseline.
    command("evaluate", "--policy", "expert", *scenes, "--out", tmp_path / "expert")
    monkeypatch.setattr(batch, "play_baseline", None)  # The blind policy is its own.
    command("evaluate", "--policy", "blind", *scenes, "--out", tmp_path / "blind")

    (expert,), (blind,) = results_in(tmp_path / "expert"), results_in(tmp_path / "blind")
    by_name = {result["policy"]: result for result in results_in(tmp_path / "sim")}
    assert by_name["A"] | {"policy": "expert", "trial": None, "take": 1} == expert
    assert by_name["A"]["strict"]["reach_pick"] > by_name["B"]["strict"]["reach_pick"]
    assert blind["blind"] == expert["blind"]
    with pytest.raises(Exception, match="--seed cannot go with --plan"):
        command("evaluate", "--plan", plan, "--seed", 1, "--out", tmp_path)


def test_the_protocol_finds_a_misnamed_policy_before_any_demonstration(tmp_path):
    with pytest.raises(InstructMoveError, match="could not be loaded"):
        command("protocol", "--policy", "no_such:Policy", "--robot", "franka", "--out", tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("fingerprint", "warning"),
    [(None, "may have changed"), (Fingerprint(handshake="ab"), "does not tell its weights")],
)
def test_a_resumed_plan_warns_once_of_unverifiable_policies_and_names_none(
    tmp_path, capsys, fingerprint, warning
):
    run = share(policies=[f"{name}=mine:Policy" for name in NAMES], episodes=2)
    with RunFolder(tmp_path, run).opened() as folder:
        for assignment in folder.remaining()[:2]:
            folder.add(failure(assignment).model_copy(update={"fingerprint": fingerprint}))
    warn_if_unverifiable(folder)
    printed = capsys.readouterr().err
    assert printed.count(f"a policy of the plan {warning}") == 1
    assert not any(secret in printed for secret in (*NAMES, "mine"))
