"""Which part of a split suite each test belongs to."""

import zlib
from collections.abc import Mapping, Sequence

from orchestrator.model.results import TestKey


def share_of(
    tests: Sequence[TestKey],
    depends_on: Mapping[TestKey, Sequence[TestKey]],
    part: int,
    parts: int,
) -> list[TestKey]:
    """One part's tests, in their order.

    Only its name decides a test's part, so that this is the same in a cell that has more tests.
    Tests that depend on each other stay together.
    """
    groups = {key: {key} for key in tests}
    for key, needed in depends_on.items():
        for other in needed:
            if key in groups and other in groups and groups[key] is not groups[other]:
                merged = groups[key] | groups[other]
                groups.update(dict.fromkeys(merged, merged))
    return [key for key in tests if _part_of(min(groups[key]), parts) == part]


def _part_of(key: TestKey, parts: int) -> int:
    return zlib.crc32(".".join(key).encode(errors="replace")) % parts
