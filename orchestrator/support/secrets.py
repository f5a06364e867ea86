"""Keeps the values of `secrets` and `pass_env` out of logs and reports."""

import hashlib
import html
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote, quote_plus

from orchestrator.support.text import printable

MASK = "***"

# Hiding a value as short as "1" or "true" would ruin every report, and protect nothing.
_SHORTEST_VALUE = 6
_SHORTEST_PIECE = 12
_SHORTEST_PIECE_AT_A_CUT = 4
# What `text.shorten` and `text.one_line` put in the place of the text that they leave out.
_CUT_MARK = re.compile(r"\n?\[… \d+ characters left out …\]\n?|…")

# Every piece of 12 characters holds an 8-character word that starts at a multiple of 4. Python can
# read such words as integers and look them up without running a line of its own for each.
_WORD = 8
_STRIDE = 4
_BLOCK = 1 << 14


class _Span(NamedTuple):
    """Where a text holds a secret."""

    start: int
    end: int


class Secrets:
    """Values to hide, in any escaped spelling, whole or in part. False if there are none."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._origins = _spellings_with_origins(values)
        self._short_spellings: list[str] = []
        self._rest_by_piece: dict[str, tuple[str, int]] = {}
        for spelling in self._origins:
            if len(spelling) < _SHORTEST_PIECE:
                self._short_spellings.append(spelling)
            for end in range(_SHORTEST_PIECE, len(spelling) + 1):
                piece = spelling[end - _SHORTEST_PIECE : end]
                if piece not in self._rest_by_piece and not piece.isspace():
                    self._rest_by_piece[piece] = (spelling, end)
        self._words: set[int] = set()
        for spelling in self._origins:
            data = _byte_for_each_character(spelling)
            for offset in range(_WORD):
                self._words.update(_words_of(data[offset:]))

    def __bool__(self) -> bool:
        return bool(self._origins)

    def hide(self, text: str, *, keep: re.Pattern[str] | None = None) -> str:
        """The text with `***` for each secret, except one that lies within a match of `keep`."""
        return self._replace(text, keep, lambda spans: MASK)

    def hide_name(self, name: str, *, keep: re.Pattern[str] | None = None) -> str:
        """As `hide`, but each mask has a tag, so that names which differed still do.

        The tag stands for which part of which value was there. It is no digest of the value,
        so it cannot be used to check a guess.
        """
        return self._replace(name, keep, lambda spans: MASK + self._tag(name, spans))

    def _replace(
        self, text: str, keep: re.Pattern[str] | None, mask: Callable[[list[_Span]], str]
    ) -> str:
        if not self._origins:
            return text
        spans = [*self._short_values(text), *self._long_pieces(text), *self._cut_pieces(text)]
        if not spans:
            return text
        if keep is not None:
            spans = _outside_matches(spans, keep, text)
        parts = []
        position = 0
        for group in _overlapping_groups(spans):
            parts.append(text[position : group[0].start])
            parts.append(mask(group))
            position = group[-1].end
        parts.append(text[position:])
        return "".join(parts)

    def _short_values(self, text: str) -> Iterator[_Span]:
        for spelling in self._short_spellings:
            start = text.find(spelling)
            while start >= 0:
                yield _Span(start, start + len(spelling))
                start = text.find(spelling, start + 1)

    def _long_pieces(self, text: str) -> Iterator[_Span]:
        if not self._rest_by_piece or len(text) < _SHORTEST_PIECE:
            return
        first_unchecked = 0
        for word_start in self._known_words(text):
            if word_start < first_unchecked:
                continue
            for start in range(max(word_start - _STRIDE + 1, first_unchecked), word_start + 1):
                piece_end = start + _SHORTEST_PIECE
                rest = self._rest_by_piece.get(text[start:piece_end])
                if rest and start >= first_unchecked:
                    end = piece_end + _common_length(text, piece_end, *rest)
                    first_unchecked = end - _SHORTEST_PIECE + 1
                    yield _Span(start, end)

    def _known_words(self, text: str) -> Iterator[int]:
        """The multiples of 4 at which the text has 8 characters that a spelling may have too."""
        for block_start in range(0, len(text), _BLOCK):
            block = _byte_for_each_character(text[block_start : block_start + _BLOCK + _STRIDE])
            starts: list[int] = []
            for offset in (0, _STRIDE):
                words = _words_of(block[offset:])
                if self._words.isdisjoint(words):
                    continue
                for number, word in enumerate(words):
                    if word in self._words:
                        starts.append(block_start + offset + number * _WORD)
            yield from sorted(starts)

    def _cut_pieces(self, text: str) -> Iterator[_Span]:
        """What is left of a secret on either side of a place where the product cut the text."""
        if "…" not in text:
            return
        lengths = range(_SHORTEST_PIECE_AT_A_CUT, _SHORTEST_PIECE)
        for mark in _CUT_MARK.finditer(text):
            before, after = mark.span()
            for length in lengths:
                if length > before or text[before - length : before] not in self._small_pieces:
                    break
                yield _Span(before - length, before)
            for length in lengths:
                piece = text[after : after + length]
                if len(piece) < length or piece not in self._small_pieces:
                    break
                yield _Span(after, after + length)

    @cached_property
    def _small_pieces(self) -> frozenset[str]:
        """Every piece of 4 to 11 characters, of every spelling."""
        pieces: set[str] = set()
        longer = {*self._rest_by_piece, *self._short_spellings}
        while longer:
            shorter: set[str] = set()
            for piece in longer:
                if len(piece) > _SHORTEST_PIECE_AT_A_CUT:
                    shorter.update((piece[1:], piece[:-1]))
            longer = shorter - pieces
            pieces |= shorter
        return frozenset(pieces.union(self._short_spellings))

    def _tag(self, name: str, spans: list[_Span]) -> str:
        places = []
        for span in spans:
            piece = name[span.start : span.end]
            spelling = piece
            if piece not in self._origins:
                spelling = next(known for known in self._origins if piece in known)
            shift = span.start - spans[0].start
            places.append((self._origins[spelling], spelling.index(piece), len(piece), shift))
        return hashlib.sha256(repr(places).encode()).hexdigest()[:8]


def _byte_for_each_character(text: str) -> bytes:
    return text.encode("latin-1", errors="replace")


def _words_of(data: bytes) -> "memoryview[int]":
    whole_words = len(data) - len(data) % _WORD
    return memoryview(data)[:whole_words].cast("Q")


def _common_length(text: str, start: int, spelling: str, offset: int) -> int:
    """For how many characters the text from `start` agrees with the spelling from `offset`."""
    length = 0
    step = len(spelling) - offset
    while step:
        expected = spelling[offset + length : offset + length + step]
        if expected and text.startswith(expected, start + length):
            length += len(expected)
        else:
            step //= 2
    return length


def _outside_matches(spans: list[_Span], pattern: re.Pattern[str], text: str) -> list[_Span]:
    match_end_by_position: dict[int, int] = {}
    for match in pattern.finditer(text):
        match_end_by_position.update(dict.fromkeys(range(*match.span()), match.end()))
    return [span for span in spans if span.end > match_end_by_position.get(span.start, 0)]


def _overlapping_groups(spans: list[_Span]) -> list[list[_Span]]:
    """The spans in order, with those that overlap together. One within another is dropped."""
    groups: list[list[_Span]] = []
    end = 0
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if span.start >= end:
            groups.append([span])
        elif span.end > end:
            groups[-1].append(span)
        end = max(end, span.end)
    return groups


def _spellings_with_origins(values: Iterable[str]) -> dict[str, tuple[int, ...]]:
    """Each spelling, with numbers that tell it from the others and say nothing of its content."""
    origins: dict[str, tuple[int, ...]] = {}
    values_by_length: Counter[int] = Counter()
    for value in sorted(set(values), key=lambda value: (len(value), value)):
        values_by_length[len(value)] += 1
        for number, spelling in enumerate(_spellings_of_value(value)):
            origins.setdefault(spelling, (len(value), values_by_length[len(value)], number))
    return origins


def _spellings_of_value(value: str) -> list[str]:
    if len(value.strip()) < _SHORTEST_VALUE:
        return []
    spellings = _spellings(value.strip())
    for line in value.splitlines():
        # A longer line is a piece of the whole value, in every spelling.
        if _SHORTEST_VALUE <= len(line.strip()) < _SHORTEST_PIECE:
            spellings += _spellings(line.strip())
    return list(dict.fromkeys(spellings))


def _spellings(text: str) -> list[str]:
    """The text as programs print it, and each of those forms as a report would quote it."""
    printed = [text, *_in_string_literals(text), *_in_shell_words(text), *_in_urls(text)]
    spellings = [text]
    for form in dict.fromkeys(printed):
        spellings += [form, *_in_markup(form), json.dumps(form)[1:-1], repr(form)[1:-1]]
    spellings.append(html.escape(html.escape(text)))
    as_shown = " ".join(printable(text).split())
    if len(as_shown) >= _SHORTEST_VALUE:
        spellings.append(as_shown)
    return list(dict.fromkeys(spellings))


def _in_markup(text: str) -> list[str]:
    """XML and HTML. Writers differ in which characters they escape, and in how."""
    spellings = []
    minimal = text.replace("&", "&amp;").replace("<", "&lt;")
    for body in (minimal, minimal.replace(">", "&gt;")):
        for double in ('"', "&quot;", "&#34;"):
            for single in ("'", "&apos;", "&#39;", "&#039;", "&#x27;"):
                spellings.append(body.replace('"', double).replace("'", single))
    named = html.escape(text)
    for reference in ("&#{:d};", "&#x{:x};", "&#x{:X};", "&#x{:02X};"):
        spellings.append(_escaped(named, r"[^ -~]", reference))
        for characters in (r"[&<>\"']", r"[&<>\"']|[^ -~]", r"[^A-Za-z0-9]"):
            spellings.append(_escaped(text, characters, reference))
    return spellings


def _in_string_literals(text: str) -> list[str]:
    """JSON, Python and C."""
    as_json = json.dumps(text)[1:-1]
    as_bytes = text.encode(errors="surrogateescape")
    as_c = json.dumps(text, ensure_ascii=False)[1:-1]
    c_bytes = as_c.encode(errors="surrogateescape").decode("latin-1")
    return [
        as_json,
        as_json.replace("/", "\\/"),
        _escaped(as_json, "[&<>]", "\\u{:04x}"),
        _escaped(as_json, "[&<>']", "\\u{:04x}"),
        repr(text)[1:-1],
        repr(text + '"')[1:-2],  # beside a double quote, single quotes are escaped
        ascii(text)[1:-1],
        repr(as_bytes)[2:-1],
        as_bytes.decode(errors="backslashreplace"),
        as_c,
        as_c.replace("'", "\\'"),
        _escaped(c_bytes, "[^ -~]", "\\{:03o}"),
        _escaped(c_bytes, "[^ -~]", "\\x{:02X}"),
    ]


def _in_shell_words(text: str) -> list[str]:
    """As `set -x`, `shlex.quote`, `export -p` and `printf %q` write it."""
    return [
        text.replace("'", "'\\''"),
        text.replace("'", "'\"'\"'"),
        _escaped(text, r'["$`\\]', "\\{:c}"),
        _escaped(text, r"""[ !"$&'()*,;<>?\[\\\]^`{|}]""", "\\{:c}"),
    ]


def _in_urls(text: str) -> list[str]:
    data = text.encode(errors="surrogateescape")
    strict = quote(data, safe="")
    lower_case = re.sub("%..", lambda code: code[0].lower(), strict)
    return [strict, lower_case, quote(data), quote(data, safe="!*'()"), quote_plus(data)]


def _escaped(text: str, characters: str, template: str) -> str:
    """The text with each character that the pattern matches written by its code."""
    return re.sub(characters, lambda match: template.format(ord(match[0])), text)
