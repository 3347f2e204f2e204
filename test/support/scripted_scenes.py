"""Scripted motions for the judge, with no simulator."""

import numpy as np

from instructmove_ros.geometry import transform
from instructmove_ros.objects.asset import Cavity
from instructmove_ros.robot.catalog import load_robot
from instructmove_ros.tasks.judge.score import judge
from instructmove_ros.tasks.judge.world_state import HandState, WorldState
from instructmove_ros.tasks.spec import Description, Goal, Meaning, SceneObject, Spec

DOWN = np.diag([1.0, -1, -1])
IN_BOWL = np.array([0.45, -0.1, 0.04])
ALL, NONE = [True] * 4, [False] * 4


class ScriptedScene:
    """An apple, a pear 0.12 m from it, a bowl and a pot. Hands move, and carry what they grip."""

    def __init__(self, place=False, apple_width=0.06, swapped=False):
        bowl = Cavity(
            round=True, floor_size=(0.1, 0.1), rim_size=(0.19, 0.19), floor_z=-0.02, rim_z=0.03
        )
        things = [
            ("apple", (apple_width, 0.06, 0.06), (0.3, 0.1, 0.03), None),
            ("pear", (0.06, 0.06, 0.06), (0.3, 0.22, 0.03), None),
            ("bowl", (0.2, 0.2, 0.06), (0.45, -0.1, 0.03), bowl),
            ("pot", (0.2, 0.2, 0.06), (0.75, -0.1, 0.03), bowl),
        ]
        labels = {"color": "red", "shape": "sphere", "material": "organic", "yaw": 0}
        goal = Goal(pick="apple", place="bowl" if place else None)
        self.spec = Spec(
            task="test",
            seed=0,
            split="seen",
            robot="dual_piperx",
            instruction="",
            meaning=Meaning(pick=Description(category="apple")),
            objects=[
                SceneObject(
                    id=name,
                    asset=name,
                    category=name,
                    size=size,
                    position=at,
                    cavity=cavity,
                    **labels,
                )
                for name, size, at, cavity in things
            ],
            goal=goal,
            original=Goal(pick="pear") if swapped else None,
            candidates=[goal, Goal(pick="pear")],
            start=load_robot("dual_piperx").home.tolist(),
            time_limit=20,
        )
        self.objects = {item.id: item.pose.matrix.copy() for item in self.spec.objects}
        self.hands = np.array([[0.2, 0.3, 0.4], [0.2, -0.3, 0.4]])
        self.openings, self.held, self.hidden, self.moments = [0.1, 0.1], {}, set(), []
        self.wait(0.1)

    def wait(self, seconds):
        for _ in range(round(seconds * 30)):
            hands = tuple(
                HandState(transform(at, DOWN), at + np.array([0, 0, 0.1258]), opening, 0.1)
                for at, opening in zip(self.hands, self.openings, strict=True)
            )
            objects = {
                name: frame.copy()
                for name, frame in self.objects.items()
                if name not in self.hidden
            }
            self.moments.append(WorldState(len(self.moments) / 30, hands, objects))
        return self

    def move(self, to, hand=0, seconds=0.5):
        step = (np.array(to) - self.hands[hand]) / round(seconds * 30)
        for _ in range(round(seconds * 30)):
            self.hands[hand] += step
            if hand in self.held:
                self.objects[self.held[hand]][:3, 3] += step
            self.wait(1 / 30)
        return self

    def grip(self, name, hand=0):
        at = self.objects[name][:3, 3].copy()
        self.move((*at[:2], 0.3), hand).move(at, hand)
        self.held[hand], self.openings[hand] = name, self.spec.by_id()[name].size[0]
        return self.wait(0.1)

    def lift(self, name, hand=0):
        return self.grip(name, hand).move((*self.hands[hand, :2], 0.2), hand).wait(0.5)

    def release(self, hand=0, opening=0.1):
        self.held.pop(hand)
        self.openings[hand] = opening
        return self.wait(0.1)

    def put(self, name, position, rotation=None):
        self.objects[name] = transform(position, rotation)
        return self.wait(1 / 30)

    def carry_to_bowl(self):
        return self.lift("apple").move((*IN_BOWL[:2], 0.2)).move(IN_BOWL)

    @property
    def verdict(self):
        return judge(self.spec, self.moments)

    @property
    def stages(self):
        return list(self.verdict.paper.values()), list(self.verdict.strict.values())
