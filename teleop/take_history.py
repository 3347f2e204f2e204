"""What has become of a collection's takes, and what the operator is told of it."""

from collections.abc import Callable
from typing import Any

from instructmove_ros.data.result import Result
from instructmove_ros.errors import InstructMoveError
from instructmove_ros.rig.console.status import Outcome
from instructmove_ros.rig.outcomes import problems_of, verdict_of
from instructmove_ros.rig.reasons import as_cause
from instructmove_ros.tasks.spec import Spec
from instructmove_ros.utils.locks import InUseError
from teleop.collection_folder import CollectionFolder


class TakeHistory:
    """Files, discards and restores takes. `announce` is as for a `CollectionSession`."""

    def __init__(
        self,
        folder: CollectionFolder,
        first_seed: int,
        announce: Callable[[str, Result | None], None],
    ) -> None:
        self._folder, self._first_seed, self._announce = folder, first_seed, announce
        self._outcome: Outcome | None = None
        self._problems: tuple[str, ...] = ()
        self._read_folder()
        before = (r.name for r in folder.results.values() if r.seed == self.next_seed - 1)
        self.last_kept = max(before, default="")
        """The take that Redo and Discard act on, between takes."""
        self.last = self.last_kept and f"{self.last_kept} was the last take kept"

    def file(self, spec: Spec, result: Result, *, move_on: bool, why: str) -> None:
        """Files a take that has ended. Only one that is kept or discarded can `move_on`."""
        skips = move_on and result.stop_reason == "discarded"
        if result.damaged and result.stop_reason in ("kept", "time_limit"):
            why = "the recording is damaged"
        kept = result.episode is not None and self._folder.file(result, again=not skips, why=why)
        if skips and result.episode is None:
            self._folder.skip(spec)
        fate = "kept" if kept else "discarded" if result.episode else "lost"
        self._problems = problems_of(result, said=as_cause(why))
        last = f"{result.name}, {result.duration:.1f} s"
        cause = f" ({why})" if why else ""
        text = f"{result.name} {fate}{cause}, {result.duration:.1f} s"
        if not kept:
            self._tell(text, last, None, fate=fate, why=as_cause(why))
            return
        verdict, why = verdict_of(result)
        if result.wrong_objects and result.tracking == "truth":
            why = f"{why or 'also took a wrong object'}, so export leaves it out"
        self._tell(f"{text}; {why}" if why else text, last, result, verdict=verdict, why=why)

    def skip(self, spec: Spec, why: str) -> None:
        self._folder.skip(spec)
        self._read_folder()
        self.last_kept, self.last = "", f"{spec.name} skipped" + (f"; {why}" if why else "")
        self._announce(self.last, None)

    def discard_last(self, *, again: bool) -> None:
        name, self.last_kept = self.last_kept, ""
        with self._folder.editing():
            if name in self._folder.results:  # The review page may have come first.
                self._folder.discard(self._folder.results[name], again=again)
        self._tell(f"{name} discarded", name, None, fate="discarded")

    def restore(self) -> None:
        """Brings back the take that the page has named."""
        with self._folder.editing():
            kept = set(self._folder.results)
            try:
                result = self._folder.restore(self.discarded[-1])
            finally:
                self._read_folder()
            replaced = ", ".join(sorted(kept - self._folder.results.keys()))
        instead = f" in place of {replaced}" if replaced else ""
        self._problems = problems_of(result)
        self._tell(
            f"{result.name} restored{instead}", result.name + instead, result, fate="restored"
        )

    def follow_edits(self) -> bool:
        """Takes in another process's edits, and returns whether it has. It never waits for one."""
        if not self._folder.was_edited:
            return False
        results = dict(self._folder.results)
        try:
            with self._folder.editing(timeout=0):
                self._read_folder()
        except InUseError:
            return False
        for name in sorted(results.keys() - self._folder.results.keys()):
            self._tell(f"{name} discarded", name, None, fate="discarded", why="on the review page")
        for name in sorted(self._folder.results.keys() - results.keys()):
            self._tell(f"{name} restored", name, self._folder.results[name], fate="restored")
        return True

    def page_fields(self) -> dict[str, object]:
        """Its part of the `PageStatus`."""
        return {
            "discarded": len(self.discarded),
            "restores": self._restores,
            "outcome": self._outcome,
            "last": self.last,
            "problems": self._problems,
        }

    def _tell(self, text: str, last: str, kept: Result | None, **outcome: Any) -> None:
        """`text` is for the terminal; `last` and the `outcome` are for the page."""
        number = self._outcome.number + 1 if self._outcome else 1
        self.last, self._outcome = last, Outcome(number=number, **outcome)
        self.last_kept = kept.name if kept else ""  # Only ever the take that the page names.
        self._read_folder()
        self._announce(text, kept)

    def _read_folder(self) -> None:
        self.next_seed = self._folder.next_seed(self._first_seed)
        self.discarded = self._folder.discarded()
        self._restores = ""
        for name in self.discarded[-1:]:
            try:
                self._restores = self._folder.discards.result(name).instruction
            except (InstructMoveError, OSError):  # Restore then says what is wrong with it.
                self._restores = name
