"""A policy as a plan holds it: with a name, and options of its own."""

import unicodedata
from typing import Annotated, Any

from pydantic import AfterValidator, StringConstraints, model_validator

from instructmove_ros.policies.names import policy_name
from instructmove_ros.policies.options import PolicyOptions


def _printable(name: str) -> str:
    if any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in name):
        raise ValueError("a name must be one line of printable text")
    return unicodedata.normalize("NFC", name)


class Entrant(PolicyOptions):
    """May be typed as `POLICY` or `NAME=POLICY`."""

    policy: Annotated[str, AfterValidator(policy_name)]
    name: Annotated[
        str, StringConstraints(strip_whitespace=True, max_length=60), AfterValidator(_printable)
    ] = ""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, data: Any) -> Any:
        return fields_of(data) if isinstance(data, str) else data

    @property
    def label(self) -> str:
        """What results call it."""
        return self.name or self.policy


def fields_of(text: str) -> dict[str, str]:
    # An `=` in a URL's query must not make a key part of a name.
    name = text.partition("://")[0].rpartition("=")[0]
    return {"name": name, "policy": text.removeprefix(f"{name}=")}
