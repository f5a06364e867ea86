"""Checks one part of the file against its model, and keeps what is valid so that later checks can go on."""

import re
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from orchestrator.matrix.document import Document, Place, suggest
from orchestrator.matrix.settings import Kubernetes, Model

M = TypeVar("M", bound=Model)

_EXPECTED = {
    "string_type": "expected text here; quote it if it holds `: ` or starts with { or [",
    "dict_type": "expected a mapping, such as {NAME: value}",
    "model_type": "expected a mapping, such as {NAME: value}",
    "tuple_type": "expected a list",
    "bool_parsing": "expected true or false",
    "bool_type": "expected true or false",
    "int_parsing": "expected a whole number",
    "int_type": "expected a whole number",
    "missing": "is required; add it",
}


def validated(
    model: type[M], data: Any, place: Place, document: Document, also: tuple[str, ...] = ()
) -> M:
    """Faulty keys fall back to their defaults. `also` names keys that are valid here but checked elsewhere."""
    if not isinstance(data, dict):
        document.complain(
            place, f"expected a mapping with keys such as {', '.join(list(model.model_fields)[:3])}"
        )
        return model.model_construct()
    given = {key: value for key, value in data.items() if value is not None and key not in also}
    for key in data.keys() - given.keys() - model.model_fields.keys() - set(also):
        given[key] = ""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        problems = error.errors()
    for problem in problems:
        location = tuple(part for part in problem["loc"] if part != "[key]")
        document.complain((*place, *location), describe(problem, model, also))
        given.pop(location[0], None)
    stand_ins = {name: "?" for name, field in model.model_fields.items() if field.is_required()}
    return model.model_validate(stand_ins | given)


def describe(problem: ErrorDetails, model: type[Model], also: tuple[str, ...] = ()) -> str:
    kind, context = problem["type"], problem.get("ctx", {})
    if kind == "extra_forbidden":
        known = Kubernetes.model_fields if len(problem["loc"]) > 1 else [*model.model_fields, *also]
        return f"unknown key; {suggest(str(problem['loc'][-1]), known)}"
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", context["expected"])
        return f"{problem['input']!r} is not allowed; {suggest(str(problem['input']), choices)}"
    if kind == "value_error":
        return str(context["error"])
    if problem["input"] is None:
        return 'has no value; give one, or write ""'
    return _EXPECTED.get(kind, problem["msg"].replace("Input should", "should"))
