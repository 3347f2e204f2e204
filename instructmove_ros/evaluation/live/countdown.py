"""The countdown before a guided trial.

Before real arms only the operator begins it. In a rehearsal, a scene in place and still is enough.
"""

import math
from collections.abc import Callable

from instructmove_ros.rig.monitor import RigMonitor
from instructmove_ros.rig.prompts import OPERATOR_TIMEOUT, UNANSWERED, OperatorPrompts
from instructmove_ros.rig.scene_setup import SceneSetup
from instructmove_ros.rig.steps import Steps


def count_down(
    monitor: RigMonitor,
    prompts: OperatorPrompts,
    setup: SceneSetup,
    find_blocker: Callable[[], str | None],
) -> Steps[None]:
    """Guides the operator in laying the scene out, and returns when the trial is to start."""
    asked = False

    def is_over() -> bool:
        nonlocal asked
        for snapshot in monitor.take_tracked():
            setup.update(snapshot, monitor.now)
        if (action := prompts.take()) == "cancel":
            setup.cancel()
        elif action == "begin_anyway" or (action and not setup.faults):
            setup.begin(monitor.now)
            asked = True
        blocker = find_blocker()
        # A countdown that nobody can see would warn nobody.
        unseen = None if asked or monitor.page_is_open else "open the operator page"
        if blocker or unseen:
            setup.interrupt()
        asked = asked and setup.countdown(monitor.now) is not None
        if monitor.backend.moves_real_arms and not asked:
            setup.cancel()
        left = setup.countdown(monitor.now)
        _show(prompts, setup, left, blocker, unseen)
        return left == 0

    yield from monitor.until(is_over, OPERATOR_TIMEOUT, lambda: UNANSWERED)


def _show(
    prompts: OperatorPrompts,
    setup: SceneSetup,
    left: float | None,
    blocker: str | None,
    unseen: str | None,
) -> None:
    scene = {"places": setup.places, "warnings": setup.warnings}
    if left is not None:
        hint = "keep clear; any key cancels"
        prompts.show("starting", hint, "cancel", countdown=max(math.ceil(left), 1), **scene)
    elif blocker or setup.hand_in_view:
        hint = blocker or "put each object in its place, then take your hands away"
        prompts.show("placing", hint, hands=True, **scene)
    elif setup.faults:
        prompts.show("placing", "put each object in its place", "begin_anyway", hands=True, **scene)
    else:
        hint = unseen or ("press Begin when you are ready" if setup.paused else "all is in place")
        prompts.show("placing", hint, "begin", hands=True, **scene)
