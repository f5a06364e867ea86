"""Tables. On a terminal rich draws them to fit; in a pipe or a log each row is one whole line.

A pipe gets only padding, because rich takes longer to load and to lay out 500 rows than `plan`
takes to make them.
"""

import io
import shutil
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from orchestrator.report.terminal.output import is_terminal, print_raw, under_github_actions
from orchestrator.report.terminal.text import pad, paint, width_of
from orchestrator.support.text import one_line

COLUMN_GAP = 2
_MAX_VALUE_CHARS = 2000
_MIN_WRAPPED_WIDTH = 24

PaintedRow = Sequence[str]  # each value has been through `paint`


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Prints a table of any text on standard output."""
    table = []
    if header:
        table.append(_paint_row(header, bold=True))
    table += map(_paint_row, rows)
    print_raw("\n".join(format_table(table)))


def format_table(rows: Sequence[PaintedRow], wrap: bool = True) -> list[str]:
    """The lines of a table. With `wrap`, a terminal's width may fold the last column."""
    widths = []
    for column in zip_longest(*rows, fillvalue=""):
        widths.append(max(map(width_of, column)))
    # Folding could bring a test's `::` to the start of a line, where the runner would obey it.
    if widths and is_terminal() and not under_github_actions():
        return _draw_with_rich(rows, widths, wrap)
    gap = " " * COLUMN_GAP
    lines = []
    for row in rows:
        padded = map(pad, row, widths)
        lines.append(gap.join(padded).rstrip())
    return lines


def _paint_row(values: Sequence[str], bold: bool = False) -> PaintedRow:
    return [paint(one_line(str(value), _MAX_VALUE_CHARS), bold=bold) for value in values]


def _draw_with_rich(rows: Sequence[PaintedRow], widths: Sequence[int], wrap: bool) -> list[str]:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    *fixed_widths, last_width = widths
    used = sum(fixed_widths) + COLUMN_GAP * len(fixed_widths)
    room = shutil.get_terminal_size().columns - used
    if wrap and room >= _MIN_WRAPPED_WIDTH:
        last_width = min(last_width, room)

    table = Table.grid(padding=(0, COLUMN_GAP))
    for _ in fixed_widths:
        table.add_column(no_wrap=True)
    table.add_column(max_width=last_width, overflow="fold")
    for row in rows:
        table.add_row(*map(Text.from_ansi, row))  # as `Text`, nothing in it is read as markup

    drawn = io.StringIO()
    # Wide enough that rich never cuts a column. It counts an empty one as one character.
    width = used + last_width + len(widths)
    console = Console(file=drawn, width=width, force_terminal=True, color_system="standard")
    console.print(table)
    return list(map(str.rstrip, drawn.getvalue().splitlines()))
