"""Makes one test of the several entries that pytest and ReTestItems may write for it."""

from collections.abc import Sequence
from dataclasses import replace

from orchestrator.model.outcomes import FAILING, Outcome
from orchestrator.model.results import Attempt, Case, Detail
from orchestrator.results import junit_dialects as dialects
from orchestrator.results.junit_messages import with_failures
from orchestrator.support import limits
from orchestrator.support.text import shorten

_NO_DETAIL = Detail()
_UNRECORDED = Detail(message="an earlier attempt failed; pytest-rerunfailures does not record why")


def one_pytest_test(entries: Sequence[Case]) -> Case:
    """The test behind pytest's entries of one name: its subtests, its teardown or its reruns.

    A failure that pytest recorded stands whatever follows it, as it does for pytest's exit
    status. An attempt that pytest-rerunfailures tried again is left looking like a pass.
    """
    tries = _with_teardowns_joined(entries)
    if len(tries) == 1:
        return tries[0]
    recorded = _failing(tries)
    if not recorded:
        return one_retried_test(tries)
    return _with_attempts(_all_failures_of(recorded), _with_unrecorded_failures(tries))


def one_retried_test(entries: Sequence[Case]) -> Case:
    """The test behind several attempts. It is flaky if the last passed; a skip clears nothing."""
    tries = _with_unrecorded_failures(entries)
    last = tries[-1]
    failing = _failing(entries) or _failing(tries)
    if not failing:
        return _with_attempts(last, tries)
    test = _all_failures_of(failing)._replace(seconds=last.seconds)
    if last.outcome is Outcome.PASSED:
        test = test._replace(outcome=Outcome.FLAKY)
    return _with_attempts(test, tries)


def _failing(entries: Sequence[Case]) -> list[Case]:
    return [entry for entry in entries if entry.outcome in FAILING]


def _detail(entry: Case) -> Detail:
    return entry.detail or _NO_DETAIL


def _with_teardowns_joined(entries: Sequence[Case]) -> list[Case]:
    """pytest gives a teardown's error an entry of its own if the test had failed too."""
    tries: list[Case] = []
    for entry in entries:
        is_teardown = _detail(entry).message.startswith(dialects.PYTEST_TEARDOWN_FAILED)
        if is_teardown and tries and tries[-1].outcome in FAILING:
            tries[-1] = _all_failures_of([tries[-1], entry])
        else:
            tries.append(entry)
    return tries


def _with_unrecorded_failures(entries: Sequence[Case]) -> list[Case]:
    """Only a failure is tried again, so an entry that looks like a pass but is not last failed."""
    tries = list(entries)
    for position, entry in enumerate(entries[:-1]):
        if entry.outcome is Outcome.PASSED:
            tries[position] = entry._replace(outcome=Outcome.FAILED, detail=_UNRECORDED)
    return tries


def _all_failures_of(entries: Sequence[Case]) -> Case:
    """The first of these failing entries, with the failures and the output of all of them."""
    first = entries[0]
    outcome = first.outcome
    messages: list[str] = []
    texts = [_detail(first).output]
    left_out = 0
    for entry in entries:
        detail = _detail(entry)
        messages += detail.failures or [detail.message]
        left_out += detail.failures_left_out
        if entry is not first:
            texts += [detail.message, detail.output]
        if entry.outcome is Outcome.FAILED:
            outcome = Outcome.FAILED
    output = shorten("\n\n".join(filter(None, dict.fromkeys(texts))), limits.OUTPUT_CHARS)
    detail = replace(_detail(first), output=output, failures_left_out=left_out)
    return first._replace(outcome=outcome, detail=with_failures(detail, messages))


def _with_attempts(test: Case, tries: Sequence[Case]) -> Case:
    attempts = []
    for entry in tries:
        attempts.append(Attempt(outcome=entry.outcome, message=_detail(entry).message))
    return test._replace(detail=replace(_detail(test), attempts=tuple(attempts)))
