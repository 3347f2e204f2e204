"""Plays a run with a caller's own policy object, and leaves that object as it was."""

import contextvars
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from instructmove_ros.data.policy_fingerprint import Fingerprint, PolicyChangedError
from instructmove_ros.errors import InstructMoveError, PolicyError
from instructmove_ros.policies.object_fingerprint import ObjectState
from instructmove_ros.policies.object_proxy import ObjectServer

T = TypeVar("T")

_STOP_TIMEOUT = 120.0  # Seconds for a run to store what it has, after Ctrl-C.

_began_as: dict[Fingerprint, Fingerprint] = {}
"""By what a run has left of a policy. Its own queues and counters do not make it another."""


def run_with_object(policy: object, run: Callable[[], T], *, shared: bool) -> T:
    """Answers the policy's calls in this thread, while `run` goes on in another."""
    state = ObjectState(policy)
    fingerprint = _began_as.get(state.fingerprint, state.fingerprint)
    server, weights = ObjectServer(policy, fingerprint, shared=shared), WeightWatch(state.modules)
    try:
        with _for_inference(state.modules):
            return _serve(server, run, weights)
    except PolicyChangedError as error:
        hidden = f" (It holds {state.hidden}, which cannot be compared, so it is new each time.)"
        advice = f"{error}. In a training loop, give each call its step."
        raise PolicyChangedError(advice + hidden if state.hidden else advice) from None
    except PolicyError as error:
        if (own := server.errors.get(str(error))) is None:
            raise
        raise PolicyError(str(error)) from own.__cause__
    finally:
        if not state.hidden and not (left := ObjectState(policy)).has_overwritten(state):
            _began_as[left.fingerprint] = fingerprint


def check_policy(policy: object, *, shared: bool) -> None:
    kind = policy.__name__ if isinstance(policy, type) else type(policy).__name__
    if isinstance(policy, type):
        raise InstructMoveError(f"{kind} is a class; give an object of it, as in {kind}()")
    if not (hasattr(policy, "act") or hasattr(policy, "act_batch")):
        raise InstructMoveError(
            f"a {kind} is no policy; give one object with a method act(observation), or names"
        )
    if shared and not hasattr(policy, "act_batch"):
        raise InstructMoveError(
            f"workers would take turns at one {kind}, and mix up their trials; give it "
            "act_batch(observations), which keeps no state of a trial, or leave out workers"
        )


class WeightWatch:
    """Notices torch's parameters being written, as by training in another thread."""

    def __init__(self, modules: list[Any]) -> None:
        parameters = (each for module in modules for each in module.parameters(recurse=False))
        self._parameters = [each for each in parameters if not each.is_inference()]
        self._latest = self._writes()

    @contextmanager
    def around_call(self) -> Iterator[None]:
        """A policy may adapt its own weights as it acts."""
        if self._writes() != self._latest:
            raise PolicyError(
                "the policy's weights changed while it was evaluated; "
                "pause the training, or evaluate a copy of the model"
            )
        yield
        self._latest = self._writes()

    def _writes(self) -> int:
        return sum(each._version for each in self._parameters)  # noqa: SLF001


@contextmanager
def _for_inference(modules: list[Any]) -> Iterator[None]:
    """In training mode, dropout would be scored, and batch norm would learn from the trials."""
    with ExitStack() as stack:
        for module in modules:
            stack.callback(setattr, module, "training", module.training)
            module.training = False
        if torch := sys.modules.get("torch"):
            stack.enter_context(torch.no_grad())
        yield


def _serve(server: ObjectServer, run: Callable[[], T], weights: WeightWatch) -> T:
    outcome: Future[T] = Future()

    def work() -> None:
        try:
            outcome.set_result(run())
        except BaseException as error:  # Raised again in the caller's thread.
            outcome.set_exception(error)

    # A notebook tells by the context which cell a thread prints to.
    thread = threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True)
    try:
        with server.listening():
            thread.start()
            while not outcome.done():
                server.answer_one(weights.around_call)
    finally:
        if thread.ident:
            thread.join(_STOP_TIMEOUT)
    return outcome.result()
