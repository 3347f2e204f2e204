"""Asks a vision-language model for labels, through an OpenAI-compatible endpoint."""

import asyncio
import base64
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import aiohttp
import cv2

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.objects.importers.metadata import AssetMetadata
from instructmove_ros.objects.labels import VOCABULARIES

MAX_REPLY_BYTES = 200_000


class UnavailableError(InstructMoveError):
    """The endpoint failed in a way that would fail the next asset too."""


@dataclass(frozen=True)
class Labeller:
    """A client of one model. `url` may or may not end in `/chat/completions`."""

    url: str
    model: str
    deadline: float = 120

    def label(self, views: Sequence[Array], size: Array, wanted: Sequence[str]) -> AssetMetadata:
        """The `wanted` labels of the object in these RGB images, and no others."""
        content = [{"type": "text", "text": _prompt(size, wanted)}, *map(_image_part, views)]
        request = {"model": self.model, "messages": [{"role": "user", "content": content}]}
        reply = asyncio.run(self._post(request))
        try:
            text = json.loads(reply)["choices"][0]["message"]["content"]
            # Models wrap their JSON in prose and code fences.
            answer = json.loads(text[text.index("{") : text.rindex("}") + 1])
            words = {key: answer[key].strip() or "unknown" for key in wanted}
            return AssetMetadata.from_user(words)
        except InstructMoveError as error:
            cause = str(error).partition(";")[0]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            cause = f"it is not JSON with {', '.join(wanted)}"
        raise InstructMoveError(
            f"the labeller's answer was refused ({cause}); run again, or give the labels yourself"
        )

    async def _post(self, request: dict[str, Any]) -> bytes:
        url = self.url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        key = os.environ.get("OPENAI_API_KEY", "").strip()
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        try:
            async with (
                asyncio.timeout(self.deadline),
                aiohttp.ClientSession(headers=headers) as session,
                # A redirect could take the images to a host that the user never named.
                session.post(url, json=request, allow_redirects=False) as response,
            ):
                if response.status != 200:
                    raise UnavailableError(_http_error(response.status))
                await response.content.readexactly(MAX_REPLY_BYTES + 1)
        except asyncio.IncompleteReadError as whole:
            return whole.partial
        except UnavailableError:
            raise
        except TimeoutError:
            raise UnavailableError(
                f"the labeller did not answer in {self.deadline:g} s; check its server"
            ) from None
        except (aiohttp.ClientError, ValueError) as error:
            raise UnavailableError(
                f"the labeller cannot be reached ({type(error).__name__}); check --labeller"
            ) from None
        raise InstructMoveError(
            f"the labeller's answer is over {MAX_REPLY_BYTES:,} bytes; check --labeller"
        )


def _http_error(status: int) -> str:
    if status in (401, 403):
        remedy = "check OPENAI_API_KEY"
    elif status == 429 or status >= 500:
        remedy = "run again later"
    else:
        remedy = "check --labeller, and that --labeller-model takes images"
    return f"the labeller answered with HTTP {status}; {remedy}"


def _prompt(size: Array, wanted: Sequence[str]) -> str:
    rules = {
        "category": "its everyday name, a singular noun of up to three words, without a brand",
        **{key: f"one of {', '.join(words)}, unknown" for key, words in VOCABULARIES.items()},
    }
    sides = " x ".join(f"{side * 1000:.0f}" for side in size)
    opening = (
        f"These images show one object on a wooden table. It measures {sides} mm.\n"
        "Describe it as a whole. Answer with only a JSON object of strings, with these keys:"
    )
    return "\n".join([opening, *(f"{key}: {rules[key]}" for key in wanted)])


def _image_part(view: Array) -> dict[str, Any]:
    encoded = base64.b64encode(cv2.imencode(".jpg", view[..., ::-1])[1].tobytes()).decode()
    return {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{encoded}"}}
