"""Markdown in which text from users and tests stays text, and which stops at a size."""

import re
from collections.abc import Iterable, Iterator
from html import escape
from urllib.parse import quote

from orchestrator.support.text import count, one_line, printable

_TAG = re.compile(r"<[A-Za-z/!?]")
_NOT_FOR_BACKTICKS = re.compile(rf"[`|\\]|{_TAG.pattern}")
_MARKUP = re.compile(r"[`|&\\*\[\]~$]|<(?![\d= ]|$)|(?<![^\W_])_|_(?![^\W_])")
# Mentions, references, bare links, emoji and formulas: GitHub leaves them alone only in code.
_ACTIVE_WORD = re.compile(r"[$@#]|://|www\.|:[\w+-]+:")
# A reason quotes tools and tests beside the product's advice, so only the product's own terms become code.
_TERM = (
    r"--[a-z][^`]*|(?:orchestrate|build|docker|modprobe|systemctl|nvidia-ctk|nvidia-smi) [^`]+|\|\| true"
    r"|(?:arch|before|cuda|cuda_libraries|engine|files|forward_compat|gpu|gpu_memory|gpus|hosts|image|incompatible"
    r"|junit|memory|network|packages|registry|run|sanitizer|setup|test_timeout|timeout|toolkit|when|workdir)(?:: \w+)?"
    r"|[^`]+(?=` (?:exited|was killed|timed out))"
)
_OWN_CODE = re.compile(rf"(?<!\S)`({_TERM})`(?=[.,;:)]*(?: |$))")
_BLOCK_START = re.compile(r"^\d+(?=[.)](?: |$))|^(?=[-+=>])")


def _escaped(text: str) -> str:
    return _MARKUP.sub(lambda found: f"&#{ord(found[0])};", text)


def code(text: str, limit: int = 300) -> str:
    text = one_line(text, limit)
    if _NOT_FOR_BACKTICKS.search(text):
        return f"<code>{_escaped(text)}</code>"
    return f"`{text}`" if text else ""


def prose(text: str, limit: int = 500) -> str:
    return _BLOCK_START.sub(r"\g<0>\\", _words(one_line(text, limit), limit))


def advice(text: str, limit: int = 500) -> str:
    """As `prose`, for the product's own sentences: the settings and commands that they name are code."""
    pieces = enumerate(_OWN_CODE.split(one_line(text, limit)))
    line = "".join(
        code(piece, limit) if index % 2 else _words(piece, limit) for index, piece in pieces
    )
    return _BLOCK_START.sub(r"\g<0>\\", line)


def _words(text: str, limit: int) -> str:
    return " ".join(
        code(word, limit) if _ACTIVE_WORD.search(word) else _escaped(word)
        for word in text.split(" ")
    )


def fenced(text: str, language: str) -> str:
    text = printable(text).rstrip()
    if _TAG.search(text) or "```" in text:
        return f"<pre>{escape(text, quote=False)}</pre>"
    return f"```{language}\n{text}\n```"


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
