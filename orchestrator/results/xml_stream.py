"""Walks a JUnit file piece by piece, so that neither its size nor a stray byte costs results."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser
from xml.parsers import expat

# XML forbids the escape character. This one stands in for it until the markup is out of the way.
ESCAPE_STAND_IN = "\u241b"
CUT_OFF = "cut-off"  # an attribute, set on a test case that the file ends inside

_PIECE_CHARS = 1 << 18
_KEPT_TEXT_CHARS = 1 << 16  # at each end of an element's text
_LONGEST_REFERENCE = 12
_DEEPEST_SUITE = 100
_ROOT_TAGS = ("testsuites", "testsuite")
# Any other element is taken for a suite, which may hold test cases.
_LEAF_TAGS = frozenset({"testcase", "properties", "error", "failure", "system-out", "system-err"})

_FORBIDDEN_CODES = (*range(9), 11, 12, *range(14, 32), 0xFFFE, 0xFFFF)
_FORBIDDEN_CHARACTERS = tuple(map(chr, _FORBIDDEN_CODES))
_ESCAPE_REFERENCE = re.compile(r"&#(?:x0*1[bB]|0*27);")
_FORBIDDEN_REFERENCE = re.compile(
    r"""&\#(?:
        x0*(?:[0-8bcefBCEF]|1[0-9a-fA-F])   # control characters, in hexadecimal
      | 0*(?:[0-8]|1[124-9]|2[0-9]|3[01])   # and in decimal
      | x0*[dD][89a-fA-F][0-9a-fA-F]{2}     # surrogates
      | x0*[fF]{3}[efEF]                    # non-characters
    );""",
    re.VERBOSE,
)
_ENDED_EARLY = (
    expat.errors.XML_ERROR_NO_ELEMENTS,
    expat.errors.XML_ERROR_UNCLOSED_TOKEN,
    expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
)


class BadFile(Exception):
    """A file that cannot be read to its end. The text follows the file's name in a sentence."""


class NotJUnit(BadFile):
    """XML of another kind."""

    def __init__(self, root_tag: str) -> None:
        super().__init__(f"is not a JUnit file: its root element is <{root_tag[:80]}>")
        self.root_tag = root_tag


@dataclass(frozen=True, slots=True, kw_only=True)
class Batch:
    """Finished elements that follow each other in one suite."""

    root: Element
    suite: Element
    elements: list[Element]


def read_batches(path: Path) -> Iterator[Batch]:
    """The file's elements in order. `BadFile` is raised only after all that could be read."""
    with path.open("rb") as raw:
        encoding = json.detect_encoding(raw.read(4))
    tree = _GrowingTree()
    with path.open(encoding=encoding, errors="backslashreplace") as file:
        try:
            yield from _parse(file, tree)
        except ParseError as error:
            tree.find_open_elements()
            yield from tree.take_finished(cut_off=True)
            if expat.errors.messages[error.code] in _ENDED_EARLY:
                raise BadFile(f"is cut off at line {error.position[0]}") from error
            raise BadFile(f"is not valid XML: {error}") from error


def without_forbidden_characters(text: str) -> str:
    """The text without what XML forbids and tests print all the same, such as colour codes."""
    text = text.replace("\x1b", ESCAPE_STAND_IN)
    for character in _FORBIDDEN_CHARACTERS:
        if character in text:
            text = text.replace(character, "")
    if "&#" not in text:
        return text
    text = _ESCAPE_REFERENCE.sub(ESCAPE_STAND_IN, text)
    return _FORBIDDEN_REFERENCE.sub("", text)


def _parse(file: TextIO, tree: "_GrowingTree") -> Iterator[Batch]:
    piece = file.read(_PIECE_CHARS).lstrip()
    if not piece:
        raise BadFile("is empty")
    _refuse_entities(without_forbidden_characters(piece))
    size = _PIECE_CHARS
    while piece:
        following = file.read(size)
        reference_start = piece.rfind("&", -_LONGEST_REFERENCE)
        if following and reference_start > 0:  # a character reference has to be seen whole
            following = piece[reference_start:] + following
            piece = piece[:reference_start]
        tree.parser.feed(without_forbidden_characters(piece))
        if tree.find_open_elements():
            size = _PIECE_CHARS
        else:
            size *= 2  # the parser starts an unfinished tag again with each piece
        yield from tree.take_finished()
        piece = following
    tree.parser.close()
    tree.find_open_elements()
    yield from tree.take_finished()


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
    """A document that is still being parsed, from which finished elements are taken out.

    The C parser builds the tree with no Python call for each element, so it does not say where
    it is. To find that out, an empty `mark` element is added through the parser's own builder:
    it lands in the innermost element that is still open.
    """

    def __init__(self) -> None:
        self._builder = TreeBuilder()
        self._top = self._builder.start("top", {})
        self.parser = XMLParser(target=self._builder)
        self._open_elements = [self._top]
        self._mark: Element | None = None
        self._has_namespace = False

    def find_open_elements(self) -> bool:
        """Moves the mark to where the parser is, and returns whether that is a new place."""
        new_mark = self._builder.start("mark", {})
        self._builder.end("mark")
        moved = True
        if self._mark is not None:
            parent = self._open_elements[-1]
            moved = bool(self._mark.tail) or parent[-2:] != [self._mark, new_mark]
            _remove_mark(parent, self._mark)
        self._mark = new_mark
        self._open_elements = [self._top]
        while (last_child := self._open_elements[-1][-1]) is not new_mark:
            self._open_elements.append(last_child)
        return moved

    def take_finished(self, cut_off: bool = False) -> Iterator[Batch]:
        """Removes and yields the finished elements; with `cut_off`, the unfinished ones too."""
        root = self._top[0]
        if root is self._mark:
            return
        self._has_namespace |= root.tag.startswith("{")
        if self._has_namespace:
            for element in root.iter():
                element.tag = element.tag.rpartition("}")[2]
        if root.tag not in _ROOT_TAGS:
            raise NotJUnit(root.tag)
        if cut_off:
            for element in self._open_elements:
                element.set(CUT_OFF, "yes")
        yield from self._take_from(root, cut_off, depth=1)

    def _take_from(self, suite: Element, cut_off: bool, depth: int) -> Iterator[Batch]:
        if depth > _DEEPEST_SUITE:
            raise BadFile(f"nests suites more than {_DEEPEST_SUITE} deep")
        root = self._top[0]
        children = list(suite)
        unfinished = None
        if suite in self._open_elements:
            del suite[:-1]
            if not cut_off:
                unfinished = children[-1]
        else:
            del suite[:]
        leaves: list[Element] = []
        for child in children:
            if child.tag in _LEAF_TAGS:
                if child is not unfinished:
                    leaves.append(child)
            elif child is not self._mark:
                yield Batch(root=root, suite=suite, elements=leaves)
                leaves = []
                yield from self._take_from(child, cut_off, depth + 1)
        yield Batch(root=root, suite=suite, elements=leaves)


def _remove_mark(parent: Element, mark: Element) -> None:
    """Joins the text that the mark split, and keeps only both ends of a long one."""
    parent.remove(mark)
    text = (parent.text or "") + (mark.tail or "")
    if len(text) > 2 * _KEPT_TEXT_CHARS:
        text = text[:_KEPT_TEXT_CHARS] + text[-_KEPT_TEXT_CHARS:]
    parent.text = text
