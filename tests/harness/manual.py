"""The manual's examples."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def blocks(page, language=r"\w*"):
    """The code blocks of a Markdown file."""
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [code for its_language, code in found if re.fullmatch(language, its_language)]
