"""The one place where a `framework` setting becomes code."""

from orchestrator.harness.frameworks.ctest import CTest
from orchestrator.harness.frameworks.gtest import GoogleTest
from orchestrator.harness.frameworks.interface import Framework
from orchestrator.harness.frameworks.pytest import Pytest

FRAMEWORKS: dict[str, type[Framework]] = {
    "gtest": GoogleTest,
    "pytest": Pytest,
    "ctest": CTest,
}
