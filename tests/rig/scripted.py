"""The twin of scripted.cc for pytest. It is copied into a project as test_it.py."""

import ctypes
import os
import time
import zlib
from pathlib import Path

import pytest

ILLEGAL = "an illegal memory access was encountered"
SCRIPT = dict(entry.rsplit("=", 1) for entry in os.environ["SCRIPT"].split(";"))
TROUBLE = os.environ.get("TROUBLE")
state = set()


def first_time(name):
    marker = Path(os.environ["HOME"], str(zlib.crc32(name.encode())))
    is_first = not marker.exists()
    marker.touch()
    return is_first


@pytest.fixture(scope="session", autouse=True)
def whole_run():
    yield
    if TROUBLE in ("fixture", "environment"):
        raise RuntimeError("leak")


@pytest.mark.parametrize(("name", "action"), SCRIPT.items(), ids=list(SCRIPT))
def test(name, action, request):
    if action == "skip":
        pytest.skip("not here")
    if action == "skip_if_poisoned" and "unsynchronised" in state:
        pytest.skip("unusable")
    if action == "illegal":
        state.add("unsynchronised")
    if "unsynchronised" in state:
        raise RuntimeError(ILLEGAL)
    if action == "hang" or "endless_kernel" in state:
        time.sleep(600)
    state.add(action)

    if action == "abort_if_corrupt" and "corrupt" in state:
        os.abort()
    if action == "fail_if_leaked" and "leak" in state:
        pytest.fail("pool exhausted")
    if action == "fail_if_ready" and "init" not in state:
        pytest.skip("needs init")
    if action == "fail_twice":
        request.addfinalizer(lambda: pytest.fail("another fault"))
    if action in ("fail", "fail_if_ready", "fail_twice"):
        pytest.fail("wrong answer")
    if action == "flaky" and first_time(name):
        pytest.fail("unlucky")
    if action == "use_then_skip":
        pytest.skip("not here")
    if action == "exit":
        os._exit(0)
    if action == "quit":
        pytest.exit("enough", returncode=0)
    if action == "segfault":
        print("last words")
        ctypes.string_at(0)
