"""The words of JUnit's many producers that decide an outcome.

The reader looks for them, and masking leaves them alone, so that a masked file reads the same.
"""

from orchestrator.model.outcomes import Outcome

# The values of a test case's `status` or `result` attribute, in lower case.
OUTCOME_BY_STATUS = {
    "fail": Outcome.FAILED,
    "failed": Outcome.FAILED,
    "failure": Outcome.FAILED,
    "error": Outcome.ERROR,
    "errored": Outcome.ERROR,
    "broken": Outcome.ERROR,
    "aborted": Outcome.ERROR,
    "crashed": Outcome.ERROR,
    "timeout": Outcome.ERROR,
    "timedout": Outcome.ERROR,
    "interrupted": Outcome.ERROR,
    "cancelled": Outcome.ERROR,
    "skip": Outcome.SKIPPED,
    "skipped": Outcome.SKIPPED,
    "notrun": Outcome.SKIPPED,
    "disabled": Outcome.SKIPPED,
    "suppressed": Outcome.SKIPPED,
    "ignored": Outcome.SKIPPED,
    "pending": Outcome.SKIPPED,
    "untested": Outcome.SKIPPED,
    "filtered": Outcome.SKIPPED,
}

# Surefire and cargo-nextest record each further try of a test as one of these elements.
OUTCOME_BY_RETRY_TAG = {
    "flakyFailure": Outcome.FAILED,
    "rerunFailure": Outcome.FAILED,
    "flakyError": Outcome.ERROR,
    "rerunError": Outcome.ERROR,
}
OUTPUT_TAGS = ("system-out", "system-err")

CATCH2_EXPECTED_FAILURE = "TEST_CASE tagged with !mayfail"

# CTest writes these tests as skipped, yet lists them as failed.
CTEST_COULD_NOT_RUN = (
    "Unable to find executable",
    "Required Files Missing",
    "Fixture dependency failed",
)
CTEST_SKIPPED_BY_PATTERN = "SKIP_REGULAR_EXPRESSION_MATCHED"
CTEST_TRUE_SKIPS = ("SKIP", "DISABLED")  # how the reason starts, in upper case

GTEST_FAILED = "[  FAILED  ]"
# GoogleTest writes a test that never started as completed, at time zero in the local time zone.
GTEST_NEVER_STARTED = ("1970-01-01T", "1969-12-31T")

PYTEST_SUITE_NAME = "pytest"
PYTEST_ROOT_NAME = "pytest tests"
# In this order, a suite's attributes give pytest away even when `junit_suite_name` is set.
PYTEST_SUITE_ATTRIBUTES = (
    "name",
    "errors",
    "failures",
    "skipped",
    "tests",
    "time",
    "timestamp",
    "hostname",
)
PYTEST_TEARDOWN_FAILED = ("failed on teardown", "test teardown failure")

RETESTITEMS_ID_PROPERTY = "dd_tags[test.id]"
