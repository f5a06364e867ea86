"""A cell: one combination of axis values, with its settings and suites filled in."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import ValidationError

from orchestrator.cuda import facts
from orchestrator.matrix import values
from orchestrator.matrix.axes import Combination, merge_settings, variable_of
from orchestrator.matrix.document import Document, Place, suggest
from orchestrator.matrix.settings import CellSettings, Settings, Suite
from orchestrator.matrix.validation import describe
from orchestrator.support import selectors, text

S = TypeVar("S", Settings, Suite)

DEFAULT_IMAGE = "nvidia/cuda:{cuda_full}-devel-{os}"
HOST_AXES = ("driver", "gpu")
# An axis with one of these names is that setting too.
_SETTING_AXES = ("image", "toolkit", "arch", "sanitizer", "forward_compat")
_PLACEHOLDER = re.compile(r"\{\{([\w-]+)\}\}|(?<!\$)\{([A-Za-z_][\w-]*)\}")
_REFERENCE = re.compile(
    r"[A-Za-z0-9\[][\w.:\[\]-]*(?:/[a-z0-9][a-z0-9._-]*)*(?::\w[\w.-]*)?(?:@\w+:[0-9a-f]+)?", re.A
)
_PLAIN_BASES = {
    "ubuntu": "ubuntu:{}",
    "debian": "debian:{}",
    "rockylinux": "rockylinux/rockylinux:{}",
}


@dataclass(frozen=True)
class Cell:
    id: str
    axes: Mapping[str, str]
    settings: Settings
    suites: Mapping[str, Suite]
    image_template: str  # as the user wrote it; empty for the default
    chosen_by: str = ""  # the flags that select just this cell

    @property
    def cuda(self) -> str:
        return self.axes["cuda"]

    def variables(self, for_build: bool = False) -> dict[str, str]:
        """MATRIX_*. Builds do not see the axes that only choose where or how tests run, so those share an image."""
        hidden = (*HOST_AXES, "sanitizer") if for_build else ()
        named = {**_toolkit_fields(self.cuda), **self.axes}
        return {variable_of(name): value for name, value in named.items() if name not in hidden}

    def sanitizer(self, suite: Suite) -> str:
        tool = suite.sanitizer or (self.settings.sanitizer if suite.gpu else "none")
        return "" if tool == "none" else tool


def _toolkit_fields(cuda: str) -> dict[str, str]:
    major, minor = cuda.split(".")[:2]
    return {"cuda_major": major, "cuda_minor": minor, "cuda_full": facts.image_version(cuda)}


def make_cell(
    combination: Combination,
    settings: Settings,
    flags: Mapping[str, Any],
    suites: Mapping[str, Suite],
    doc: Document,
) -> Cell:
    axes = combination.axes
    fields = {"os": facts.default_system(axes["cuda"]), **_toolkit_fields(axes["cuda"]), **axes}
    overrides = _axis_settings(axes, settings, doc) | combination.overrides
    settings = settings.model_copy(
        update=merge_settings({"env": settings.env}, overrides) | dict(flags)
    )
    template = settings.image
    image = _fill(template or _default_image(settings, fields, doc), fields, ("image",), doc)
    if not _REFERENCE.fullmatch(image) and not _PLACEHOLDER.search(image):
        doc.complain(
            ("image",),
            f"{image!r} is not an image name; write it like nvidia/cuda:12.4.1-devel-ubuntu22.04",
        )
    try:
        arch = tuple(values.arch(_fill(each, fields, ("arch",), doc)) for each in settings.arch)
    except ValueError as error:
        doc.complain(("arch",), str(error))
        arch = ()
    return Cell(
        text.cell_id(axes),
        axes,
        _filled(settings, fields, (), doc, image=image, arch=arch),
        {
            name: _filled(suite, fields, ("suites", name), doc)
            for name, suite in suites.items()
            if selectors.matches(suite.when, axes)
        },
        template,
    )


def _axis_settings(
    axes: Mapping[str, str], settings: Settings, document: Document
) -> dict[str, Any]:
    given = {
        name: axes[name]
        for name in _SETTING_AXES
        if name in axes and "{" + name not in settings.image
    }
    try:
        checked = CellSettings.model_validate(given) if given else None
    except ValidationError as error:
        for problem in error.errors():
            document.complain(("matrix", problem["loc"][0]), describe(problem, CellSettings))
        return {}
    return {name: getattr(checked, name) for name in given}


def _default_image(settings: Settings, fields: Mapping[str, str], document: Document) -> str:
    if settings.toolkit == "image":
        return DEFAULT_IMAGE
    found = re.fullmatch(r"([a-z]+)([\d.]+)", fields["os"])
    if found and found[1] in _PLAIN_BASES:
        return _PLAIN_BASES[found[1]].format(found[2])
    document.complain(
        ("matrix", "os"), f"no plain base image is known for {fields['os']!r}; set `image`"
    )
    return "unknown"


def _filled(
    model: S, fields: Mapping[str, str], place: Place, document: Document, **more: Any
) -> S:
    packages = tuple(_fill(each, fields, (*place, "packages"), document) for each in model.packages)
    env = {
        name: _fill(value, fields, (*place, "env", name), document)
        for name, value in model.env.items()
    }
    return model.model_copy(update={"packages": packages, "env": env, **more})


def _fill(template: str, fields: Mapping[str, str], place: Place, document: Document) -> str:
    def value_of(found: re.Match[str]) -> str:
        if found[1]:
            return "{" + found[1] + "}"
        if found[2] not in fields:
            document.complain(
                place, f"{found[0]} is not an axis of every cell; {suggest(found[2], fields)}"
            )
        return fields.get(found[2], found[0])

    return _PLACEHOLDER.sub(value_of, template)
