"""Recognises CUDA, cuBLAS and cuSPARSE errors in what a test printed, and says what to do about them."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

# A number is an error code only where the text says so: `CUDA error 700`, `cuda runtime error (700)`,
# `cudaMemcpy(...) returned 700`, `cusparseSpMM: status 7`.
_NUMBERED = re.compile(
    r"(?:error|err|status|code|result|returned|failed with)(?:_t)?[\s:=#(]{1,4}([0-9]{1,3})(?![0-9A-Za-z]|\.[0-9])",
    re.IGNORECASE,
)
_LIBRARY = re.compile(
    r"(?i:cublas|cusparse|cusolver|cufft|curand|cudnn|nvrtc|nccl|cuda)|\bcu[A-Z]|\.cuh?\b"
)
_CUDA_CALL = re.compile(r"(?i:cuda[\s_]*(?:runtime |driver )?$)|\bcu(?:da)?[A-Z][a-z]")
_WORD = re.compile(r"cudaError\w+|\b(?:[A-Z]+_)?(?:ERROR|STATUS)_\w+")
_COMPARED = re.compile(r"Which is: ([0-9]{1,3})$", re.MULTILINE)
_CONTEXT_CHARS = 200
# Any program may print these, so they count only near a mention of CUDA.
_COMMON_WORDS = frozenset(
    {
        "invalid argument",
        "out of memory",
        "initialization error",
        "operation not supported",
        "misaligned address",
    }
)


@dataclass(frozen=True)
class ErrorCode:
    library: str
    code: int
    names: tuple[str, ...]
    remedy: str
    message: str = ""
    sticky: bool = False

    @property
    def explanation(self) -> str:
        said = f": {self.message}" if self.message else ""
        return f"{self.library} error {self.code} ({self.names[0]}){said}. {self.remedy}"


@cache
def known_errors() -> tuple[ErrorCode, ...]:
    data = tomllib.loads(
        (Path(__file__).parent / "data" / "error_codes.toml").read_text(encoding="utf-8")
    )
    return tuple(ErrorCode(**entry | {"names": tuple(entry["names"])}) for entry in data["error"])


@cache
def _by_name() -> dict[str, ErrorCode]:
    """Julia leaves `CUDA_` off the driver's names."""
    return {
        spelling: e
        for e in known_errors()
        for name in e.names
        for spelling in (name, name.removeprefix("CUDA_"))
    }


@cache
def _by_message() -> dict[str, ErrorCode]:
    return {error.message.lower(): error for error in known_errors() if error.message}


@cache
def _by_number() -> dict[tuple[str, int], ErrorCode]:
    return {(error.library.lower(), error.code): error for error in known_errors()}


def errors_in(text: str) -> list[ErrorCode]:
    """In the order of the text, each once."""
    lowered = text.lower()
    about_cuda = _LIBRARY.search(text) is not None
    found: list[tuple[int, ErrorCode]] = []
    if "cudaError" in text or "ERROR_" in text or "STATUS_" in text:
        for word in _WORD.finditer(text):
            if (error := _by_name().get(word[0])) and (about_cuda or error.sticky):
                found.append((word.start(), error))
    for message, error in _by_message().items():
        position = lowered.find(message)
        if position >= 0 and (
            about_cuda or error.message not in _COMMON_WORDS or _stands_alone(error, lowered)
        ):
            longer = lowered.startswith(" on global/shared", position + len(error.message))
            found += [] if longer else [(position, error)]
    for number in _NUMBERED.finditer(text):
        before = text[max(number.start() - _CONTEXT_CHARS, 0) : number.start()].rpartition("\n")[2]
        mentions = [mention.lower() for mention in _LIBRARY.findall(before)]
        libraries = [
            name for name in mentions if name not in ("cuda", ".cu", ".cuh") and len(name) > 3
        ]
        code = int(number[1])
        error = _by_number().get((libraries[-1] if libraries else "cuda", code))
        # Small numbers are also exit codes and error numbers of every other kind.
        named = libraries or re.search(
            r"cuda[\s_]*(?:runtime |driver )?$|cuda[A-Z]\w+", before, re.IGNORECASE
        )
        if error and (named or code >= 700 or (mentions and code >= 100)):
            found.append((number.start(), error))
    # GoogleTest prints a cudaError_t as a bare number, on a line of its own.
    for number in (
        _COMPARED.finditer(text) if "cudaSuccess" in text or "CUDA_SUCCESS" in text else ()
    ):
        if error := _by_number().get(("cuda", int(number[1]))):
            found.append((number.start(), error))
    return list(dict.fromkeys(error for _, error in sorted(found, key=lambda item: item[0])))


def _stands_alone(error: ErrorCode, lowered: str) -> bool:
    """Missing a sticky error costs more than a needless restart. Rust and UBSan go on: `misaligned address 0x`."""
    return error.sticky and f"{error.message} 0x" not in lowered


def is_sticky(text: str) -> bool:
    """Whether the text reports an error after which every CUDA call in the process fails."""
    return any(error.sticky for error in errors_in(text))


def explanations(text: str) -> list[str]:
    return [error.explanation for error in errors_in(text)]
