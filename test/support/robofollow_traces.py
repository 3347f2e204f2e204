"""RoboFollow trials as moments: drawn by a puppeteer, and spoiled as camera tracking would."""

from dataclasses import replace

import numpy as np

from instructmove_ros.geometry import rotation_about_z, transform
from instructmove_ros.tasks.judge.score import judge
from instructmove_ros.tasks.judge.world_state import HandState, WorldState
from instructmove_ros.tasks.robofollow.cells import tasks_of
from instructmove_ros.tasks.sampling import make_spec

RATE = 30
DOWN = np.array([[0, -1.0, 0], [-1, 0, 0], [0, 0, -1]])
HOMES = {"left": (0.22, 0.22, 0.37), "right": (0.22, -0.22, 0.37)}


def spec_of(scene, action, steps=1):
    """The first training task of this kind."""
    cell = f"robofollow/{scene}/L0"
    specs = (make_spec(cell, seed) for seed in range(len(tasks_of(cell))))
    return next(s for s in specs if [step.action for step in s.goal.steps] == [action] * steps)


class Puppet:
    """Moves hands and objects with no physics. Its methods act for `arm`, and chain."""

    def __init__(self, spec):
        self.spec, self.step = spec, spec.goal.steps[0]
        self.arm = self.step.arm
        self.hands = {arm: np.array(home) for arm, home in HOMES.items()}
        self.openings = dict.fromkeys(HOMES, 0.1)
        self.frames = {item.id: item.pose.matrix.copy() for item in spec.objects}
        self.held, self.moments = {}, []
        self.wait(0.1)

    def at(self, name):
        return self.frames[name][:3, 3].copy()

    def using(self, arm):
        self.arm = arm
        return self

    def switch(self):
        return self.using("left" if self.arm == "right" else "right")

    def wait(self, seconds):
        for _ in range(round(seconds * RATE)):
            hands = tuple(
                HandState(transform(point, DOWN), point, self.openings[arm], 0.1)
                for arm, point in self.hands.items()
            )
            frames = {name: frame.copy() for name, frame in self.frames.items()}
            self.moments.append(WorldState(len(self.moments) / RATE, hands, frames))
        return self

    def to(self, point, frames=10, moving=None):
        move, moving = (point - self.hands[self.arm]) / frames, moving or self.held.get(self.arm)
        for _ in range(frames):
            self.hands[self.arm] = self.hands[self.arm] + move
            if moving:
                self.frames[moving][:3, 3] += move
            self.wait(1 / RATE)
        return self

    def by(self, *offset, **how):
        return self.to(self.hands[self.arm] + offset, **how)

    def fingers(self, opening):
        for width in np.linspace(self.openings[self.arm], opening, 6):
            self.openings[self.arm] = width
            self.wait(1 / RATE)
        return self

    def grasp(self, name=None):
        name = name or self.step.source
        self.to(self.at(name) + np.array([0, 0, 0.12])).to(self.at(name))
        self.held[self.arm] = name
        return self.fingers(self.spec.by_id()[name].size[1])

    def take(self, name=None):
        return self.grasp(name).by(0, 0, 0.1).wait(0.6)

    def over(self, point, frames=20):
        return self.to(np.append(point[:2], self.hands[self.arm][2]), frames)

    def lower(self, point):
        return self.over(point).to(point)

    def turn(self, yaw):
        self.frames[self.held[self.arm]][:3, :3] = rotation_about_z(yaw)[:3, :3]
        return self

    def release(self, falls_to=None):
        name = self.held.pop(self.arm)
        self.fingers(self.openings[self.arm] + 0.02)
        if falls_to is not None:
            self.frames[name][:3, 3] = falls_to
        return self.by(0, 0, 0.1)

    def push(self, distance, name=None):
        name, line = name or self.step.source, self.at(self.step.target) - self.at(self.step.source)
        heading = np.append(line[:2] / np.linalg.norm(line[:2]), 0)
        behind = self.at(name) - 0.04 * heading
        self.fingers(0).to(behind + np.array([0, 0, 0.12])).to(behind)
        return self.by(*distance * heading, moving=name).by(0, 0, 0.12)

    def home(self):
        return self.to(np.array(HOMES[self.arm])).wait(1.3)

    @property
    def verdict(self):
        return judge(self.spec, self.moments)


def scores(verdict):
    """Intent, Execution and Completion: as published, and then strict."""
    return (
        (verdict.intent, verdict.execution, verdict.complete),
        (verdict.strict_intent, verdict.strict_execution, verdict.strict_complete),
    )


def as_tracked(spec, moments, seed):
    """At 10 Hz, 8 mm off in a way that changes once, with gaps and with boxes fitted anew."""
    rng = np.random.default_rng(seed)

    def unit():
        vector = rng.normal(size=3)
        return vector / np.linalg.norm(vector)

    spoiled = [replace(moment, objects={}) for moment in moments[seed % 3 :: 3]]
    for item in spec.objects:
        before, change = 0.008 * unit(), rng.integers(len(spoiled))
        after = before + 0.008 * unit()
        after *= min(1, 0.008 / np.linalg.norm(after))
        same = rotation_about_z(np.pi)
        if item.category in ("cube", "ball"):
            same = transform(rotation=np.roll(np.eye(3), 1, axis=0))
        for index, moment in enumerate(moments[seed % 3 :: 3]):
            frame = moment.objects[item.id]
            if index % 11 != seed % 11:
                spoiled[index].objects[item.id] = (
                    transform(before) @ frame if index < change else transform(after) @ frame @ same
                )
    return spoiled


FULL, NOTHING, UNFINISHED = (1, 1, True), (0, 0, False), (0.8, 0.8, False)

SIDES = {"behind": (1, 0, 0), "in front of": (-1, 0, 0), "left of": (0, 1, 0)}


def puppet(scene, action, steps=1):
    return Puppet(spec_of(scene, action, steps))


def place_of(p, target=None):
    step, objects = p.step, p.spec.by_id()
    name, half = target or step.target, objects[step.source].size[2] / 2
    if step.spot:
        return np.array([*step.spot, half])
    if step.side:
        return np.append((p.at(name) + 0.06 * np.array(SIDES[step.side]))[:2], half)
    top = objects[name].cavity.floor_z if objects[name].cavity else objects[name].size[2] / 2
    return p.at(name) + np.array([0, 0, top + half])


def cross(p, *slabs, skew=0):
    for slab in slabs:
        p.over(p.at(slab), 30)
    return p.turn(p.step.yaw + np.radians(skew)).lower(place_of(p))


def work(p):
    if p.step.action == "push":
        return p.push(0.045)
    p.take()
    if p.step.action == "carry":
        return cross(p, p.step.over).release()
    return p if p.step.action == "pick_up" else p.lower(place_of(p)).release()
