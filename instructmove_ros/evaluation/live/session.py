"""Takes a run through its trials: arms home, scene set, policy played, verdict reviewed."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

from instructmove_ros import interface
from instructmove_ros.config import robot_of
from instructmove_ros.data import messages
from instructmove_ros.data.result import Result
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.live.homing import make_ready
from instructmove_ros.evaluation.live.prompts import Desk
from instructmove_ros.evaluation.live.reset import Start, set_scene
from instructmove_ros.evaluation.live.resuming import without_upkeep
from instructmove_ros.evaluation.live.rig_client import Graph, Watch
from instructmove_ros.evaluation.live.rollout import Play
from instructmove_ros.evaluation.plan.blinding import hiding_policy
from instructmove_ros.evaluation.policy_probe import PolicyProbe
from instructmove_ros.evaluation.report.write import add_video
from instructmove_ros.evaluation.run import Assignment, Run
from instructmove_ros.evaluation.run_folder import RunFolder
from instructmove_ros.evaluation.terminal import describe, running
from instructmove_ros.evaluation.void_trials import note_void
from instructmove_ros.policies.agent import Agent
from instructmove_ros.policies.executor import Executor
from instructmove_ros.policies.loading import load_agent
from instructmove_ros.robot.embodiment import Robot
from instructmove_ros.robot.limiter import Limits
from instructmove_ros.tasks.judge.verdict import Verdict
from instructmove_ros.tasks.spec import Spec

Baseline = Callable[[Spec, Limits], Verdict]

_DRIVER_LAG = 0.2  # Seconds that the built-in policies allow for it.
_SAVE_TIMEOUT = 120.0
_VIDEO_TIMEOUT = 600.0


def conduct(out: Path, run: Run, graph: Graph, desk: Desk, baseline: Baseline) -> None:
    robot = robot_of(run.config.poses, run.robot)
    with ExitStack() as stack:
        # Before the folder is opened, which would record a larger number of episodes.
        agents = _checked_agents(RunFolder(out, without_upkeep(run)), run, robot, stack)
        folder, keep = stack.enter_context(running(out, without_upkeep(run)))
        if not folder.remaining():
            return
        # All of them throughout, so that not even the load on the machine tells which is playing.
        cameras = tuple(c for c in robot.cameras if any(c in a.cameras for a in agents.values()))
        watch = Watch(graph, run, robot, cameras)
        _Conductor(watch, desk, folder, agents, baseline).run(keep)


def _checked_agents(
    folder: RunFolder, run: Run, robot: Robot, stack: ExitStack
) -> dict[str, Agent]:
    """By name, or none if the run is complete. It refuses one that has changed."""
    agents = {}
    folder.refuse_if_in_use()
    with hiding_policy(folder.path, run):
        if not folder.remaining():
            PolicyProbe(1).check(folder, every=False)
            return {}
        for name, own in run.by_policy().items():
            agents[name] = agent = stack.enter_context(closing(_load(own, robot)))
            folder.check_policy(name, agent.fingerprint)
            if isinstance(agent, Executor):
                own.check_manifest(agent.manifest)
    return agents


def _load(run: Run, robot: Robot) -> Agent:
    lag = _DRIVER_LAG * (run.backend != "sim")
    limits, planner, real_time = run.config.limits, run.config.planner, run.mode == "real_time"
    return load_agent(
        run.policy, robot, limits, lag, run.options, real_time=real_time, planner=planner
    )


class _Conductor:
    def __init__(
        self,
        watch: Watch,
        desk: Desk,
        folder: RunFolder,
        agents: dict[str, Agent],
        baseline: Baseline,
    ) -> None:
        self._watch, self._desk, self._folder = watch, desk, folder
        self._agents, self._baseline, self._run = agents, baseline, watch.run

    def run(self, keep: Callable[[Result], None]) -> None:
        watch, desk, total = self._watch, self._desk, self._run.trial_count
        make_ready(watch, desk, cleared=False)
        self._preflight()
        while left := self._folder.remaining():
            desk.note(number=total - len(left) + 1, total=total)
            result, error = self._try(left[0])
            keep(result)
            # In a thread, so that the operator's page stays alive.
            with ThreadPoolExecutor(1) as pool:
                video = pool.submit(add_video, self._folder.path, result)
                if error:
                    raise error
                if desk.guided:
                    self._review(result)
                # At the very end, arms that the operator has parked or stopped stay so.
                if self._folder.remaining() or (desk.guided and not watch.rig.holding):
                    make_ready(watch, desk, cleared=True)
                desk.show("waiting", "making the last trial's video")
                watch.until(video.done, _VIDEO_TIMEOUT, lambda: "the video is not made")
                video.result()

    def _preflight(self) -> None:
        """Of every policy now, since a pause at one's first trial would give it away."""
        for name, run in self._run.by_policy().items():
            if isinstance(agent := self._agents[name], Executor):
                self._desk.show("checking", "preflight")
                agent.check(self._watch.await_view(), *run.preflight_prompts())

    def _try(self, assignment: Assignment) -> tuple[Result, InstructMoveError | None]:
        spec, agent = assignment.spec, self._agents[assignment.policy]
        self._desk.note(instruction=spec.instruction, episode=spec.name, stages={}, warnings=())
        self._desk.show("waiting", "preparing the trial")
        self._watch.tick()
        blind = self._baseline(spec, self._run.config.limits) if assignment.needs_baseline else None
        if isinstance(agent, Executor):
            agent.await_server()
        self._folder.check_policy(assignment.policy, agent.fingerprint)
        start = self._reset(spec)
        self._folder.begin(assignment, agent.fingerprint)
        play = Play(self._watch, self._desk, spec, agent, start.stamp)
        result = assignment.labelled(play.run(assignment.policy), blind)
        if play.error and self._watch.lockstep:
            note_void(self._folder.path, spec, agent.fingerprint)
            raise play.error  # As in a batch, the very same trial is played on resuming.
        result = result.model_copy(update={"warnings": (*start.warnings, *result.warnings)})
        self._folder.judged(result)
        return self._save(result), play.error

    def _reset(self, spec: Spec) -> Start:
        while True:
            make_ready(self._watch, self._desk, cleared=False)
            if start := set_scene(self._watch, self._desk, spec):
                return start

    def _save(self, result: Result) -> Result:
        watch, record = self._watch, self._run.record
        result = result.recorded() if record else result
        self._desk.show("saving", "saving", seconds=result.duration)
        watch.forget(interface.SAVED)
        watch.graph.send(interface.VERDICT, messages.text(result.model_dump_json()))
        if not record:
            return result
        watch.until(
            lambda: watch.heard(interface.SAVED), _SAVE_TIMEOUT, lambda: "the episode is not saved"
        )
        result = Result.checked(watch.heard(interface.SAVED).data, "verdict")
        if result.episode is None:
            raise InstructMoveError(f"{result.name} {result.problems[0]}")
        return result

    def _review(self, result: Result) -> None:
        """The scene stays as the trial left it until the operator has had a look."""
        desk, hint = self._desk, "check the verdict, keep clear of the arms, and go on"
        desk.note(stages=result.strict, warnings=result.warnings, problems=result.problems)
        while True:
            word = result.override
            overruled = f"; you made it {word.outcome}: {word.reason}" if word else ""
            desk.note(last=describe(result) + overruled)
            actions = ("go_on",) if result.void else ("go_on", "override")
            if desk.ask(self._watch, "review", hint, *actions) == "go_on" or not desk.override:
                return
            word = desk.override.given_now(blind=self._run.plan is not None)
            result = self._folder.amend(result.name, word)
