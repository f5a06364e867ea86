"""`@frozen`: a frozen, keyword-only dataclass that is quick to define.

`@dataclass` compiles six methods for each class, which for all of the product's values would be a
fifth of a short run. Here the classes share one set of methods. `dataclasses.replace`, `fields`
and `field` work as usual.
"""

from dataclasses import MISSING, FrozenInstanceError, dataclass, field, fields
from typing import Any, NoReturn, TypeVar, dataclass_transform

Value = TypeVar("Value")


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(field,))
def frozen(cls: type[Value]) -> type[Value]:
    """Stands for `@dataclass(frozen=True, kw_only=True)`."""
    cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` works one out, slowly
    dataclass(cls, kw_only=True, init=False, repr=False, eq=False)
    declared = fields(cls)  # type: ignore[arg-type]
    names = tuple(item.name for item in declared)
    name_set = frozenset(names)
    defaults = {item.name: item.default for item in declared if item.default is not MISSING}
    factories = {
        item.name: item.default_factory for item in declared if item.default_factory is not MISSING
    }

    def initialize(self: Any, /, **given: Any) -> None:
        state = self.__dict__
        state.update(defaults)
        for name, factory in factories.items():
            if name not in given:
                state[name] = factory()
        state.update(given)
        if state.keys() != name_set:
            raise TypeError(
                f"{cls.__name__}: missing or unknown: {sorted(state.keys() ^ name_set)}"
            )

    def values(self: Any) -> tuple[Any, ...]:
        return tuple(map(self.__dict__.__getitem__, names))

    def equals(self: Any, other: Any) -> Any:
        if other.__class__ is not self.__class__:
            return NotImplemented
        return values(self) == values(other)

    def describe(self: Any) -> str:
        pairs = [f"{name}={getattr(self, name)!r}" for name in names]
        return f"{cls.__name__}({', '.join(pairs)})"

    methods = {
        "__init__": initialize,
        "__eq__": equals,
        "__hash__": lambda self: hash(values(self)),
        "__repr__": describe,
        "__setattr__": _refuse,
        "__delattr__": _refuse,
    }
    for method_name, method in methods.items():
        setattr(cls, method_name, method)
    return cls


def _refuse(self: object, name: str, *value: object) -> NoReturn:
    raise FrozenInstanceError(f"cannot change the field {name!r}")
