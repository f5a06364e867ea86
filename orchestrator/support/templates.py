"""Renders the Dockerfiles and scripts in images/."""

import json
import re
import shlex
from functools import cache

import jinja2

from orchestrator.support import files


def _dockerfile_word(text: str) -> str:
    if "\n" in text or "\r" in text:
        raise ValueError(f"a Dockerfile value cannot hold a line break: {text!r}")
    return '"' + re.sub(r'(["\\$])', r"\\\1", text) + '"'


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(files.SHIPPED / "images"),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters.update(sh=shlex.quote, json=json.dumps, docker=_dockerfile_word)
    return environment


def render(name: str, **values: object) -> str:
    """images/NAME.j2 with these values. The filters `sh`, `json` and `docker` quote one."""
    return _environment().get_template(f"{name}.j2").render(values)
