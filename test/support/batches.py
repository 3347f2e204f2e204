"""Batches of trials in this process."""

from contextlib import nullcontext

from sim_bridge.runner import Runner


def run_batch(run, out):
    """In this process, so that a test's patches hold."""
    Runner(nullcontext(1), None, (), None, 1, resolution_is_given=True).run({out: run})
