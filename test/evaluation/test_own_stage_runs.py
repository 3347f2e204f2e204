"""A lab's own stages on the operator page and in the report."""

from instructmove_ros.nodes.bringup.arguments import parse_run
from instructmove_ros.rig.console.status import Outcome
from support.commands import results_in
from support.reports import reported, result, rows_of, run_folder
from support.stand_in_graph import StandInGraph

TASK = "examples.stack_and_ring.task:stack_and_ring"
NAME = "a<b>&50% $x;=1"


def test_a_guided_trial_shows_each_stage_as_it_is_met(tmp_path):
    options = {"guided": "true", "tracking": "rgbd", "record": "false", "baseline": "false"}
    graph = StandInGraph(parse_run(options | {"task": TASK, "episodes": "1", "seed": "900002"}))

    def operator():
        while graph.status.state != "placing":
            if "go_on" in graph.status.actions:
                graph.prompts.press("go_on")
            yield
        yield from graph.until("review", "override")
        assert graph.status.outcome == Outcome(number=1, verdict="success")
        while True:
            for action in {"go_on", "release"}.intersection(graph.status.actions):
                graph.prompts.press(action)
            yield

    graph.conduct(tmp_path, operator())
    shown = [s.trials.stages for s in graph.shown if s.state == "running" and s.trials.stages]
    assert list(shown[0]) == ["reach_pick", "stack", "ring"]
    assert [*dict.fromkeys(sum(stages.values()) for stages in shown)] == [0, 1, 2, 3]
    (line,) = results_in(tmp_path)
    assert (line["success"], line["stop_reason"]) == (True, "decided")


def test_the_report_keeps_the_stages_names_order_and_chances(tmp_path):
    chances = {"reach_pick": 1 / 2, NAME: 1 / 4, "place": 1 / 8}
    own = {"task": "lab:tidy", "paper": {}, "chances": chances, "candidates": 8}
    results = [
        result(seed, seed < 2, strict={s: seed < 4 - n for n, s in enumerate(chances)}, **own)
        for seed in range(5)
    ]
    out = tmp_path / "report"
    (task,) = reported(run_folder(tmp_path / "run", results), out=out)["tasks"]
    assert {s: rate["count"] for s, rate in task["strict"].items()} == dict(
        zip(chances, (4, 3, 2), strict=True)
    )
    assert (list(task["strict"]), task["stage_chance"]) == (list(chances), chances)
    page = (out / "report.html").read_text()
    assert "a&lt;b&gt;&amp;50% $x" in page
    assert "a<b>" not in page
    assert not list(out.rglob("stages-paper.*"))
    tex, csv = out / "tables.tex", out / "stages.csv"
    assert r"a\textless{}b\textgreater{}\&50\% \$x" in tex.read_text()
    assert [row["stage"] for row in rows_of(csv)] == ["reach_pick", "a<b>&50% $x;'=1", "place"]
