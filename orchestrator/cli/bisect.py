from typing import Any

import click

from orchestrator.cli.options import load, matrix_options


@click.command()
@matrix_options
@click.option(
    "--test",
    "pattern",
    metavar="GLOB",
    required=True,
    help="It fails where any matching test does.",
)
@click.option("--range", "span", metavar="RANGE", help="Only these releases, such as '>=12.0,<13'.")
def bisect(pattern: str, span: str | None, **given: Any) -> int:
    """Find the toolkit release where a test changes."""
    from dataclasses import replace

    from orchestrator.analysis.bisect import Bisection, Trial, releases
    from orchestrator.cli.workbench import workbench
    from orchestrator.execution.cell import CellRun
    from orchestrator.execution.context import Options
    from orchestrator.execution.dispatch import NO_MATCH
    from orchestrator.execution.scheduler import Scheduler
    from orchestrator.report.progress import progress
    from orchestrator.report.terminal import say
    from orchestrator.support import versions
    from orchestrator.support.errors import InputError, OrchestrateError
    from orchestrator.support.text import count, one_line

    try:
        wanted = versions.Range.parse(span or ">=0")
    except ValueError as error:
        raise InputError(str(error)) from error
    matrix = load(given)
    if pattern.partition("::")[0] in matrix.suites and not given["suites"]:
        given["suites"] = (pattern.partition("::")[0],)
    own = list(dict.fromkeys(cell.cuda for cell in matrix.cells))
    with workbench(matrix) as (folder, fleet):
        fleet.open()
        if not fleet.stations:
            raise OrchestrateError("; ".join(fleet.problems))
        like = matrix.cells[-1]
        from_conda = like.settings.toolkit == "conda" or fleet.stations[0].engine.name == "local"
        # Tags named by {cuda} exist for the kind of version that the matrix lists.
        by_minor = (
            not from_conda and like.image_template and "{cuda_full}" not in like.image_template
        )
        with_updates = not by_minor or any(each.count(".") > 1 for each in own)
        candidates = [each for each in releases(with_updates, from_conda, own) if each in wanted]
        if not candidates:
            raise InputError(f"no release that can be had is in {span}")
        trial_matrix = load(given, tuple(candidates))
        cells = {cell.cuda: cell for cell in trial_matrix.cells}
        fixed = ", ".join(
            f"{axis} {value}"
            for axis, value in trial_matrix.cells[0].axes.items()
            if axis != "cuda"
        )
        say(f"Bisecting {count(len(candidates), 'release')}" + (f", with {fixed}" if fixed else ""))

        unmatched: list[str] = []

        def test(release: str) -> Trial:
            one = replace(trial_matrix, cells=(cells[release],), known_issues=())
            scheduler = Scheduler(one, folder, Options(tests=[pattern]), fleet)
            with scheduler.placed(progress) as context:
                scheduler.each(context, CellRun.run)
            column = scheduler.columns()[0]
            if not any(column.cases.values()) and NO_MATCH in column.cell.reason:
                unmatched.append(release)
            if len(unmatched) == 2 and all(
                each.passes is None for each in bisection.trials.values()
            ):
                raise InputError(
                    f"no test matches {pattern!r} on cuda {' or '.join(unmatched)}; check the glob"
                )
            trial = Trial.of(release, column)
            word = {True: "passes", False: "fails", None: "stepped over"}[trial.passes]
            word += ", unverified" if trial.passes is not None and column.cell.unverified else ""
            say(
                f"cuda {release}: {word}"
                + (f" ({one_line(trial.note, 300)})" if trial.note else "")
            )
            return trial

        bisection = Bisection(candidates, test)
        boundaries = bisection.search(own)
    answered = [
        bisection.trials[index]
        for index in sorted(bisection.trials)
        if bisection.trials[index].passes is not None
    ]
    tried = ", ".join(trial.release for trial in answered)
    for boundary in boundaries:
        say(f"\n{pattern}: " + "\n  ".join(boundary.sentences()))
    if not answered:
        raise OrchestrateError(
            f"no release gave a result for {pattern}; the logs are in {folder.path}"
        )
    if not boundaries:
        raise OrchestrateError(
            f"no change found: {pattern} {'passes' if answered[0].passes else 'fails'} on {tried}"
        )
    say(
        f"Tested {tried}; releases between two that agree are taken to agree too. Logs: {folder.path}"
    )
    return 0
