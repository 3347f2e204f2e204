"""Keeps users' text as text in a README, and in the commands that it holds."""

import os
import re
import shlex


def shell_word(text: str) -> str:
    """Quotes text for bash on one line, since a line break could end the README's code block."""
    if text.isprintable():
        return shlex.quote(text)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(text)) + "'"


def code_span(value: object) -> str:
    """Markdown that shows the text as it is, on one line."""
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value))
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " * (len(fence) > 1 or not text)
    return f"{fence}{padding}{text}{padding}{fence}"
