"""The end of a collection: its report, and the time in which its last take can be taken back."""

from collections.abc import Callable
from pathlib import Path

from instructmove_ros.rig.steps import Steps, unless
from teleop.session import CollectionSession


def collect_to_the_end(
    collection: CollectionSession,
    collect: Callable[[], Steps[None]],
    write_report: Callable[[], Steps[None]],
    report: Path,
) -> Steps[None]:
    """Collects until enough takes are kept, and again if one of them is then discarded."""

    def is_reopened() -> bool:
        collection.follow_edits()
        return not collection.is_complete

    while not collection.closing.is_over:
        yield from collect()
        yield from unless(is_reopened, write_report())
        if not is_reopened():
            yield from collection.closing.finish(report, is_reopened)
