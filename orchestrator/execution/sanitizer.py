"""Running a command under compute-sanitizer, and reading its errors."""

import re

from orchestrator.support.text import one_line

EXIT_CODE = 86
_PREFIX = "==sanitizer=="
_ERROR = re.compile(
    rf"{_PREFIX} (?!COMPUTE-SANITIZER|\w+ SUMMARY|Warning|Target application returned|Error: process didn't terminate"
    rf"|Saved host backtrace)(\S.*)(?:\n{_PREFIX} +(at .*|and .*))?"
)


def wrapper(tool: str) -> str:
    """API errors are left to the tests, which may cause them on purpose. Without a print limit, none is dropped."""
    if not tool:
        return ""
    return (
        f"compute-sanitizer --tool {tool} --prefix {_PREFIX} --error-exitcode {EXIT_CODE} --target-processes all "
        "--report-api-errors no --require-cuda-init no --force-blocking-launches --print-limit 0 "
        "--show-backtrace device "
    )


def first_error(text: str) -> str:
    found = _ERROR.search(text) if _PREFIX in text else None
    return one_line(f"compute-sanitizer: {found[1]} {found[2] or ''}") if found else ""
