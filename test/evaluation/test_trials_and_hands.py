"""Guided trials before real arms, into which a person reaches."""

import pytest

from instructmove_ros import interface
from instructmove_ros.data import messages
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.nodes.bringup.arguments import parse_run
from instructmove_ros.rig.watching.reports import HAND
from support.commands import results_in
from support.stand_in_graph import StandInGraph

SETTINGS = {"backend": "real", "record": "false", "baseline": "false", "episodes": "1"}


class WatchedGraph(StandInGraph):
    """With two drivers and a watcher, whose clock is the simulation's."""

    def pause(self):
        now, _ = super().pause()
        stamp, holding = self.sim.world.stamp, self.sim.stopped or self.sim.homing
        self.report("right_arm", summary="homing", holding=holding)
        self.incoming[interface.HAZARD] = [messages.header(stamp, self.hazard)]
        return now, stamp


@pytest.mark.slow
def test_a_hand_voids_a_trial_and_nothing_moves_until_it_has_gone_and_the_operator_agrees(tmp_path):
    graph = WatchedGraph(parse_run(SETTINGS | {"policy": "expert", "seed": "0"}))

    def operator():
        yield from graph.until("ready", "go_on")
        yield from graph.until("placing")
        yield from graph.stays("placing", 3)  # All is in place, and nobody has pressed Begin.
        yield from graph.until("placing", "begin")
        graph.hazard = HAND
        yield from graph.until("placing", seconds=0.2)
        graph.hazard = ""
        yield from graph.stays("placing", 3)
        yield from graph.until("placing", "begin")
        yield from graph.until("running")
        yield from graph.stays("running", 1)
        graph.hazard = HAND
        yield from graph.until("saving", seconds=0.1)
        yield from graph.until("review")
        assert (graph.status.outcome.verdict, graph.status.outcome.why) == (
            "void",
            "a hand came into view",
        )
        yield from graph.until("review", "go_on")
        yield from graph.until("waiting")
        yield from graph.stays("waiting", 1)
        assert (graph.status.hint, graph.status.actions) == (HAND, ())
        graph.hazard = ""
        yield from graph.until("ready")
        yield from graph.stays("ready", 1)
        yield from graph.until("ready", "go_on")
        yield from graph.until("holding", "release")
        yield from graph.until("placing", "begin")
        yield from graph.until("running", "end_trial")
        yield from graph.until("review")
        graph.sim.stop()
        yield from graph.until("review", "go_on")
        yield from graph.until("finished")
        yield from graph.stays("finished", 3)  # The arms are stopped in the air.
        assert graph.status.report == str(tmp_path / "report.html")
        assert graph.status.hint == "all done; press Park, which ends the launch"
        graph.sim.resume()
        graph.sim.park()
        yield from graph.stays("finished", 20)
        pytest.fail("the launch has outlasted Park")

    graph.conduct(tmp_path, operator())
    assert graph.sim.state_of("left") == "parked"
    first, second = results_in(tmp_path)
    assert (first["stop_reason"], first["override"]["outcome"]) == ("stopped", "void")
    assert first["problems"] == ["was cut short: a hand came into view"]
    assert (second["seed"], second["override"]) == (first["seed"], None)
    page = (tmp_path / "report.html").read_text()
    assert "Void: A hand came into view" in page
    assert "The operator said" not in page
    assert "knowing the policy" not in page


@pytest.mark.slow
def test_a_second_publisher_ends_a_trial_which_is_saved_before_the_run_ends(tmp_path):
    graph = WatchedGraph(parse_run(SETTINGS | {"policy": "idle"}))

    def operator():
        yield from graph.until("ready", "go_on")
        yield from graph.until("placing", "begin")
        yield from graph.until("running")
        yield from graph.stays("running", 0.5)
        graph.publishers = 2
        yield from graph.until("saving", seconds=0.2)

    with pytest.raises(InstructMoveError, match="another node also publishes"):
        graph.conduct(tmp_path, operator())
    (result,) = results_in(tmp_path)
    assert (result["stop_reason"], result["override"]) == ("fault", None)
    assert (graph.status.state, graph.status.hint) == ("failed", "")  # Park could not work.
    assert graph.status.error.startswith("another program also uses the left arm")
    assert result["problems"][0].startswith("was cut short: another node also publishes")
