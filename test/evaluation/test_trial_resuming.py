"""Guided trials that are cut off or end badly: what the page and the terminal then say."""

import json

import pytest

from instructmove_ros.data.result import Override
from instructmove_ros.data.results_folder import ResultsFolder, read_settings
from instructmove_ros.evaluation.plan.blinding import is_blind
from instructmove_ros.evaluation.terminal import open_run
from instructmove_ros.nodes.bringup.arguments import parse_run
from support.commands import results_in
from support.stand_in_graph import StandInGraph

GUIDED = {"guided": "true", "tracking": "rgbd", "record": "false", "baseline": "false"}


@pytest.fixture
def plan(tmp_path):
    fields = {"policies": ["Ada=idle"], "tasks": "pick_category", "episodes": 1, "time_limit": 1}
    (tmp_path / "plan.json").write_text(json.dumps(fields))
    return parse_run(GUIDED | {"plan": str(tmp_path / "plan.json")})


def to_the_trial(graph):
    while graph.status.state != "running":
        if "go_on" in graph.status.actions:
            graph.prompts.press("go_on")
        yield


def cut_off_at(state, run, out):
    graph = StandInGraph(run)

    def operator():
        yield from to_the_trial(graph)
        yield from graph.until(state)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        graph.conduct(out, operator())


def test_the_last_review_is_offered_again_after_ctrl_c_and_the_plan_stays_blind(
    plan, tmp_path, capsys
):
    share = tmp_path / "sim"
    cut_off_at("review", plan, tmp_path)
    said = "".join(capsys.readouterr())
    assert "The same command offers it again" in said
    assert "Ada" not in said + (share / "report.html").read_text()
    assert is_blind(share, read_settings(share))
    graph = StandInGraph(plan)

    def operator():
        yield from graph.until("review", "override")
        status = graph.status
        assert "review was cut off" in status.notice
        assert (status.outcome.verdict, status.outcome.why) == ("failure", "did not move")
        override = Override(outcome="success", reason="seen")
        graph.prompts.submit_override(status.trials.episode, override)
        yield
        yield from graph.until("review", "go_on")

    graph.conduct(tmp_path, operator())
    (result,) = results_in(share)
    assert (result["override"]["outcome"], result["override"]["blind"]) == ("success", True)
    assert (graph.status.state, graph.status.report) == ("finished", str(share / "report.html"))
    assert not graph.commanded
    assert "Ada" in (share / "report.html").read_text()


def test_with_no_operator_a_review_that_was_cut_off_is_given_up_aloud(plan, tmp_path, capsys):
    cut_off_at("review", plan, tmp_path)
    with open_run(tmp_path, plan.as_stored()):
        pass
    assert "was never reviewed" in capsys.readouterr().err
    assert "Ada" in (tmp_path / "sim/report.html").read_text()


def test_a_resume_says_what_it_repeats_and_a_void_trial_is_no_progress(plan, tmp_path, capsys):
    cut_off_at("running", plan, tmp_path)
    graph, share = StandInGraph(plan), tmp_path / "sim"

    def operator():
        yield
        assert graph.status.notice == (
            "resumed with 0 of 1 trials done; "
            "trial 1 (pick_category-100000) was cut off, and will be repeated"
        )
        yield from to_the_trial(graph)
        assert graph.status.notice == ""
        yield from graph.until("review", "override")
        name = graph.status.trials.episode
        # The review page comes first, which must not end the run.
        elsewhere = ResultsFolder(share, read_settings(share))
        elsewhere.add_override(name, Override(outcome="void", reason="a cable"))
        graph.prompts.submit_override(name, Override(outcome="success", reason="late"))
        yield
        yield
        assert graph.status.outcome.verdict == "void"
        assert "has not been stored" in graph.status.error
        yield from graph.until("review", "go_on")
        yield from graph.until("placing")
        assert graph.status.notice == f"this trial repeats {name}, which was made void"
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        graph.conduct(tmp_path, operator())
    lines = capsys.readouterr().err.splitlines()
    assert lines[-3].startswith("Resumed with 0 of 1 trials done; trial 1")
    assert lines[-1].startswith("[0/1] pick_category-100000-take2")
    assert lines[-1].endswith("void, to be repeated: a cable")
