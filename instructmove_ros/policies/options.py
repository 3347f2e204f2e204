"""How a policy's chunks are asked for and played."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from instructmove_ros.policies.link import MAX_CHUNK
from instructmove_ros.section import AnyCase, Section

_ASYNC_MAX_AGE = 1.0
_WARM_UP_FACTOR = 10  # A first call may have to compile the model.


_Seconds = Annotated[float, Field(gt=0, le=600)]


class PolicyOptions(Section):
    """Times are in seconds."""

    manifest: Annotated[Path, AfterValidator(lambda p: p.expanduser().resolve())] | None = None
    layout: str = ""
    execution: Annotated[Literal["sync", "async"], AnyCase] = "sync"
    horizon: Annotated[int, Field(ge=1, le=MAX_CHUNK)] | None = None
    """Rows to play before asking again. By default all of a chunk, or under `async` half."""
    latency: Annotated[Annotated[float, Field(ge=0, le=60)] | Literal["measured"], AnyCase] = 0.0
    """The least time that an answer takes on the episode's clock."""
    timeout: _Seconds = 15.0
    max_age: _Seconds | None = None
    preflight: Annotated[Literal["strict", "warn", "off"], AnyCase] = "warn"

    @property
    def warm_up_timeout(self) -> float:
        return _WARM_UP_FACTOR * self.timeout

    @property
    def oldest(self) -> float:
        """Under `sync` the arms wait where they were seen, so by default no answer is too old."""
        return self.max_age or (_ASYNC_MAX_AGE if self.execution == "async" else float("inf"))
