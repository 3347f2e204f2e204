"""Draws a line of a user's text in any script, which OpenCV's and PDF's own fonts cannot."""

import subprocess
import unicodedata
from contextlib import suppress
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from instructmove_ros.geometry import Array
from instructmove_ros.utils.progress import warner

_HERSHEY_PIXELS = 30  # The size of font that OpenCV's scale of 1 resembles.
_FONT_TIMEOUT = 10.0  # Seconds.
_WARN = warner()


def text_mask(text: str, pixels: int) -> tuple[Array, int]:
    """The ink of a line, from 0 to 255, and the row of its baseline."""
    font: ImageFont.FreeTypeFont | ImageFont.ImageFont
    if found := _font_for("".join(sorted(set(text)))):
        font = ImageFont.truetype(found[0], pixels, index=found[1])
    else:
        _WARN("Warning: no installed font has all of a name's letters; install fonts-noto")
        font, text = ImageFont.load_default(pixels), text.encode("unicode_escape").decode()
    left, top, right, bottom = map(int, font.getbbox(text, anchor="ls"))
    mask = Image.new("L", (max(right - left, 1), max(bottom - top, 1)))
    ImageDraw.Draw(mask).text((-left, -top), text, 255, font, anchor="ls")
    return np.asarray(mask), -top


def text_size(text: str, scale: float) -> tuple[int, int, int]:
    """A line's width, and its heights above and below the baseline, as `put_text` draws it."""
    if text.isascii():
        (width, above), below = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
        return width, above, below
    mask, above = text_mask(text, round(scale * _HERSHEY_PIXELS))
    return mask.shape[1], above, max(len(mask) - above, 0)


def put_text(
    image: Array, text: str, at: tuple[int, int], scale: float, ink: tuple[int, int, int]
) -> None:
    """Draws a line on an image, from the left end of its baseline."""
    if text.isascii():
        cv2.putText(image, text, at, cv2.FONT_HERSHEY_SIMPLEX, scale, ink, 1, cv2.LINE_AA)
        return
    mask, above = text_mask(text, round(scale * _HERSHEY_PIXELS))
    picture = Image.fromarray(image)
    picture.paste(ink, (at[0], at[1] - above), Image.fromarray(mask))
    image[:] = np.asarray(picture)


@lru_cache(maxsize=256)
def _font_for(characters: str) -> tuple[str, int] | None:
    """The file and index of an installed font that has them all, as fontconfig finds it."""
    codes = " ".join(f"{ord(c):x}" for c in characters if unicodedata.category(c)[0] != "C")
    pattern, form = f":charset={codes}:scalable=true", "--format=%{index} %{file}\n"
    with suppress(OSError, subprocess.SubprocessError):
        # fc-match always answers, even with a font that lacks them.
        fitting, best = (
            subprocess.check_output(
                words, timeout=_FONT_TIMEOUT, encoding="utf-8", errors="surrogateescape"
            ).splitlines()
            for words in (["fc-list", form, pattern], ["fc-match", form, f"sans{pattern}"])
        )
        for line in [*(line for line in best if line in fitting), *sorted(fitting)]:
            index, _, file = line.partition(" ")
            return file, int(index)
    return None
