"""The node that runs a deployed policy. It also passes on the operator's motion, so the arms'
commands have one publisher."""

import time
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import cast

from instructmove_ros import interface
from instructmove_ros.config import robot_of
from instructmove_ros.data import messages
from instructmove_ros.data.recording.write_queue import lack_of_room
from instructmove_ros.data.result import Result
from instructmove_ros.data.results_folder import ResultsFolder
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.evaluation.deploy.config import IDLE
from instructmove_ros.evaluation.deploy.policy_loader import Idle, Policy, PolicyLoader
from instructmove_ros.evaluation.deploy.session import DeploySession
from instructmove_ros.geometry import Array
from instructmove_ros.interface import Topic
from instructmove_ros.nodes.base import BaseNode, Inbox, run_node
from instructmove_ros.nodes.bringup.arguments import out_folder, parse_config
from instructmove_ros.nodes.bringup.deploy_arguments import DEPLOY_ARGUMENTS, parse_plan
from instructmove_ros.policies.loading import load_agent
from instructmove_ros.rig.console.status import DEPLOYMENT_ACTIONS, Control, PageStatus
from instructmove_ros.rig.health import ERROR, OK, WARN, Health, HealthBoard
from instructmove_ros.rig.monitor import RigMonitor, RigStatus
from instructmove_ros.rig.readiness import recorder_behind
from instructmove_ros.robot.embodiment import CONTROL_RATE
from instructmove_ros.tasks.spec import Spec
from instructmove_ros.tasks.typed_text import REPEAT_WINDOW, Repeats, checked_instruction
from teleop.leaders.takeover import Keys, LeaderArms

_SIM_POLLS = 4  # In each control period, so that every step of the simulation gets its command.
_SIM_TIMEOUT = 0.2  # Seconds without a step after which the rig is looked at anyway.
_DRY_RUN_LOG_PERIOD = 0.5


