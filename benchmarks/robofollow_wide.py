"""How balanced RoboFollow's wide variant is, and what a constant action scores on it."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from statistics import fmean

import click

from instructmove_ros.tasks.entropy import EpisodeKey, scene_entropy
from instructmove_ros.tasks.robofollow.cells import WIDE
from instructmove_ros.tasks.robofollow.constant import GoalCase, best_of, scores_of
from instructmove_ros.tasks.sampling import make_spec
from instructmove_ros.tasks.spec import Spec
from instructmove_ros.utils.parallel.pool import parallel_map


def draw(key: tuple[str, int]) -> Spec:
    return make_spec(*key)


def share(facts: Iterable[bool]) -> str:
    known = list(facts)
    return f"{fmean(known):.1%} of {len(known)}"


def expected(scene: int, spec: Spec) -> list[float]:
    """For each candidate, how often playing it completes a goal that is drawn uniformly."""
    cases = [GoalCase(scene, spec.objects, goal) for goal in spec.candidates]
    return [
        fmean(played == case.goal or scores_of(played.steps[0], case).completion for case in cases)
        for played in spec.candidates
    ]


def row(task: str, specs: Sequence[Spec]) -> str:
    """The constant action is chosen on one half of the specs, and scored on the other."""
    cases = [GoalCase(WIDE[task], spec.objects, spec.goal) for spec in specs if spec.goal]
    best = best_of(cases[::2]).step
    constant = fmean(scores_of(best, case).completion for case in cases[1::2])
    guesses = [expected(WIDE[task], spec) for spec in specs]
    sources = [spec.by_id()[case.goal.pick] for spec, case in zip(specs, cases, strict=True)]
    colors = Counter(item.color for item in sources).values()
    cells = (
        f"`{task}`",
        f"{scene_entropy([EpisodeKey.of(spec) for spec in specs]).by_candidate:.2f}",
        f"{fmean(1 / len(spec.candidates) for spec in specs):.1%}",
        f"{constant:.1%}",
        f"{fmean(map(fmean, guesses)):.1%}",
        f"{fmean(map(max, guesses)):.1%}",
        f"{fmean(case.goal.steps[0].arm == 'left' for case in cases):.1%}",
        f"{fmean(item.position[1] > 0 for item in sources):.1%}",
        f"{min(colors) / len(specs):.0%} to {max(colors) / len(specs):.0%}",
    )
    return f"| {' | '.join(cells)} |"


def print_routes(specs: Sequence[Spec]) -> None:
    for phrase in ("left arm", "right arm", "facing front", "facing right", "blue square"):
        texts = (spec.instruction for spec in specs if phrase in spec.instruction)
        print(f'"carry it over" goes with "{phrase}" in {share("carry it" in s for s in texts)}')


def print_branches(specs: Sequence[Spec]) -> None:
    for phrase in ("an object in", "no object in", "a cylinder", "no cylinder", "is to the"):
        chosen = (spec for spec in specs if f" {phrase} " in spec.instruction)
        print(f'"{phrase}" selects the first branch in {share(map(is_true, chosen))}')


def is_true(spec: Spec) -> bool:
    text, objects = spec.instruction, spec.by_id()
    if " is to the " in text:
        before, after = (
            part.replace(",", "").replace(":", "") for part in text.split(" is to the ")
        )
        first, second = "_".join(before.split()[-2:]), "_".join(after.split()[3:5])
        return (objects[first].position[1] > objects[second].position[1]) == after.startswith(
            "left"
        )
    raised = [item.category for item in spec.objects if item.position[2] > item.size[2] / 2 + 0.001]
    return (("cube" if "object in" in text else "cylinder") in raised) != ("there is no" in text)


@click.command(help=__doc__)
@click.option("--scenes", default=1000)
@click.option("--workers", default=os.cpu_count())
def main(scenes: int, workers: int) -> None:
    print("| Task | Bits | Chance | Constant | Any guess | Best guess | Left arm | Left | Colour |")
    print("|---" * 9 + "|")
    specs = {}
    for task, scene in WIDE.items():
        with closing(
            parallel_map(draw, [(task, seed) for seed in range(scenes)], workers)
        ) as drawn:
            specs[scene] = sorted(drawn, key=lambda spec: spec.seed)
        print(row(task, specs[scene]), flush=True)
    print_routes(specs[3])
    print_branches(specs[4])


if __name__ == "__main__":
    main()
