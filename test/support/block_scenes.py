"""A scripted scene of blocks and bells, for the judge of a lab's own stages."""

from itertools import permutations

from instructmove_ros.tasks.judge.explanation import explain_failure
from instructmove_ros.tasks.spec import Goal, Spec
from instructmove_ros.tasks.stages import on, pressed
from support.scripted_scenes import ScriptedScene

BLOCKS = {"red": (0.3, 0.1), "blue": (0.3, 0.4), "green": (0.6, 0.4)}
OTHERS = {"bell": (0.6, 0.15), "gong": (0.9, 0.15), "bottle": (0.9, 0.4)}


def goal(**stages):
    listed = {name: each if isinstance(each, list) else [each] for name, each in stages.items()}
    return Goal.with_stages([{"name": n, "predicates": p} for n, p in listed.items()], "")


STACKS = [goal(stack=on(a, b), ring=pressed("bell")) for a, b in permutations(BLOCKS, 2)]


class BlockScene(ScriptedScene):
    """Three blocks, two bells, a bottle, a bowl and a pot. The first goal is the one asked for."""

    def __init__(self, *goals, **sizes):
        super().__init__()
        cube, _, *containers = self.spec.objects
        things = []
        for name, at in (BLOCKS | OTHERS).items():
            size = sizes.get(name, (0.06, 0.06, 0.16 if name == "bottle" else 0.06))
            labels = {"category": "block", "color": name} if name in BLOCKS else {"category": name}
            placed = {"id": name, "size": size, "position": (*at, size[2] / 2)}
            things.append(cube.model_copy(update=labels | placed))
        goals = goals or STACKS
        changes = {"objects": [*things, *containers], "goal": goals[0], "candidates": goals}
        self.spec = Spec(**dict(self.spec) | changes)
        self.objects = {item.id: item.pose.matrix.copy() for item in self.spec.objects}
        self.moments = []
        self.wait(0.1)

    def carry(self, name, to):
        return self.lift(name).move((*to[:2], 0.2)).move(to)

    def set_down(self, name, to, wait=0.6):
        return self.carry(name, to).release().wait(wait).move((*to[:2], 0.3), seconds=0.1)

    def stack(self, top="red", base="blue"):
        return self.set_down(top, (*BLOCKS[base], 0.09))

    def ring(self, name="bell", hand=1, gap=0.0, seconds=0.3):
        self.openings[hand] = 0
        at = (*OTHERS[name], 0.07 + gap)
        self.move((*at[:2], 0.3), hand, 0.1).move(at, hand, 0.1).wait(seconds)
        return self.move((*at[:2], 0.3), hand, 0.1)

    def hide(self, *names):
        self.hidden = set(names)
        return self

    @property
    def met(self):
        return list(self.verdict.strict.values())

    @property
    def why(self):
        verdict = self.verdict
        return verdict.failure, explain_failure(verdict)