class Deployer(BaseNode):
    default_name = "deployer"

    def __init__(self) -> None:
        super().__init__()
        values = self.arguments(DEPLOY_ARGUMENTS)
        self._plan = plan = parse_plan(values)
        self._config = config = parse_config(values)
        self._robot = robot = robot_of(config.poses, plan.robot)
        out = out_folder(values, "deploy")
        self._folder = ResultsFolder(out, plan.settings) if plan.record else None
        board = HealthBoard(self.get_namespace())
        self._senses = RigMonitor(robot, config, plan.backend, board, self.get_name())
        self._preparation = PolicyLoader(plan.policy, self._load, plan.options)
        self._leader = {
            "piper": LeaderArms(robot, may_be_silent=config.arms.wiring == "leader_role"),
            "keyboard": Keys(robot),
        }.get(plan.leader)
        self._workflow = DeploySession(
            plan, robot, self._preparation, self._leader, self._folder, self
        )
        self._repeats, self._echoes = Repeats(), list[str]()
        self._shown: PageStatus | None = None
        self._recorded, self._logged, self._launched = 0, 0.0, time.monotonic()
        self._connect_topics()

    def _connect_topics(self) -> None:
        # A dry run has no publisher on the arms' topics, so no mistake can reach them.
        kind = interface.dry_run_command if self._plan.dry_run else interface.joint_command
        self._commands = {kind(name): arm for name, arm in self._robot.arms.items()}
        self.advertise(*self._commands, interface.DEPLOYMENT, interface.CONTROL, interface.HANDOVER)
        self.advertise(interface.SPEC, interface.RECORDER_SPEC, interface.INSTRUCTION)
        self.advertise(interface.START, interface.VERDICT)
        self._streams: dict[Topic, Inbox] = {}
        self._diagnostics = self.inbox(interface.DIAGNOSTICS, depth=200)
        self._progress = self.inbox(interface.RECORDED)
        self._leaders = {
            name: self.inbox(interface.leader_states(name), depth=1)
            for name in self._robot.arms
            if self._plan.leader == "piper"
        }
        self._keys = self.inbox(interface.KEYS, depth=1)
        # Unlatched, it gets nothing that was published before this node began.
        record = replace(interface.INSTRUCTION, latched=False, depth=10)
        for topic in (interface.TYPED, interface.REQUEST, record):
            self.listen(topic, partial(self._on_instruction, topic))
        self.listen(interface.SCENE, self._on_scene)
        self.listen(interface.SAVED, self._on_saved)
        for action in DEPLOYMENT_ACTIONS:
            self.offer(f"deployment/{action}", partial(self._workflow.act, action))
        self.send(interface.CONTROL, messages.text("none"))

    def run(self) -> None:
        with ExitStack() as stack:
            if self._folder:
                stack.enter_context(self._folder.opened())
                stack.callback(self._folder.discard_if_empty)
                print(f"Recording into {self._folder.path}")
            simulated, stamp, updated = self._plan.backend == "sim", 0, 0.0
            for now in self.ticks(1 / CONTROL_RATE / (_SIM_POLLS if simulated else 1)):
                self._read_topics(now)
                if simulated and self._senses.sim_stamp == stamp and now < updated + _SIM_TIMEOUT:
                    continue
                stamp, updated = self._senses.sim_stamp, now
                self._workflow.update(self._rig(now), now)
                self._show(now)
                if self._workflow.finished:
                    break
        if self._workflow.error:
            raise InstructMoveError(f"the last run was cut short: {self._workflow.error}")

    def health(self) -> Health:
        workflow, status = self._workflow, self._workflow.status()
        values = {"control": status.deployed and status.deployed.control, "runs": status.kept}
        if workflow.error:
            return Health(ERROR, workflow.error, values)
        if workflow.warnings:
            return Health(WARN, f"preflight: {'. '.join(workflow.warnings)}", values)
        return Health(OK, status.state, values)

    def close(self) -> None:
        self._preparation.close()

    def command(self, stamp: int, action: Array) -> None:
        for topic, arm in self._commands.items():
            self.send(topic, messages.joints(stamp, arm.joint_names, action[arm.span]))

    def hand_over(self, stamp: int, control: Control) -> None:
        self.send(interface.HANDOVER, messages.header(stamp, control))
        self.send(interface.CONTROL, messages.text(control))

    def set_scene(self, spec: Spec) -> None:
        self.send(interface.SPEC, messages.text(spec.model_dump_json()))

    def begin(self, spec: Spec, stamp: int) -> None:
        self._echoes.append(spec.instruction)
        self.send(interface.INSTRUCTION, messages.text(spec.instruction))
        self.send(interface.RECORDER_SPEC, messages.text(spec.model_dump_json()))
        self.send(interface.START, messages.header(stamp, spec.name))

    def conclude(self, result: Result) -> None:
        self.send(interface.VERDICT, messages.text(result.model_dump_json()))

    def announce(self, text: str) -> None:
        print(text)

    def warn(self, text: str) -> None:
        self.get_logger().warning(text)

    def _load(self) -> Policy:
        plan, limits = self._plan, self._config.limits
        if plan.policy == IDLE:
            return Idle()
        agent = load_agent(plan.policy, self._robot, limits, options=plan.options, real_time=True)
        return cast(Policy, agent)  # The plan allows no other built-in, so it is an Executor.

    def _read_topics(self, now: float) -> None:
        if policy := self._preparation.policy:
            self._senses.cameras = policy.cameras
        for topic in self._senses.topics:
            if topic not in self._streams:
                self._streams[topic] = self.inbox(topic, depth=1)
            for data in self._streams[topic].take():
                self._senses.add(topic, data, now)
        for data in self._diagnostics.take():
            self._senses.add_health(data, now)
        for data in self._progress.take():
            self._recorded = messages.stamp_of(interface.RECORDED, data)
        try:
            self._read_leader(now)
        except InstructMoveError as error:
            self.complain(str(error))

    def _read_leader(self, now: float) -> None:
        for name, inbox in self._leaders.items():
            topic, names = interface.leader_states(name), self._robot.arms[name].joint_names
            for data in inbox.take():
                if self._leader:
                    self._leader.see(name, messages.read_joints(topic, data, names)[0], now)
        for data in self._keys.take():
            if isinstance(self._leader, Keys):
                self._leader.press(set(messages.decode(interface.KEYS, data).data.split()), now)

    def _rig(self, now: float) -> RigStatus:
        rig = self._senses.rig(now, time.time_ns())
        rival = not self._plan.dry_run and any(self.publishers_of(t) > 1 for t in self._commands)
        holding = "another node also commands the arms; end it, or set namespace:=" * rival
        not_ready = rig.not_ready or self._not_ready(rig.stamp, now)
        return replace(rig, holding=rig.holding or holding or None, not_ready=not_ready)

    def _not_ready(self, stamp: int, now: float) -> str | None:
        if self._plan.backend == "real" and now < self._launched + REPEAT_WINDOW:
            return "listening for publishers that were left running"
        if not self._plan.dry_run and not all(map(self.listeners, self._commands)):
            return "waiting for the arms to listen"
        if self._folder is None or self._workflow.logbook.running:
            return None
        return recorder_behind(self._recorded, stamp) or lack_of_room(self._folder.path)

    def _show(self, now: float) -> None:
        status, shown = self._workflow.status(), self._shown
        if status == shown:
            return
        self._shown = status
        self.send(interface.DEPLOYMENT, messages.text(status.model_dump_json()))
        if shown is None or status.state != shown.state:
            self.report_health()
        commands = status.deployed.commands if status.deployed else ()
        if commands and status.state == "running" and now > self._logged + _DRY_RUN_LOG_PERIOD:
            self._logged = now
            print(f"not sent, at {status.seconds:.1f} s: {'; '.join(commands)}")

    def _on_instruction(self, topic: Topic, data: bytes) -> None:
        given = messages.decode(topic, data).data
        if topic.name == interface.INSTRUCTION.name and given in self._echoes:
            self._echoes.remove(given)
            return
        text = checked_instruction(given)
        if topic != interface.TYPED and not self._repeats.is_new(text, time.monotonic()):
            raise InstructMoveError(f"the same words came less than {REPEAT_WINDOW:g} s ago")
        self._workflow.instruct(text)

    def _on_scene(self, data: bytes) -> None:
        self._workflow.scene_is_set(messages.decode(interface.SCENE, data).frame_id)

    def _on_saved(self, data: bytes) -> None:
        text = messages.decode(interface.SAVED, data).data
        self._workflow.logbook.saved(Result.checked(text, "verdict"))


def main() -> None:
    run_node(Deployer)


if __name__ == "__main__":
    main()
