"""The functions that `instructmove_ros` offers. They import what they need only when called."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Unpack

from instructmove_ros.api.keywords import Evaluating, File, Generating
from instructmove_ros.api.signatures import documenting_options

if TYPE_CHECKING:
    import pyarrow


class Policy(Protocol):
    """An object that answers an observation with targets, or with a chunk of them."""

    def act(self, observation: Any, /) -> Any: ...


class BatchPolicy(Protocol):
    """An object that answers several observations at once, and keeps no state of a trial."""

    def act_batch(self, observations: list[Any], /) -> Any: ...


@documenting_options(Generating)
def generate(out: File, **options: Unpack[Generating]) -> Path:
    """Records expert demonstrations in the folder `out`, as `instructmove generate` does.

    Returns that folder. An unfinished run resumes.
    """
    from instructmove_ros.api import calls

    return calls.generate(out, options)


@documenting_options(Evaluating)
def evaluate(
    policy: Policy | BatchPolicy | str | Sequence[str] | None,
    out: File,
    *,
    step: int | None = None,
    **options: Unpack[Evaluating],
) -> "pyarrow.Table":
    """Scores a policy in simulation, into the folder `out`, as `instructmove evaluate` does.

    `policy` is an object with `act`, or what `--policy` takes, or None beside a `plan`. An object
    is called in this thread, and is never copied. In a training loop, keep `out` and give each
    `step`: the report there then draws success against it.

    Returns this call's trials, as `load_results` does. An unfinished run resumes, unless the
    policy has changed.
    """
    from instructmove_ros.api import calls

    return calls.evaluate(policy, out, step, options)


def load_results(*folders: File) -> "pyarrow.Table":
    """The trials at or under these folders, one in each row. Add `.to_pandas()` for a data frame.

    They are the trials that `instructmove report` counts: void ones and copies are left out, and
    `success` follows the operator's overrides. The mean of `success` for one `policy`, `task` and
    `conditions` is the report's rate.
    """
    from instructmove_ros.api import calls

    return calls.load_results(folders)
