"""A run of trials on a live graph: it loads and checks the policies, then plays each trial."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from instructmove_ros.config import Config, robot_of
from instructmove_ros.data.result import Result
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.live.trial import LiveTrial, policy_view
from instructmove_ros.evaluation.live.trial_homing import TrialHoming
from instructmove_ros.evaluation.live.trial_review import TrialReview
from instructmove_ros.evaluation.plan.blinding import hide_policy, trials_left
from instructmove_ros.evaluation.policy_probe import PolicyProbe, warn_if_unverifiable
from instructmove_ros.evaluation.report.write import add_video
from instructmove_ros.evaluation.resuming import repeat_notice, resume_notice
from instructmove_ros.evaluation.run import Assignment, Run
from instructmove_ros.evaluation.run_folder import RunFolder
from instructmove_ros.evaluation.terminal import open_run
from instructmove_ros.policies.agent import Agent
from instructmove_ros.policies.executor import Executor
from instructmove_ros.policies.inference_thread import InferenceThread
from instructmove_ros.policies.loading import load_agent
from instructmove_ros.rig.closing import Closing
from instructmove_ros.rig.command_mux import CommandMux
from instructmove_ros.rig.console.status import PageStatus
from instructmove_ros.rig.episode_client import EpisodeClient
from instructmove_ros.rig.graph import Graph
from instructmove_ros.rig.monitor import TIMEOUT, RigMonitor
from instructmove_ros.rig.prompts import OperatorPrompts
from instructmove_ros.rig.steps import Steps
from instructmove_ros.tasks.judge.verdict import Verdict
from instructmove_ros.tasks.spec import Spec

_DRIVER_LAG = 0.2  # Seconds that the built-in policies allow for a driver.
_VIDEO_TIMEOUT = 600.0
_QUICK_ANSWER = 0.02  # Seconds for which each step waits for a policy.
_REVERSALS = 5  # One comes of a driver that has been restarted.


class TrialSession:
    """Plays the trials that a run folder still lacks."""

    def __init__(
        self,
        graph: Graph,
        run: Run,
        out: Path,
        play_baseline: Callable[[Spec, Config], Verdict],
        *,
        guided: bool,
    ) -> None:
        self._run, self._out, self._play_baseline = run, out, play_baseline
        self.monitor = monitor = RigMonitor(
            graph,
            robot_of(run.config),
            run.config,
            run.backend,
            commands_arms=True,
            recordings=out if run.record else None,
        )
        self.prompts = OperatorPrompts(guided=guided)
        self.closing = Closing(monitor, guided=guided)
        self._homing = TrialHoming(monitor, CommandMux(monitor), self.prompts)
        self._episodes = EpisodeClient(monitor)
        self._agents: dict[str, Agent] = {}

    def run(self) -> None:
        with self.closing.showing_errors():
            try:
                self._conduct()
            finally:
                self.prompts.show("waiting", "")
        report = self._run.folder_in(self._out) / "report.html"
        self.prompts.note(instruction="", stages={}, warnings=(), notice=self._last_notice())
        self.monitor.run(self.closing.finish(report))

    def status(self, now: float) -> PageStatus:
        return self.closing.shown_over(self.prompts.status(now))

    def refuse_rival(self, state: str, reversals: int) -> None:
        """Ends the run if a second node is publishing joint states, as a playing bag does.

        DDS takes 20 s to forget the nodes of a graph that was killed, but those say nothing.
        `reversals` counts an arm's messages that came out of order. `state` is the page's.
        """
        monitor, has_drivers = self.monitor, self.monitor.backend.has_drivers
        # Drivers hold beside a rival, so a trial then ends by itself and is saved first.
        is_spared = self.closing.has_begun or (has_drivers and state in ("running", "saving"))
        if monitor.rival and reversals >= (_REVERSALS if has_drivers else 1) and not is_spared:
            raise InstructMoveError(monitor.rival)

    def _conduct(self) -> None:
        monitor, stored = self.monitor, self._run.as_stored()
        with ExitStack() as stack:
            # Before the folder is opened, which would record a larger number of episodes.
            self._load_agents(RunFolder(self._out, stored), stack)
            run = open_run(self._out, stored, reviewing=self.prompts.guided)
            folder, keep = stack.enter_context(run)
            if not (folder.remaining() or folder.unreviewed):
                return
            # All of them throughout, so that not even the machine's load tells which is playing.
            needed = {camera for agent in self._agents.values() for camera in agent.cameras}
            cameras = [camera for camera in monitor.robot.cameras if camera in needed]
            if self._run.mode == "lockstep":
                monitor.watch_objects(cameras)
            else:
                monitor.watch_objects()
                monitor.watch_cameras(cameras)
            monitor.run(stack.enter_context(closing(self._play_all(folder, keep))))

    def _load_agents(self, folder: RunFolder, stack: ExitStack) -> None:
        """Loads none if the run is complete. It refuses a policy that has changed."""
        folder.refuse_if_in_use()
        with hide_policy(folder.path, self._run):
            if not (folder.remaining() or (self.prompts.guided and folder.unreviewed)):
                PolicyProbe(1).check(folder, every=False)
                return
            warn_if_unverifiable(folder)
            for name, run in self._run.by_policy().items():
                self._agents[name] = agent = stack.enter_context(closing(self._load(run)))
                folder.check_policy(name, agent.fingerprint)
                if isinstance(agent, Executor):
                    run.check_manifest(agent.manifest)

    def _load(self, run: Run) -> Agent:
        return load_agent(
            run.policy,
            self.monitor.robot,
            run.config.limits,
            _DRIVER_LAG if run.backend.has_drivers else 0.0,
            run.options,
            real_time=run.mode == "real_time",
            planner=run.config.planner,
            image_size=run.image_size,
        )

    def _play_all(self, folder: RunFolder, keep: Callable[[Result], None]) -> Steps[None]:
        prompts, total = self.prompts, self._run.trial_count
        review = TrialReview(self.monitor, prompts, folder, keep)
        prompts.note(notice=resume_notice(folder), total=total)
        if unreviewed := folder.unreviewed:
            prompts.note(number=total - len(folder.remaining()))
            yield from review.run(unreviewed)
        if folder.remaining():
            prompts.note(number=total - len(folder.remaining()) + 1)
            yield from self._homing.run()
            yield from self._preflight()
        while left := folder.remaining():
            prompts.note(number=total - len(left) + 1)
            if notice := repeat_notice(folder, left[0]):
                prompts.note(notice=notice)
            yield from self._play(left[0], folder, keep, review)
        prompts.show("saving", "writing the report")
        yield

    def _play(
        self,
        assignment: Assignment,
        folder: RunFolder,
        keep: Callable[[Result], None],
        review: TrialReview,
    ) -> Steps[None]:
        monitor, prompts = self.monitor, self.prompts
        baseline = yield from self._prepare(assignment, folder)
        agent = self._agents[assignment.policy]
        trial = LiveTrial(assignment, agent, folder, self._homing, self._episodes)
        result = yield from trial.run(baseline)
        keep(result)
        with ThreadPoolExecutor(1) as pool:  # So that the operator's page stays alive.
            video = pool.submit(add_video, folder.path, result)
            if trial.error:
                raise trial.error
            if prompts.guided:
                yield from review.run(result)
            # At the very end, arms that the operator has parked or stopped stay so.
            if folder.remaining() or (prompts.guided and not monitor.status.holding):
                yield from self._homing.run(agreed=True)
            prompts.show("waiting", "making the last trial's video")
            yield from monitor.until(video.done, _VIDEO_TIMEOUT, lambda: "the video is not made")
            video.result()

    def _last_notice(self) -> str:
        if not self._run.plan:
            return ""
        left = trials_left(self._run.folder_in(self._out))
        backends = " and ".join(name for name, count in left.items() if count)
        return backends and f"the report hides the scores until the trials on {backends} are done"

    def _preflight(self) -> Steps[None]:
        """Checks every policy now, since a pause at one's first trial would give it away."""
        monitor = self.monitor
        for name, run in self._run.by_policy().items():
            if isinstance(agent := self._agents[name], Executor):
                self.prompts.show("checking", "checking that the policy answers")
                view = yield from monitor.until(
                    lambda: policy_view(monitor, self._run), TIMEOUT, monitor.silence
                )
                yield from self._await_policy(partial(agent.check, view, *run.preflight_prompts()))

    def _await_policy(self, call: Callable[[], object]) -> Steps[None]:
        """Calls in a thread, so that the page stays alive. The call keeps its own deadlines."""
        began = self.monitor.now
        with closing(InferenceThread("of this trial")) as thread:
            job = thread.submit(call, math.inf)
            while not thread.finished(job, _QUICK_ANSWER):
                if seconds := int(self.monitor.now - began):
                    self.prompts.show("waiting", f"the policy has not answered for {seconds} s")
                yield
            job.result()

    def _prepare(self, assignment: Assignment, folder: RunFolder) -> Steps[Verdict | None]:
        """Makes sure of a trial's policy, and returns the blind policy's verdict if wanted."""
        spec, agent, baseline = assignment.spec, self._agents[assignment.policy], None
        self.prompts.note(instruction=spec.instruction, episode=spec.name, stages={}, warnings=())
        self.prompts.show("waiting", "preparing the trial")
        yield
        if assignment.needs_baseline:
            baseline = self._play_baseline(spec, self._run.config)
        if isinstance(agent, Executor):
            yield from self._await_policy(agent.await_server)
        folder.check_policy(assignment.policy, agent.fingerprint)
        return baseline
