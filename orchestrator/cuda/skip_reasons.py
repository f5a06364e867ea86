"""Tells a skip for want of any GPU from an ordinary one."""

import re
from functools import cache, lru_cache
from pathlib import Path

_PATTERNS = Path(__file__).parent / "data" / "no_gpu_skips.txt"


@cache
def _pattern() -> re.Pattern[str]:
    lines = _PATTERNS.read_text(encoding="utf-8").splitlines()
    patterns = [line for line in lines if line and not line.startswith("#")]
    return re.compile("|".join(patterns), re.IGNORECASE)


@lru_cache(maxsize=256)  # thousands of tests share one reason
def says_no_gpu(reason: str) -> bool:
    """Whether the reason for a skip is that there is no usable device or driver at all."""
    return _pattern().search(reason.strip()) is not None
