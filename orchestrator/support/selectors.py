"""Partial matches over a cell's axes, as `exclude`, `when` and `--only` write them."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from orchestrator.support import versions

Selector = Mapping[str, Sequence[str]]


def value_matches(key: str, wanted: str, actual: str) -> bool:
    """`wanted` is the value itself, a glob, a version range, a version's leading fields or part of a GPU's name."""
    if wanted == actual:
        return True
    if versions.is_range(wanted):
        return actual in versions.Range.parse(wanted)
    if key == "gpu" and f" {_words(wanted)} " in f" {_words(actual)} ":
        return True
    if versions.is_version(wanted.removeprefix("v")) and versions.is_version(actual):
        fields = versions.parse(wanted)
        return versions.parse(actual)[: len(fields)] == fields
    return fnmatchcase(actual, wanted)


def matches(selector: Selector, values: Mapping[str, str]) -> bool:
    """Every key must match one of its alternatives. A key that the cell lacks does not match."""
    return all(
        key in values and any(value_matches(key, wanted, values[key]) for wanted in alternatives)
        for key, alternatives in selector.items()
    )


def _words(name: str) -> str:
    return name.casefold().replace("-", " ")
