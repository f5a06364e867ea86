"""The kinds of value that a matrix file holds, each with its check."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, WithJsonSchema

from orchestrator.cuda import hardware
from orchestrator.support import versions

_SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_BYTES = {"k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}
_AMOUNT = r"(\d+(?:\.\d+)?)\s*"
_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*"|\$\([^()]*\)|`[^`]*`|\\[\s\S]"""
_ASSIGNMENTS = re.compile(rf"(?:env\s+(?=\w+=))?((?:[A-Za-z_]\w*=(?:{_QUOTED}|[^\s'\"\\`])*\s+)*)")


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def duration(value: Any) -> float:
    text = str(value).strip().lower()
    part = _AMOUNT + r"(ms|sec|min|[smhd]|$)\s*"
    if re.fullmatch(f"(?:{part})+", text):
        return sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(part, text))
    raise ValueError(f"{value!r} is not a duration; write it like 90s, 10m, 1h30m or 14d")


def _usable_timeout(seconds: float) -> float:
    if not 0 < seconds <= 30 * _SECONDS["d"]:
        raise ValueError("a timeout is above zero and at most 30d")
    return seconds


def size(value: Any) -> int:
    found = re.fullmatch(_AMOUNT + r"([kmgt])(?:i?b|i)?", str(value).strip().lower())
    if value == "0":
        return 0
    if not found:
        raise ValueError(f"{value!r} is not a size; write it like 512MiB or 8GiB")
    return int(float(found[1]) * _BYTES[found[2]])


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError(f"{name!r} is not a variable name; use letters, digits and _")
    return name


def _command(text: str) -> str:
    if not text.strip():
        raise ValueError("the command is empty; write one or remove the key")
    return text.strip()


def _inside(path: str) -> str:
    if path.startswith("/") or ".." in path.split("/"):
        raise ValueError(f"{path!r} leaves its folder; give a relative path without '..'")
    return path


def _wanted(text: str) -> str:
    if versions.is_range(text):
        versions.Range.parse(text)
    return text


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(
            f"not a regular expression ({error}); put \\ before special characters"
        ) from error
    return text


def arch(text: str) -> str:
    """CMake's spelling, from that or `sm_90` or `9.0`."""
    found = re.fullmatch(r"(?:sm_?)?(\d{1,2})\.?(\d[af]?(?:-real|-virtual)?)", text)
    if found:
        return found[1] + found[2]
    if "{" in text:
        return text
    raise ValueError(f"{text!r} is not an architecture; write it like 90, 90a or 80-virtual")


def _split(value: object) -> bool | int:
    text = str(value).strip().lower()
    if text in ("true", "yes", "on"):
        return True
    if text in ("false", "no", "off"):
        return False
    if re.fullmatch(r"[0-9]{1,2}", text) and 2 <= int(text) <= 64:
        return int(text)
    raise ValueError(f"{value!r} is not allowed; write false, true or a number of parts, 2 to 64")


def _exit_code(value: object) -> int:
    text = str(value).strip()
    if re.fullmatch(r"[0-9]{1,3}", text) and int(text) <= 255:
        return int(text)
    raise ValueError(f"{value!r} is not an exit status; write a number from 0 to 255")


def _holds_zero(codes: tuple[int, ...]) -> tuple[int, ...]:
    if 0 not in codes:
        raise ValueError(f"must hold 0; write {[0, *codes]}")
    return codes


def discarded_status(script: str) -> str:
    """The first `|| true` or the like, which hides how a command ended; empty if there is none."""
    masked = re.sub(rf"{_QUOTED}|(?<!\S)#.*", _blanked, script)
    found = re.search(r"(?:\|\||;)\s*(?:true|:|exit\s+0)(?=[ \t]*(?:$|[;&)}\n]))", masked)
    return " ".join(found[0].split()) if found else ""


def split_assignments(command: str) -> tuple[str, str]:
    """`A=1 B=2 ` and `pytest -x`, from the two together."""
    found = _ASSIGNMENTS.match(command)
    return (found[1], command[found.end() :]) if found else ("", command)


def _blanked(found: re.Match[str]) -> str:
    return (" " if found[0].startswith("#") else "x") * len(found[0])


def split_last_command(script: str) -> tuple[str, str]:
    """At the last newline, `;` or `&&` that starts a command."""
    masked = re.sub(rf"{_QUOTED}|(?<!\S)#.*|\|\s*\n", _blanked, script)
    start = max(
        (found.end() for found in re.finditer(r"(?:&&|[;\n])\s*?(?=[ \t]*[^\s;])", masked)),
        default=0,
    )
    return script[:start], script[start:]


def is_simple_command(command: str) -> bool:
    """Whether words added at its end become its arguments, and its output stays in sight."""
    return not re.search(r"[;&|>\n()'\"]|(^|\s)#", re.sub(f"{_QUOTED}|2>&1", "x", command))


_SCALAR = {"type": ["string", "number", "boolean"]}
_ONE_OR_MORE = WithJsonSchema({"anyOf": [_SCALAR, {"type": "array", "items": _SCALAR}]})
_ONE = WithJsonSchema(_SCALAR)
_LISTED = BeforeValidator(_as_list)

Text = Annotated[str, _ONE]
Texts = Annotated[tuple[str, ...], _LISTED, _ONE_OR_MORE]
Command = Annotated[str, AfterValidator(_command), _ONE]
Commands = Annotated[tuple[Command, ...], _LISTED, _ONE_OR_MORE]
Duration = Annotated[float, BeforeValidator(duration), AfterValidator(_usable_timeout), _ONE]
Size = Annotated[int, BeforeValidator(size), Field(gt=0), _ONE]
Variable = Annotated[str, AfterValidator(_variable)]
Variables = Annotated[tuple[Variable, ...], _LISTED, _ONE_OR_MORE]
InsidePath = Annotated[str, AfterValidator(_inside)]
InsidePaths = Annotated[tuple[InsidePath, ...], _LISTED, _ONE_OR_MORE]
Archs = Annotated[tuple[Annotated[str, AfterValidator(arch)], ...], _LISTED, _ONE_OR_MORE]
Selector = dict[
    str, Annotated[tuple[Annotated[str, AfterValidator(_wanted)], ...], _LISTED, _ONE_OR_MORE]
]
Pattern = Annotated[str, AfterValidator(_pattern), _ONE]
Gpus = Annotated[str, AfterValidator(hardware.check_selection), _ONE]
Listed = _LISTED
Split = Annotated[
    bool | int,
    PlainValidator(_split),
    WithJsonSchema(
        {"anyOf": [{"type": "boolean"}, {"type": "integer", "minimum": 2, "maximum": 64}]}
    ),
]
ExitCodes = Annotated[
    tuple[Annotated[int, BeforeValidator(_exit_code)], ...],
    _LISTED,
    AfterValidator(_holds_zero),
    _ONE_OR_MORE,
]
