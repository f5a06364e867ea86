"""YAML to plain data in which every scalar is text, with the line of every entry."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from orchestrator.support import limits
from orchestrator.support.errors import InputError

Place = tuple[str | int, ...]

_MERGE = "tag:yaml.org,2002:merge"
_NULL = "tag:yaml.org,2002:null"
_MOST_SHOWN = 100


@dataclass
class Document:
    """A matrix file, and the mistakes found in it so far."""

    path: Path
    data: dict[str, Any] = field(default_factory=dict)
    lines: dict[Place, int] = field(default_factory=dict)
    mistakes: set[tuple[int, str]] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)

    def complain(self, place: Place, message: str) -> None:
        self.mistakes.add(self._located(place, message))

    def warn(self, place: Place, message: str) -> None:
        line, text = self._located(place, message)
        self.warnings.append(f"{self.path}:{line}: {text}")

    def _located(self, place: Place, message: str) -> tuple[int, str]:
        line = next(
            (self.lines[place[:n]] for n in range(len(place), 0, -1) if place[:n] in self.lines), 1
        )
        where = "".join(
            f"[{part}]" if isinstance(part, int) else f".{part}" for part in place
        ).lstrip(".")
        return line, f"{where}: {message}" if where else message

    def complain_of_flag(self, message: str) -> None:
        self.mistakes.add((0, message))

    def raise_mistakes(self) -> None:
        lines = [
            f"{self.path}:{line}: {message}" if line else message
            for line, message in sorted(self.mistakes)
        ]
        if len(lines) > 1:
            raise InputError(f"{len(lines)} mistakes\n" + "\n".join(lines[:_MOST_SHOWN]))
        if lines:
            raise InputError(lines[0])


def suggest(word: str, choices: Iterable[str]) -> str:
    options = list(dict.fromkeys(choices))
    close = difflib.get_close_matches(word.lower(), options, n=1)
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(options[:40])}"


def read_document(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            content = file.read(limits.YAML_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"cannot read {path}: {error.strerror}; `orchestrate init` writes a matrix file"
        ) from error
    if len(content) > limits.YAML_BYTES:
        raise InputError(
            f"{path} is over the limit of {limits.YAML_BYTES // limits.MIB} MiB for a matrix file"
        )
    document = Document(path)
    try:
        _check_size(path, content)
        roots = [node for node in yaml.compose_all(content, yaml.CSafeLoader) if node.tag != _NULL]
    except yaml.YAMLError as error:
        raise InputError(_explain(path, content, error)) from error
    if len(roots) != 1 or not isinstance(roots[0], yaml.MappingNode):
        raise InputError(
            f"{path}:1: expected one YAML document, a mapping with the keys `matrix` and `suites`"
        )
    document.data = _convert(roots[0], (), document)
    return document


def _check_size(path: Path, content: bytes) -> None:
    """Counts on the event stream, before an alias is expanded or a deep nest is built."""
    total = 0
    sizes: dict[str | None, int] = {}
    nest: list[tuple[str | None, int]] = []
    for event in yaml.parse(content, yaml.CSafeLoader):
        if isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in nest):
                raise InputError(f"{path}: the alias *{event.anchor} stands inside its own anchor")
            total += sizes.get(event.anchor, 1)
        elif isinstance(event, yaml.CollectionStartEvent):
            nest.append((event.anchor, total))
            total += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = nest.pop()
            sizes[anchor] = total - start
        else:
            total += 1
        if total > limits.YAML_NODES:
            raise InputError(
                f"{path} is over the limit of {limits.YAML_NODES:,} values, with its aliases expanded"
            )
        if len(nest) > limits.YAML_DEPTH:
            raise InputError(
                f"{path} is nested deeper than the limit of {limits.YAML_DEPTH} levels"
            )


def _explain(path: Path, content: bytes, error: yaml.YAMLError) -> str:
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        return (
            f"{path} is not UTF-8 or UTF-16 text ({' '.join(str(error).split())}); save it as UTF-8"
        )
    number = error.problem_mark.line
    line = b"".join(content.splitlines()[number : number + 1])
    hint = (
        "indent with spaces, not tabs"
        if b"\t" in line
        else "check the indentation, and quote any text with >*{[:#"
    )
    opened = error.context_mark.line if error.context_mark else number
    context = f" {error.context} from line {opened + 1}" if opened != number else ""
    return f"{path}:{number + 1}: not valid YAML: {error.problem}{context}; {hint}"


def _convert(node: yaml.Node, place: Place, document: Document) -> Any:
    document.lines.setdefault(place, node.start_mark.line + 1)
    if len(place) > limits.YAML_DEPTH:
        raise InputError(
            f"{document.path} is nested deeper than the limit of {limits.YAML_DEPTH} levels"
        )
    if not node.tag.startswith("tag:yaml.org,2002:") or "python/" in node.tag:
        document.complain(place, f"YAML reads {node.tag!r} as a tag; put the value in quotes")
    if isinstance(node, yaml.ScalarNode):
        if "\0" in node.value:
            document.complain(place, "holds a NUL character; remove it")
        return None if node.tag == _NULL else node.value
    if isinstance(node, yaml.SequenceNode):
        return [_convert(item, (*place, index), document) for index, item in enumerate(node.value)]
    mapping = {}
    for key, (line, value) in _entries(node, place, document).items():
        document.lines[(*place, key)] = line
        mapping[key] = _convert(value, (*place, key), document)
    return mapping


def _entries(node: yaml.Node, place: Place, document: Document) -> dict[str, tuple[int, yaml.Node]]:
    own: dict[str, tuple[int, yaml.Node]] = {}
    merged: dict[str, tuple[int, yaml.Node]] = {}
    for key, value in node.value:
        line = key.start_mark.line + 1
        if key.tag == _MERGE:
            for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                if isinstance(source, yaml.MappingNode):
                    merged = _entries(source, place, document) | merged
                else:
                    document.mistakes.add((line, "<< merges only mappings"))
        elif not isinstance(key, yaml.ScalarNode):
            document.mistakes.add(
                (line, "a key must be text; quote a value that starts with { or [")
            )
        elif key.value in own:
            document.mistakes.add(
                (line, f"repeated key {key.value!r}, also on line {own[key.value][0]}; keep one")
            )
        else:
            own[key.value] = (line, value)
    return merged | own
