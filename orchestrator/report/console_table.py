"""The test-by-cell table for a terminal: in words where it fits, else a letter for each cell, else counts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from orchestrator.report.digest import Digest
from orchestrator.report.terminal import padded, painted, width_of
from orchestrator.report.words import BY_LETTER, OUTCOMES, Look, tally
from orchestrator.support.text import count, one_line

MOST_CELLS = 60
_MOST_ROWS = 40
_LONGEST_NAME = 70
_SHORTEST_NAME = 32
_NO_SUITE = Look(" ", "", "quiet", "")

Line = tuple[str, list[Look]]


def table_lines(digest: Digest, width: int) -> Iterator[str]:
    run, rows = digest.run, digest.rows
    chosen = rows.most_notable(_MOST_ROWS) + (
        rows.passing() if len(run.tests) <= _MOST_ROWS else []
    )
    looks = {
        look.letter: look._replace(meaning=_word(outcome, look))
        for outcome, look in OUTCOMES.items()
    }
    lines: list[Line] = [
        (
            f"suite {suite}",
            [standing.suite_looks.get(suite, _NO_SUITE) for standing in digest.standings],
        )
        for suite in digest.suites[:_MOST_ROWS]
    ]
    tests = [(run.tests[i].id, [looks[letter] for letter in rows.letters[i]]) for i in chosen]
    lines += tests

    headings = [[one_line(value, 24) for value in heading] for heading in digest.headings]
    widths = [
        max(map(width_of, [*heading, *(looks[i].meaning for _, looks in lines)]))
        for i, heading in enumerate(headings)
    ]
    if (room := width - sum(widths) - 2 * len(widths)) >= _SHORTEST_NAME:
        yield from _in_words(_named(lines, room), headings, widths)
    elif len(run.cells) <= MOST_CELLS:
        yield from _in_letters(digest, lines, width)
    else:
        for (name, _), index in zip(_named(tests, _LONGEST_NAME), chosen, strict=True):
            yield painted(
                f"{name}  {tally(Counter(map(BY_LETTER.__getitem__, rows.letters[index])).items())}"
            )

    left_out = []
    if len(digest.suites) > _MOST_ROWS:
        left_out.append(count(len(digest.suites) - _MOST_ROWS, "more suite"))
    if rows.notable > _MOST_ROWS:
        left_out.append(f"{count(rows.notable - _MOST_ROWS, 'more test')} that did not simply pass")
    if len(run.tests) > max(_MOST_ROWS, rows.notable):
        left_out.append(
            f"{count(len(run.tests) - rows.notable, 'test')} that passed wherever their suite ran"
        )
    if left_out:
        yield f"Left out: {'; '.join(left_out)}."


def _word(outcome: str, look: Look) -> str:
    return (
        outcome.upper()
        if look.tone == "bad"
        else {"absent": "-", "known": "known failure"}.get(outcome, outcome)
    )


def _named(lines: Sequence[Line], room: int) -> list[Line]:
    """Names of one width. A long one loses its middle, since its end tells it from its neighbours."""
    limit = max(_SHORTEST_NAME, min(room, _LONGEST_NAME))
    names = [painted(one_line(name, 2000)) for name, _ in lines]
    names = [
        n if len(n) <= limit else f"{n[: limit // 3]}...{n[limit // 3 + 3 - limit :]}"
        for n in names
    ]
    width = max(map(width_of, names), default=0)
    return [(padded(name, width), looks) for name, (_, looks) in zip(names, lines, strict=True)]


def _in_words(lines: Sequence[Line], headings: list[list[str]], widths: list[int]) -> Iterator[str]:
    indent = " " * (width_of(lines[0][0]) if lines else 0)
    for values in zip(*headings, strict=True):
        yield painted("  ".join([indent, *map(padded, values, widths)]).rstrip(), bold=True)
    for name, looks in lines:
        words = (
            painted(padded(k.meaning, w), k.tone)
            for k, w in zip(looks, [*widths[:-1], 0], strict=True)
        )
        yield "  ".join([name, *words])


def _column_groups(digest: Digest, room: int) -> tuple[str, list[tuple[str, range]]]:
    """Cells by toolkit where their names fit, or else in fives, numbered as in the list of cells."""
    toolkits = [one_line(cell.axes.get(digest.toolkit_axis, cell.id)) for cell in digest.run.cells]
    starts = [i for i, toolkit in enumerate(toolkits) if i == 0 or toolkit != toolkits[i - 1]]
    groups = [
        (toolkits[start], range(start, end)) for start, end in pairwise([*starts, len(toolkits)])
    ]
    if sum(max(width_of(name), len(cells)) + 1 for name, cells in groups) <= room:
        return one_line(digest.toolkit_axis, _SHORTEST_NAME), groups
    return "cell number", [
        (str(i + 1), range(i, min(i + 5, len(toolkits)))) for i in range(0, len(toolkits), 5)
    ]


def _in_letters(digest: Digest, unnamed: Sequence[Line], width: int) -> Iterator[str]:
    corner, groups = _column_groups(digest, width - _SHORTEST_NAME - 2)
    widths = [max(width_of(name), len(cells)) for name, cells in groups]
    lines = _named(unnamed, width - sum(widths) - len(widths) - 2)
    names = " ".join(map(padded, (name for name, _ in groups), widths))
    yield painted(f"{corner:>{width_of(lines[0][0])}}  {names}".rstrip(), bold=True)
    for name, looks in lines:
        pieces = (
            "".join(painted(looks[i].letter, looks[i].tone) for i in cells)
            + " " * (room - len(cells))
            for (_, cells), room in zip(groups, widths, strict=True)
        )
        yield f"{name}  {' '.join(pieces)}".rstrip()
    legend = {
        look.letter: look.meaning.lower() for _, looks in lines for look in looks if look.meaning
    }
    key = "  ".join(
        f"{letter} {'absent' if word == '-' else word}" for letter, word in legend.items()
    )
    yield f"One letter for each cell, in the order below:  {key}"
