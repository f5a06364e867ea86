"""The host's variables that a cell is handed: those of `pass_env` and of `secrets`."""

import hashlib
import json
import os
from functools import cache

from orchestrator.build.sources import digest_of
from orchestrator.matrix.cells import Cell


def passed_variables(cell: Cell) -> dict[str, str]:
    """The values that setup, builds and tests get. A variable that the host lacks stays unset."""
    names = (*cell.settings.pass_env, *cell.settings.secrets)
    return {name: os.environ[name] for name in names if name in os.environ}


def passed_digest(cell: Cell) -> str:
    """A digest of every `pass_env` value. A variable that `secrets` names is no part of it."""
    values = {}
    for name in cell.settings.pass_env:
        if name not in cell.settings.secrets:
            values[name] = os.environ.get(name)
    if not values:
        return ""
    return _slow_digest(json.dumps(values, sort_keys=True))


@cache
def _slow_digest(text: str) -> str:
    """Slow on purpose: it ends up in an image's tag, and a value may be secret after all."""
    hashed = hashlib.scrypt(text.encode(), salt=b"pass_env", n=2**14, r=8, p=1)
    return digest_of(hashed.hex())
