"""The `{axis}` placeholders that `image`, `packages`, `arch` and `env` may hold."""

import re
from collections.abc import Mapping
from typing import TypeVar

from orchestrator.cuda import facts
from orchestrator.matrix.cells import toolkit_fields
from orchestrator.matrix.document import Document, Place
from orchestrator.matrix.hints import suggest
from orchestrator.matrix.settings import Settings, Suite

SettingsOrSuite = TypeVar("SettingsOrSuite", Settings, Suite)

_PLACEHOLDER = re.compile(
    r"\{\{(?P<escaped>[\w-]+)\}\}"
    r"|(?<!\$)\{(?P<name>[A-Za-z_][\w-]*)\}"  # `${NAME}` is left to the shell
)


def has_placeholder(text: str) -> bool:
    return _PLACEHOLDER.search(text) is not None


class TemplateFiller:
    """Fills in templates for one cell. An unknown placeholder stays, and is a mistake."""

    def __init__(self, axes: Mapping[str, str], document: Document) -> None:
        cuda = axes["cuda"]
        self.fields = {"os": facts.default_system(cuda), **toolkit_fields(cuda), **axes}
        self._document = document

    def fill(self, template: str, place: Place) -> str:
        return _PLACEHOLDER.sub(lambda placeholder: self._value_of(placeholder, place), template)

    def fill_packages_and_env(self, model: SettingsOrSuite, place: Place) -> SettingsOrSuite:
        if not model.packages and not model.env:
            return model
        packages = []
        for package in model.packages:
            packages.append(self.fill(package, (*place, "packages")))
        env = {}
        for name, value in model.env.items():
            env[name] = self.fill(value, (*place, "env", name))
        return model.model_copy(update={"packages": tuple(packages), "env": env})

    def _value_of(self, placeholder: re.Match[str], place: Place) -> str:
        if placeholder["escaped"]:
            return "{" + placeholder["escaped"] + "}"
        name = placeholder["name"]
        if name in self.fields:
            return self.fields[name]
        hint = suggest(name, self.fields)
        self._document.add_mistake(place, f"{placeholder[0]} is not an axis of every cell; {hint}")
        return placeholder[0]
