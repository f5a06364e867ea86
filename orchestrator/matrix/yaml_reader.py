"""Reads YAML into a Document. Every scalar stays text, so that `13.10` is not `13.1`."""

from pathlib import Path
from typing import Any, NamedTuple

import yaml

from orchestrator.matrix.document import Document, Place
from orchestrator.support import limits
from orchestrator.support.errors import InputError

_STANDARD_TAG = "tag:yaml.org,2002:"
_MERGE_TAG = _STANDARD_TAG + "merge"
_NULL_TAG = _STANDARD_TAG + "null"


class _Entry(NamedTuple):
    """A value in a mapping, and the line of its key."""

    line: int
    value: yaml.Node


def read_document(path: Path) -> Document:
    """Raises InputError if the file is not one YAML mapping within the limits."""
    content = _read_bytes(path)
    try:
        _check_expanded_size(path, content)
        nodes = list(yaml.compose_all(content, yaml.CSafeLoader))
    except yaml.YAMLError as error:
        raise InputError(_describe_syntax_error(path, content, error)) from error

    roots = [node for node in nodes if node.tag != _NULL_TAG]
    if len(roots) != 1 or not isinstance(roots[0], yaml.MappingNode):
        raise InputError(
            f"{path}:1: expected one YAML document, a mapping with the keys `matrix` and `suites`"
        )
    document = Document(path)
    document.data = _plain_data(roots[0], (), document)
    return document


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limits.YAML_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"cannot read {path}: {error.strerror}; `orchestrate init` writes a matrix file"
        ) from error
    if len(content) > limits.YAML_BYTES:
        mebibytes = limits.YAML_BYTES // limits.MIB
        raise InputError(f"{path} is over the limit of {mebibytes} MiB for a matrix file")
    return content


def _check_expanded_size(path: Path, content: bytes) -> None:
    """Counts values on the parser's events, before an alias is expanded or a deep nest is built."""
    total = 0
    size_of_anchor: dict[str | None, int] = {}
    # One item for each collection that has not ended yet.
    open_anchors: list[str | None] = []
    totals_at_start: list[int] = []

    for event in yaml.parse(content, yaml.CSafeLoader):
        if isinstance(event, yaml.AliasEvent):
            if event.anchor in open_anchors:
                raise InputError(f"{path}: the alias *{event.anchor} stands inside its own anchor")
            total += size_of_anchor.get(event.anchor, 1)
        elif isinstance(event, yaml.CollectionStartEvent):
            open_anchors.append(event.anchor)
            totals_at_start.append(total)
            total += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            size_of_anchor[open_anchors.pop()] = total - totals_at_start.pop()
        else:
            total += 1

        if total > limits.YAML_NODES:
            raise InputError(
                f"{path} is over the limit of {limits.YAML_NODES:,} values, "
                "with its aliases expanded"
            )
        _check_depth(path, len(open_anchors))


def _check_depth(path: Path, depth: int) -> None:
    if depth > limits.YAML_DEPTH:
        raise InputError(f"{path} is nested deeper than the limit of {limits.YAML_DEPTH} levels")


def _describe_syntax_error(path: Path, content: bytes, error: yaml.YAMLError) -> str:
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        cause = " ".join(str(error).split())
        return f"{path} is not UTF-8 or UTF-16 text ({cause}); save it as UTF-8"

    line_index = error.problem_mark.line
    problem = error.problem
    if error.context_mark and error.context_mark.line != line_index:
        problem = f"{problem} {error.context} from line {error.context_mark.line + 1}"

    lines = content.splitlines()
    if line_index < len(lines) and b"\t" in lines[line_index]:
        hint = "indent with spaces, not tabs"
    else:
        hint = "check the indentation, and quote any text with >*{[:#"
    return f"{path}:{line_index + 1}: not valid YAML: {problem}; {hint}"


def _plain_data(node: yaml.Node, place: Place, document: Document) -> Any:
    """A node as dicts, lists, text and None. The line of each place goes into the document."""
    document.lines.setdefault(place, node.start_mark.line + 1)
    _check_depth(document.path, len(place))  # aliases can nest deeper than the text does
    if not node.tag.startswith(_STANDARD_TAG) or "python/" in node.tag:
        document.add_mistake(place, f"YAML reads {node.tag!r} as a tag; put the value in quotes")

    if isinstance(node, yaml.ScalarNode):
        if "\0" in node.value:
            document.add_mistake(place, "holds a NUL character; remove it")
        return None if node.tag == _NULL_TAG else node.value

    if isinstance(node, yaml.SequenceNode):
        items = []
        for position, item in enumerate(node.value):
            items.append(_plain_data(item, (*place, position), document))
        return items

    mapping = {}
    for key, entry in _entries(node, document).items():
        document.lines[(*place, key)] = entry.line
        mapping[key] = _plain_data(entry.value, (*place, key), document)
    return mapping


def _entries(mapping: yaml.Node, document: Document) -> dict[str, _Entry]:
    """A mapping's own entries, over those that `<<` merges into it."""
    own: dict[str, _Entry] = {}
    merged: dict[str, _Entry] = {}
    for key, value in mapping.value:
        line = key.start_mark.line + 1
        if key.tag == _MERGE_TAG:
            merged = _merged_entries(value, line, document) | merged
        elif not isinstance(key, yaml.ScalarNode):
            document.add_mistake_on_line(
                line, "a key must be text; quote a value that starts with { or ["
            )
        elif key.value in own:
            first_line = own[key.value].line
            document.add_mistake_on_line(
                line, f"repeated key {key.value!r}, also on line {first_line}; keep one"
            )
        else:
            own[key.value] = _Entry(line=line, value=value)
    return merged | own


def _merged_entries(value: yaml.Node, line: int, document: Document) -> dict[str, _Entry]:
    """What `<<: value` brings. Of several mappings, the earlier wins."""
    sources = value.value if isinstance(value, yaml.SequenceNode) else [value]
    merged: dict[str, _Entry] = {}
    for source in sources:
        if isinstance(source, yaml.MappingNode):
            merged = _entries(source, document) | merged
        else:
            document.add_mistake_on_line(line, "<< merges only mappings")
    return merged
