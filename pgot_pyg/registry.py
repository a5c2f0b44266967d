"""Tables from names to classes, which import a class only when it is asked for."""

import inspect
import re
from collections.abc import Collection
from pkgutil import resolve_name
from typing import Any

from pgot_pyg.errors import InputError


def _plain(name: str) -> str:
    return re.sub(r"[-_ ]", "", name).casefold()


class Registry:
    """Maps names, in any letter case, to ``"module:Class"`` entries below ``package``."""

    def __init__(self, kind: str, package: str, entries: dict[str, str]) -> None:
        self.kind = kind
        self.package = package
        self.entries = entries

    def __contains__(self, name: str) -> bool:
        return _plain(name) in map(_plain, self.entries)

    def __getitem__(self, name: str) -> Any:
        return resolve_name(f"{self.package}.{self.entries[self.spelling(name)]}")

    def spelling(self, name: str) -> str:
        """The table's own spelling of ``name``."""
        for known in self.entries:
            if _plain(known) == _plain(name):
                return known
        raise InputError(f"Unknown {self.kind} {name!r}. Choose one of: {', '.join(self.entries)}.")

    def name_of(self, cls: type) -> str | None:
        """The name under which ``cls`` is listed, if it is."""
        path = f"{cls.__module__}:{cls.__qualname__}"
        return next((name for name, entry in self.entries.items() if f"{self.package}.{entry}" == path), None)

    def export(self, class_name: str) -> Any:
        """A listed class by its Python name. Serves as the package's ``__getattr__``."""
        for name, entry in self.entries.items():
            if entry.endswith(f":{class_name}"):
                return self[name]
        raise AttributeError(f"module {self.package!r} has no attribute {class_name!r}")


def check_options(cls: type, options: dict[str, Any], reserved: Collection[str]) -> None:
    """Refuse keywords that the constructor of ``cls`` does not name, or whose kind is not their default's.

    Args:
        cls: A model or a dataset. Where it passes keywords on, its bases' constructors count too.
        options: What the user gave.
        reserved: The arguments that the caller fills in.
    """
    defaults: dict[str, Any] = {}
    for base in cls.__mro__:
        if "__init__" in vars(base):
            _, *parameters = inspect.signature(vars(base)["__init__"]).parameters.values()
            named = [item for item in parameters if item.kind in (item.POSITIONAL_OR_KEYWORD, item.KEYWORD_ONLY)]
            defaults = {item.name: item.default for item in named if item.name not in reserved} | defaults
            if not any(item.kind == item.VAR_KEYWORD for item in parameters):
                break
    for name, value in options.items():
        if name not in defaults:
            raise InputError(f"{cls.__name__} has no option {name!r}. Its options: {', '.join(defaults) or 'none'}.")
        kind = {int: int | float, float: int | float, bool: bool}.get(type(defaults[name]))
        if kind and value is not None and not isinstance(value, kind):
            raise InputError(f"{cls.__name__}: {name} cannot be {value!r}. Give a value like {defaults[name]!r}.")
