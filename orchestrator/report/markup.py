"""Markdown in which text from users and tests stays text, and which stops at a size."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from orchestrator.text import count, one_line, printable

_NOT_FOR_BACKTICKS = re.compile(r"[`|<>&\\]")
_MARKUP = re.compile(r"[`|<>&\\*_\[\]~$!]")
# Besides Markdown's own: mentions, references, bare links, emoji and formulas, which GitHub leaves alone only in code.
_ACTIVE_WORD = re.compile(r"[`|&\\*\[\]~$@#]|<[^\d=]|(?<![^\W_])_|_(?![^\W_])|://|www\.|:[\w+-]+:")
_BLOCK_START = re.compile(r"^\d+(?=[.)](?: |$))|^(?=[-+=>])")


def code(text: str, limit: int = 300) -> str:
    text = one_line(text, limit)
    if _NOT_FOR_BACKTICKS.search(text):
        return f"<code>{_MARKUP.sub(lambda found: f'&#{ord(found[0])};', text)}</code>"
    return f"`{text}`" if text else ""


def prose(text: str, limit: int = 500) -> str:
    words = (code(word, limit) if _ACTIVE_WORD.search(word) else word for word in one_line(text, limit).split(" "))
    return _BLOCK_START.sub(r"\g<0>\\", " ".join(words))


def fenced(text: str, language: str) -> str:
    text = printable(text).rstrip()
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def link(label: str, url: str) -> str:
    """Only web addresses become links."""
    if not url.startswith(("https://", "http://")):
        return code(url)
    return f"[{label}]({quote(printable(url), safe=':/?=&#%+@,')})"


def row(values: Iterable[str]) -> str:
    return f"| {' | '.join(values)} |"


def table_head(names: list[str], centred: int = 0) -> str:
    return f"{row(names)}\n{row(['---'] * (len(names) - centred) + [':-:'] * centred)}"


def fitting(blocks: Iterable[str], total: int, noun: str, budget: int) -> Iterator[str]:
    """As many blocks as fit in `budget` bytes, then a line that says how many of `total` did not."""
    shown = 0
    for block in blocks:
        budget -= len(block.encode()) + 1
        if budget < 0:
            break
        shown += 1
        yield block
    if shown < total:
        yield f"\n*Left out: {count(total - shown, 'more ' + noun)}. See report.html and results.json.*"
