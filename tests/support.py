"""Helpers that tests share."""

import os

import pytest


def require(condition, reason):
    """Skips without the tool, except where everything was installed on purpose."""
    if condition:
        return
    if os.environ.get("ORCHESTRATE_TESTS_STRICT"):
        pytest.fail(reason)
    pytest.skip(reason)
