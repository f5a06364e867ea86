"""Walks a JUnit file piece by piece, so that neither its size nor a stray byte costs its results."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser
from xml.parsers import expat

# XML forbids the escape character. This one stands in for it until the markup is out of the way.
ESCAPE = "\u241b"
CUT_OFF = "cut-off"  # an attribute, set on a test case that the file ends inside

_PIECE_CHARS = 1 << 18
_TEXT_CHARS = 1 << 16
_DEEPEST = 100
_LEAVES = frozenset({"testcase", "properties", "error", "failure", "system-out", "system-err"})
_FORBIDDEN = [chr(code) for code in (*range(9), 11, 12, *range(14, 32), 0xFFFE, 0xFFFF)]
_FORBIDDEN_REFERENCE = re.compile(
    r"&#(?:(x0*1[bB]|0*27)|x0*(?:[0-8bcefBCEF]|1[0-9a-fA-F]|[dD][89a-fA-F][0-9a-fA-F]{2}|[fF]{3}[efEF])"
    r"|0*(?:[0-8]|1[124-9]|2[0-9]|3[01]));"
)
_ENDED_EARLY = {
    expat.errors.codes[message]
    for message in (
        expat.errors.XML_ERROR_NO_ELEMENTS,
        expat.errors.XML_ERROR_UNCLOSED_TOKEN,
        expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
    )
}

Batch = tuple[tuple[Element, ...], list[Element]]


class BadFile(Exception):
    """Its text completes a sentence that starts with the file's name."""


class NotJUnit(BadFile):
    def __init__(self, root: str) -> None:
        super().__init__(f"is not a JUnit file: its root element is <{root[:80]}>")
        self.root = root


def batches(path: Path) -> Iterator[Batch]:
    """Yields the suites around, outermost first, and finished elements within. Raises only after all that was read."""
    tree = _GrowingTree()
    with path.open("rb") as raw:
        encoding = json.detect_encoding(raw.read(4))
    with path.open(encoding=encoding, errors="backslashreplace") as file:
        text = file.read(_PIECE_CHARS).lstrip()
        if not text:
            raise BadFile("is empty")
        _refuse_entities(without_forbidden_characters(text))
        size = _PIECE_CHARS
        try:
            while text:
                following = file.read(size)
                # A character reference has to be seen whole.
                if following and (start := text.rfind("&", -12)) > 0:
                    text, following = text[:start], text[start:] + following
                tree.parser.feed(without_forbidden_characters(text))
                # The parser starts an unfinished tag again with each piece, which would be quadratic.
                size = _PIECE_CHARS if tree.settle() else size * 2
                yield from tree.take()
                text = following
            tree.parser.close()
            tree.settle()
            yield from tree.take()
        except ParseError as error:
            tree.settle()
            yield from tree.take(cut_off=True)
            if error.code in _ENDED_EARLY:
                raise BadFile(f"is cut off at line {error.position[0]}") from error
            raise BadFile(f"is not valid XML: {error}") from error


def without_forbidden_characters(text: str) -> str:
    for character in _FORBIDDEN:
        if character in text:
            text = text.replace(character, ESCAPE if character == "\x1b" else "")
    return _FORBIDDEN_REFERENCE.sub(lambda found: ESCAPE if found[1] else "", text)


def _refuse_entities(head: str) -> None:
    """Entities are declared before the root element, so that is as far as this reads."""

    def refuse(*_: object) -> None:
        raise BadFile("declares XML entities, which no test framework does; it was not read")

    def stop(*_: object) -> None:
        raise StopIteration

    parser = expat.ParserCreate()
    parser.EntityDeclHandler = refuse
    parser.StartElementHandler = stop
    with suppress(StopIteration, expat.ExpatError):
        parser.Parse(head)
        if len(head) > _PIECE_CHARS // 2:
            raise BadFile("is not a JUnit file: no element starts near its beginning")


class _GrowingTree:
    """The C parser builds the tree with no Python call for each element. A mark shows how far it has come."""

    def __init__(self) -> None:
        self._builder = TreeBuilder()
        self._top = self._builder.start("top", {})
        self.parser = XMLParser(target=self._builder)
        self._open = [self._top]
        self._mark: Element | None = None
        self._namespaced = False

    def settle(self) -> bool:
        """Finds the open elements and bounds their text. Returns whether the parser moved on."""
        mark = self._builder.start("mark", {})
        self._builder.end("mark")
        earlier, parent = self._mark, self._open[-1]
        moved = (
            earlier is None
            or bool(earlier.tail)
            or parent[-1] is not mark
            or parent[-2] is not earlier
        )
        if earlier is not None:
            parent.remove(earlier)
            text = (parent.text or "") + (earlier.tail or "")
            parent.text = (
                text if len(text) <= 2 * _TEXT_CHARS else text[:_TEXT_CHARS] + text[-_TEXT_CHARS:]
            )
        self._mark, self._open = mark, [self._top]
        while self._open[-1][-1] is not mark:
            self._open.append(self._open[-1][-1])
        return moved

    def take(self, cut_off: bool = False) -> Iterator[Batch]:
        root = self._top[0]
        if root is self._mark:
            return
        self._namespaced |= root.tag.startswith("{")
        if self._namespaced:
            for element in root.iter():
                element.tag = element.tag.rpartition("}")[2]
        if root.tag not in ("testsuites", "testsuite"):
            raise NotJUnit(root.tag)
        if cut_off:
            for element in self._open:
                element.set(CUT_OFF, "yes")
        yield from self._finished((root,), cut_off)

    def _finished(self, suites: tuple[Element, ...], cut_off: bool) -> Iterator[Batch]:
        if len(suites) > _DEEPEST:
            raise BadFile(f"nests suites more than {_DEEPEST} deep")
        suite = suites[-1]
        children = list(suite)
        is_open = suite in self._open
        unfinished = children[-1] if is_open and not cut_off else None
        del suite[: len(children) - is_open]
        leaves: list[Element] = []
        for child in children:
            if child.tag in _LEAVES:
                if child is not unfinished:
                    leaves.append(child)
            elif child is not self._mark:
                yield suites, leaves
                leaves = []
                yield from self._finished((*suites, child), cut_off)
        yield suites, leaves
